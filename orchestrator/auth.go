package orchestrator

import (
	"cmp"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/policy"
)

// Authenticate returns whose token this is. A worker's is good only while its attempt is open.
func (o *Orchestrator) Authenticate(token string) (api.Caller, error) {
	c, ok := o.tokens.Verify(token)
	if !ok {
		return api.Caller{}, api.Errorf(api.Unauthorized, "this needs a token of this project's, as `Authorization: Bearer TOKEN`: the operator gets one with `oyakata token --role master` or `--role observer`")
	}
	if c.Role != api.Worker {
		return c, nil
	}
	a, err := o.board.OpenAttempt(c.TaskID)
	if err != nil {
		return api.Caller{}, err
	}
	if a == nil || a.N != c.Attempt {
		return api.Caller{}, api.Errorf(api.Unauthorized, "this token was for attempt %d of task %d, which has ended", c.Attempt, c.TaskID)
	}
	return c, nil
}

// Token returns a token for a master or an observer, which counts as cloud unless stated.
func (o *Orchestrator) Token(caller api.Caller, r api.TokenRequest) (string, error) {
	if err := o.Administer(caller, "issue tokens"); err != nil {
		return "", err
	}
	holder := api.Caller{Role: r.Role, Locality: cmp.Or(r.Locality, api.Cloud)}
	if holder.Role != api.Master && holder.Role != api.Observer {
		return "", api.Errorf(api.Invalid, "the role must be master or observer")
	}
	if holder.Locality != api.Cloud && holder.Locality != api.Local {
		return "", api.Errorf(api.Invalid, "the locality must be local or cloud")
	}
	return o.tokens.Sign(holder), nil
}

// Administer refuses a caller who may not act on the hub itself. verb names the act for the refusal.
func (o *Orchestrator) Administer(caller api.Caller, verb phrase.Fixed) error {
	return o.authorize(caller, policy.Administer, verb)
}

// authorize checks the caller's role, and records a refusal in the audit trail.
func (o *Orchestrator) authorize(caller api.Caller, action policy.Action, verb phrase.Fixed) error {
	return o.auditRefusal(caller, 0, "", policy.Allow(caller, action, verb))
}
