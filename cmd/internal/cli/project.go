package cli

import (
	"cmp"
	"os"

	"oyakata/cmd/internal/client"
	"oyakata/cmd/internal/config"
	"oyakata/cmd/internal/hub"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/statedir"
)

// project is where a command was run.
type project struct {
	root   string
	config string // AGENT.yaml, or ""
	state  statedir.Dir
	finder *statedir.Finder
}

func (a *app) project() (p project, err error) {
	if p.finder, err = statedir.NewFinder(); err != nil {
		return p, err
	}
	if p.root, p.config, err = config.Find(cmp.Or(a.dir, "."), p.hadFile); err != nil {
		return p, api.Errorf(api.Invalid, "%v", err)
	}
	p.state = p.finder.For(p.root)
	return p, nil
}

// hadFile reports whether folder is a project whose approved configuration came from a file.
func (p project) hadFile(folder string) bool {
	state, found := p.finder.Existing(folder)
	if !found {
		return false
	}
	approved, err := hub.Approved(state)
	return err != nil || approved != nil && approved.Path != ""
}

// load reads the project's AGENT.yaml, also in the form that a hub takes.
func (p project) load() (*config.Config, *api.ConfigFile, error) {
	cfg, err := hub.LoadConfig(p.config)
	if err != nil {
		return nil, nil, err
	}
	return cfg, &api.ConfigFile{Root: p.root, Path: cfg.Path, Source: cfg.Source}, nil
}

// isAgent reports whether this process acts with a token rather than as the operator.
func isAgent() bool { return os.Getenv(api.EnvToken) != "" }

// operatorOnly guards the commands that act before any hub could check the caller.
func operatorOnly(verb phrase.Fixed) error {
	if set := agentVariables(); set != "" {
		return api.Errorf(api.Refused, "only the operator may %s, and this shell has %s. %s", verb, set, onlyForAgents)
	}
	return nil
}

// operatorProject is project for a command that operatorOnly guards.
func (a *app) operatorProject(verb phrase.Fixed) (project, error) {
	if err := operatorOnly(verb); err != nil {
		return project{}, err
	}
	return a.project()
}

// connect returns a client of the hub. It starts one when there is none, on the approved
// configuration; options can change that.
func (a *app) connect(options ...func(*client.Options)) (*client.Client, error) {
	opts := client.Options{URL: os.Getenv(api.EnvURL), Token: os.Getenv(api.EnvToken), Approved: a.showChanges, Language: a.language()}
	if opts.URL == "" || opts.Token == "" {
		p, err := a.project()
		if err != nil {
			return nil, err
		}
		opts.Root, opts.State = p.state.Owner(p.root), p.state
		if !isAgent() && opts.Root == p.root { // neither an agent nor another folder approves anything
			opts.Config = p.firstApproval
			a.noteWaitingChanges(p)
			if p.state.HasMoved(p.root) {
				_ = p.state.RecordProject(p.root) // tells a running hub where the folder went; a failure is left for the hub to report
			}
		}
	}
	for _, f := range options {
		f(&opts)
	}
	return client.New(opts), nil
}

// noStart is an option of connect for commands that must not start a hub.
func noStart(o *client.Options) { o.NoStart = true }

func (a *app) showChanges(c api.Changes) {
	if !a.changesShown {
		for _, change := range c.Changes {
			a.note("AGENT.yaml changed: %s", change)
		}
	}
	for _, warning := range c.Warnings {
		a.note("warning: %s", warning)
	}
}
