package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/client"
	"oyakata/internal/config"
	"oyakata/internal/hub"
	"oyakata/internal/statedir"
)

const (
	// onlyForAgents gives no order, since an agent may read it too.
	onlyForAgents = "oyakata sets " + api.EnvURL + " and " + api.EnvToken + " for agents; the operator's own shell should have neither"
)

// agentVariables names those of an agent's variables that are set, or returns "".
func agentVariables() string {
	var set []string
	for _, name := range []string{api.EnvURL, api.EnvToken} {
		if os.Getenv(name) != "" {
			set = append(set, name)
		}
	}
	return strings.Join(set, " and ")
}

// advise adds to a hub's error a likely cause that only this side can see.
func (a *app) advise(err error) error {
	switch code := api.CodeOf(err); {
	case err == nil || os.Getenv(api.EnvTaskID) != "":
	case agentVariables() != "":
		if code == api.Unauthorized || errors.Is(err, client.ErrNoHub) {
			return fmt.Errorf("%w\nThis command used the %s set here. %s.", err, agentVariables(), onlyForAgents) //nolint:staticcheck // sentences
		}
	case code == api.Invalid || code == api.Refused:
		if p, lost := a.project(); lost == nil {
			if cfg, _, mistake := p.load(); mistake == nil && p.hasHub() && len(p.pending(cfg)) > 0 {
				return fmt.Errorf("%w\nAGENT.yaml has changed since the hub read it: run `oyakata reload`", err)
			}
		}
	}
	return err
}

func (p project) hasHub() bool {
	running, _ := statedir.Locked(p.state.HubLock()) // an unusable folder has none
	return running
}

// pending lists the changes in cfg that the operator has yet to approve.
func (p project) pending(cfg *config.Config) []string {
	if approved, _ := hub.Approved(p.state); approved != nil && p.otherOwner() == "" {
		return config.Changes(approved, cfg)
	}
	return nil
}

// otherOwner returns the project whose state folder this is, if OYAKATA_STATE_DIR has given it to
// two. A project that has moved, a subfolder and a task's worktree are not another project.
func (p project) otherOwner() string {
	owner := hub.Owner(p.state, p.root)
	if owner == p.root || p.config == "" && within(p.root, owner) || within(p.root, string(p.state)) {
		return ""
	}
	return owner
}

// checkOwnHub keeps new work from running in another project's folder.
func (a *app) checkOwnHub() error {
	if agentVariables() != "" || os.Getenv("OYAKATA_STATE_DIR") == "" {
		return nil
	}
	p, err := a.project()
	if err != nil {
		return err
	}
	if owner := p.otherOwner(); owner != "" {
		return hub.NotServed(p.state, owner, p.root)
	}
	return nil
}

// within takes absolute paths with their links resolved.
func within(path, folder string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}
