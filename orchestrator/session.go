package orchestrator

import (
	"oyakata/internal/api"
	"oyakata/policy"
)

// AllowSignIn refuses a caller who may not sign a browser in. That browser acts as the operator.
func (o *Orchestrator) AllowSignIn(caller api.Caller) error {
	return o.allow(caller, policy.Administer, "open the dashboard")
}
