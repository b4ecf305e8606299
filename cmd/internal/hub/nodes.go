package hub

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"oyakata/cmd/internal/config"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/statedir"
	"oyakata/orchestrator"
	"oyakata/workers/node"
)

func clusterConfig(cfg *config.Config, root string) node.Config {
	c := cfg.Cluster
	if c == nil {
		return node.Config{}
	}
	credentials := c.Credentials
	if credentials != "" && !filepath.IsAbs(credentials) {
		credentials = filepath.Join(root, credentials)
	}
	return node.Config{Listen: c.Listen, URL: c.URL, Credentials: credentials, Lease: c.Lease}
}

func clusterSettings(cfg *config.Config) orchestrator.Cluster {
	if cfg.Cluster == nil {
		return orchestrator.Cluster{}
	}
	return orchestrator.Cluster{Enabled: true, Local: cfg.Cluster.LocalNodes, Available: cfg.AvailableWorkers}
}

// openCluster returns a warning if nodes cannot reach the hub, which then works alone.
func (h *hub) openCluster() []phrase.Phrase {
	if err := h.cluster.Configure(h.clusterConfig); err != nil {
		h.log.Error().Err(err).Msg("no node can join")
		return []phrase.Phrase{phrase.Sprintf("cluster: no node can join: %v", err)}
	}
	return nil
}

func (h *hub) Invite(c api.Caller, r api.Invite) (file api.Text, err error) {
	err = h.o.ManageNode(c, "invite nodes", phrase.Sprintf("invite %s", strings.ToLower(r.Name)), func() (err error) {
		file.Text, err = h.cluster.Invite(r)
		return err
	})
	return file, err
}

func (h *hub) RemoveNode(c api.Caller, name string) error {
	return h.o.ManageNode(c, "remove nodes", phrase.Sprintf("remove %s", strings.ToLower(name)), func() error { return h.cluster.Remove(name) })
}

// Join makes this machine a node, with the workers of the project at root, until ctx ends. It logs to echo.
func Join(ctx context.Context, invitation, file string, cfg *config.Config, env []string, root string, state statedir.Dir, echo io.Writer) error {
	in, err := node.ReadInvitation(invitation)
	if err != nil {
		return err
	}
	s := settings(cfg, env, root)
	dir := state.Node(in.Project, in.Name)
	offer := node.Offer{Concurrency: s.Concurrency}
	log, flushLog := newLogger("", echo)
	defer flushLog()
	var names []string
	for _, info := range s.Describe(root, phrase.English) {
		w := s.Workers[info.Name]
		_, configured := cfg.Workers[w.Name]
		offered := w.ForMaster || configured && cfg.AvailableWorkers == nil
		if !offered || w.Driver().Traits().Ticket {
			continue
		}
		program, err := w.Program(env, root)
		if err != nil {
			log.Warn().Msg(phrase.Sprintf("not offered: %v", err).In(s.Language))
			continue
		}
		offer.Workers = append(offer.Workers, w.Anchored(program, root))
		names = append(names, w.Name)
	}
	if names == nil {
		return api.Errorf(api.MissingTool, "this machine has no worker to offer: install an agent CLI, start a model server, or name workers in %s", filepath.Join(root, config.FileName))
	}
	if err := state.Create(); err != nil {
		return err
	}
	bin := filepath.Join(dir, "bin")
	if err := linkSelf(filepath.Join(bin, "oyakata")); err != nil {
		return phrase.Errorf("cannot write to the state folder: %w", err)
	}
	support := sandbox.Probe(env, dir)
	offer.Sandbox = support.Sandbox()
	for i := range offer.Workers {
		offer.Workers[i].HasSandbox = support.Sandbox()
	}
	log.Info().Msg(phrase.Sprintf("node %s offers %s, %d at a time", in.Name, strings.Join(names, ", "), s.Concurrency).In(s.Language))
	err = node.Join(ctx, node.Options{
		Invitation: in, File: file, Dir: dir, Bin: bin, Offer: offer, Env: env, Limits: s.Limits, Log: log,
		Support: support, Grants: s.Grants,
	})
	if err == nil {
		log.Info().Msg(phrase.Sprintf("the node has stopped. Tasks that were running carry on, and are reported when it joins again").In(s.Language))
	}
	return err
}
