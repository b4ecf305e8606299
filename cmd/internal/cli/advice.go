package cli

import (
	"errors"
	"os"

	"oyakata/cmd/internal/client"
	"oyakata/cmd/internal/hub"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
)

// onlyForAgents explains the two variables. It does not say to unset them, since an agent may read it too.
const onlyForAgents phrase.Fixed = "oyakata sets " + api.EnvURL + " and " + api.EnvToken + " for agents; the operator's own shell should have neither"

// agentVariables names those of an agent's variables that are set, or returns "".
func agentVariables() phrase.Fixed {
	switch hasURL, hasToken := os.Getenv(api.EnvURL) != "", os.Getenv(api.EnvToken) != ""; {
	case hasURL && hasToken:
		return api.EnvURL + " and " + api.EnvToken
	case hasURL:
		return api.EnvURL
	case hasToken:
		return api.EnvToken
	}
	return ""
}

// advise adds a likely cause to an error from the hub, where the cause lies in this process's environment.
func advise(err error) error {
	rejected := api.CodeOf(err) == api.Unauthorized || errors.Is(err, client.ErrNoHub)
	if rejected && agentVariables() != "" && os.Getenv(api.EnvTaskID) == "" {
		return phrase.Errorf("%w\nThis command used the %s set here. %s.", err, agentVariables(), onlyForAgents)
	}
	return err
}

// otherOwner returns the project whose state folder this is, if OYAKATA_STATE_DIR has given it to
// two. A project that has moved, a subfolder and a task's copy are not another project.
func (p project) otherOwner() string {
	owner := p.state.Owner(p.root)
	if owner == p.root || p.config == "" && sandbox.Within(p.root, owner) || sandbox.Within(p.root, string(p.state)) {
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
