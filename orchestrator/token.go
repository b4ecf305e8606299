package orchestrator

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"oyakata/internal/api"
	"oyakata/policy"
)

// Tokens other than the operator's are signed rather than stored: they outlive the hub, reach no
// file, and all die with the operator's credential.

func (o *Orchestrator) sign(c api.Caller) string {
	return o.seal(fmt.Sprintf("oyakata-%s-%s-%d-%d", c.Role, c.Locality, c.TaskID, c.Attempt))
}

func (o *Orchestrator) seal(claims string) string {
	mac := hmac.New(sha256.New, []byte(o.opts.Credential))
	mac.Write([]byte(claims))
	return claims + "-" + hex.EncodeToString(mac.Sum(nil)[:20])
}

// Authenticate returns whose token this is. A worker's is good only while its attempt is open.
func (o *Orchestrator) Authenticate(token string) (api.Caller, error) {
	if hmac.Equal([]byte(token), []byte(o.opts.Credential)) {
		return api.Caller{Role: api.Operator, Locality: api.Local}, nil
	}
	var c api.Caller
	_, err := fmt.Sscanf(strings.ReplaceAll(token, "-", " "), "oyakata %s %s %d %d", &c.Role, &c.Locality, &c.TaskID, &c.Attempt)
	if err != nil || !hmac.Equal([]byte(token), []byte(o.sign(c))) {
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
	if err := o.allow(caller, policy.Administer, "issue tokens"); err != nil {
		return "", err
	}
	holder := api.Caller{Role: r.Role, Locality: cmp.Or(r.Locality, api.Cloud)}
	if holder.Role != api.Master && holder.Role != api.Observer {
		return "", api.Errorf(api.Invalid, "the role must be master or observer")
	}
	if holder.Locality != api.Cloud && holder.Locality != api.Local {
		return "", api.Errorf(api.Invalid, "the locality must be local or cloud")
	}
	return o.sign(holder), nil
}
