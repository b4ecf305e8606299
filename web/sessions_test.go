package web

import (
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/statedir"
)

func TestASessionOutlivesTheHubButNotItsMoveToAnotherPort(t *testing.T) {
	state := statedir.Dir(t.TempDir())
	first := OpenSessions(state, "http://127.0.0.1:20001", "credential")
	_, code, _ := strings.Cut(first.newLink().URL, "code=")
	session, err := first.redeem(code)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := OpenSessions(state, "http://127.0.0.1:20001", "credential").authenticate(session.Token); err != nil {
		t.Errorf("after a restart: %v", err)
	}
	if _, err := OpenSessions(state, "http://127.0.0.1:20002", "credential").authenticate(session.Token); api.CodeOf(err) != api.Unauthorized {
		t.Errorf("on another port: got %v", err)
	}
}
