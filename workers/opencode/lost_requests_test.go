package opencode

import (
	"encoding/json"
	"testing"
)

func TestAPromptThatBeganATurnWasNotLost(t *testing.T) {
	f := &follower{session: "ours", busy: make(chan struct{}, 1), idle: make(chan struct{}, 1)}
	for _, status := range []string{"busy", "idle"} {
		var e serverEvent
		line := `{"payload": {"type": "session.status", "properties": {"sessionID": "ours", "status": {"type": "` + status + `"}}}}`
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatal(err)
		}
		f.handle(t.Context(), e)
	}
	if f.wasLost(t.Context(), "Internal error: "+serviceFailure) {
		t.Error("it would be sent again")
	}
}

func TestOnlyAFailureOfOpenCodesOwnServerCanBeALostRequest(t *testing.T) {
	for refusal, want := range map[string]bool{"Internal error: " + serviceFailure: true, "Authentication required": false} {
		if got := new(follower).wasLost(t.Context(), refusal); got != want {
			t.Errorf("%q: got %v", refusal, got)
		}
	}
}
