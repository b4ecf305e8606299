package hub

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"sync"

	"oyakata/cmd/internal/config"
	"oyakata/internal/api"
	"oyakata/internal/atomicfile"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/statedir"
	"oyakata/orchestrator"
)

// Approved returns the configuration that the operator last approved, or nil if there is none.
func Approved(state statedir.Dir) (*config.Config, error) {
	var file api.ConfigFile
	data, err := os.ReadFile(state.Approved())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err != nil {
		return nil, phrase.Errorf("cannot read the approved configuration (run `oyakata reload`): %w", err)
	}
	return checked(config.ParseApproved(file.Path, file.Source))
}

// Approve keeps file as the approved configuration. A hub that is running does not notice.
func Approve(state statedir.Dir, file *api.ConfigFile) error {
	if err := atomicfile.WriteJSON(state.Approved(), file, atomicfile.Synced); err != nil {
		return phrase.Errorf("cannot keep the approved configuration: %w", err)
	}
	return nil
}

// OwnStateFolder is the remedy for two projects that have one state folder.
const OwnStateFolder phrase.Fixed = "unset OYAKATA_STATE_DIR, or give each project its own"

// NotServed is the error for a project, at root, whose state folder belongs to the project at owner.
func NotServed(state statedir.Dir, owner, root string) error {
	return api.Errorf(api.Invalid, "the hub in %s serves %s, not %s: %s", state, owner, root, OwnStateFolder)
}

// approval is what the operator is told of a configuration that they have approved.
type approval struct{ changes, warnings []phrase.Phrase }

func (a approval) in(language string) api.Changes {
	return api.Changes{Changes: phrase.AllIn(language, a.changes), Warnings: phrase.AllIn(language, a.warnings)}
}

// approve makes r's configuration the approved one, and returns the settings that follow.
func (h *hub) approve(r api.Reload) (orchestrator.Settings, approval, error) {
	var told approval
	old, err := Approved(h.opts.State)
	cfg := old
	switch {
	case r.Config != nil && r.Config.Root != h.opts.Root:
		err = NotServed(h.opts.State, h.opts.Root, r.Config.Root)
	case r.Config != nil:
		cfg, err = parseConfig(*r.Config)
	case old == nil && err == nil:
		cfg, err = LoadConfig("")
	}
	env := make([]string, len(r.Env))
	for i, pair := range r.Env {
		env[i] = string(pair)
	}
	var isolation Isolation
	if err == nil {
		isolation, err = Isolate(context.Background(), cfg, env, h.opts.Root, h.opts.State)
	}
	if err != nil {
		return orchestrator.Settings{}, told, err
	}
	if r.Config != nil && !reflect.DeepEqual(old, cfg) {
		if err := Approve(h.opts.State, r.Config); err != nil {
			return orchestrator.Settings{}, told, err
		}
		if old != nil {
			told.changes = config.Changes(old, cfg)
		}
		h.log.Info().Strs("changes", phrase.AllIn(phrase.English, told.changes)).Msg("configuration approved")
	}
	told.warnings = slices.Clone(isolation.Warnings)
	if old != nil && h.o != nil && h.o.MasterIsHere() && !confinesAlike(rules(old, env, h.opts.Root), isolation.rules) {
		told.warnings = append(told.warnings, StaleMaster.Words())
	}
	s := settings(cfg, env, h.opts.Root)
	s.Isolated, s.GitHoldsClassified = isolation.On, isolation.GitHoldsClassified
	s.Support = sync.OnceValue(func() sandbox.Support { return sandbox.Probe(env, h.opts.State.Probes()) })
	s.Audit.Changes = told.changes
	h.clusterConfig = clusterConfig(cfg, h.opts.Root)
	h.env = r.Env
	return s, told, nil
}

func (h *hub) Reload(c api.Caller, r api.Reload) (api.Changes, error) {
	if err := h.o.Administer(c, "reload the configuration"); err != nil {
		return api.Changes{}, err
	}
	h.reloading.Lock()
	defer h.reloading.Unlock()
	settings, told, err := h.approve(r)
	if err == nil {
		err = h.o.Configure(settings)
	}
	if err == nil {
		told.warnings = append(told.warnings, h.openCluster()...)
	}
	return told.in(c.Language), err
}
