// Package token makes and checks the tokens of masters, observers and workers. They are signed with the
// operator's credential rather than stored, so they outlive the hub, reach no file, and all stop
// working when that credential is replaced.
package token

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"

	"oyakata/internal/api"
)

// Signer is the operator's credential.
type Signer string

// Sign returns the token of a caller.
func (s Signer) Sign(c api.Caller) string {
	claims := fmt.Sprintf("oyakata-%s-%s-%d-%d", c.Role, c.Locality, c.TaskID, c.Attempt)
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write([]byte(claims))
	return fmt.Sprintf("%s-%x", claims, mac.Sum(nil)[:20])
}

// Verify returns whose token this is. The credential itself is the operator's. ok is false for a token
// that s has not signed.
func (s Signer) Verify(token string) (c api.Caller, ok bool) {
	if hmac.Equal([]byte(token), []byte(s)) {
		return api.Caller{Role: api.Operator, Locality: api.Local}, true
	}
	_, err := fmt.Sscanf(strings.ReplaceAll(token, "-", " "), "oyakata %s %s %d %d", &c.Role, &c.Locality, &c.TaskID, &c.Attempt)
	if err != nil || !hmac.Equal([]byte(token), []byte(s.Sign(c))) {
		return api.Caller{}, false
	}
	return c, true
}
