package hub

import (
	"cmp"
	"context"
	"os"
	"slices"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/environ"
	"oyakata/internal/filelock"
	"oyakata/internal/phrase"
	"oyakata/internal/statedir"
	"oyakata/orchestrator"
)

// Projects lists the projects that have run for the user with this environment, and the one whose state is
// in current. Those that need the user most come first. It reads their boards, and starts no hub.
func Projects(env []string, current statedir.Dir, language string) []api.Project {
	roots := statedir.Projects(env)
	if root := current.Root(); root != "" { // OYAKATA_STATE_DIR may have put it elsewhere
		roots[current] = root
	}
	all := []api.Project{}
	for state, root := range roots {
		// Without an approved configuration, a hub would start with none of the project's rules.
		if _, err := os.Stat(state.Approved()); err != nil && state != current {
			continue
		}
		p := api.Project{Path: root, StateDir: string(state), Current: state == current}
		p.HubRunning, _ = filelock.Locked(state.HubLock()) // a folder that cannot be read shows in Problem
		info, err := os.Stat(root)
		p.Gone = err != nil || !info.IsDir() || state != current && !state.Admits(root)
		if p.Backlog, err = orchestrator.ReadBacklog(state); err != nil {
			p.Problem = phrase.Of(err).In(language)
		}
		// A deleted project matters only while it has work that would otherwise be forgotten.
		if !p.Gone || p.Backlog != (api.Backlog{}) {
			all = append(all, p)
		}
	}
	slices.SortFunc(all, func(a, b api.Project) int {
		return cmp.Or(cmp.Compare(b.NeedsYou, a.NeedsYou), cmp.Compare(a.Path, b.Path), cmp.Compare(a.StateDir, b.StateDir))
	})
	return all
}

func (h *hub) Projects(c api.Caller) ([]api.Project, error) {
	if err := h.o.Administer(c, "list projects"); err != nil {
		return nil, err
	}
	return Projects(os.Environ(), h.opts.State, c.Language), nil
}

// OpenProject does what `oyakata dashboard` would do there, if it were run in the shell that started this hub.
func (h *hub) OpenProject(ctx context.Context, c api.Caller, path string) (api.SignIn, error) {
	all, err := h.Projects(c)
	if err != nil {
		return api.SignIn{}, err
	}
	i := slices.IndexFunc(all, func(p api.Project) bool { return p.Path == path && !p.Gone })
	if i < 0 {
		return api.SignIn{}, api.Errorf(api.NotFound, "there is no project at %.200s: if it has moved, run `oyakata dashboard` where it now is", path)
	}
	other := client.New(client.Options{
		Root: path, State: statedir.Dir(all[i].StateDir), Language: c.Language,
		Env: environ.Set(os.Environ(), "OYAKATA_STATE_DIR="), // that would be this project's
	})
	defer other.Close()
	return other.SignIn(ctx)
}
