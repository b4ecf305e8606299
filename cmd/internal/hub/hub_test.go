package hub

import (
	"os"
	"syscall"
	"testing"

	"oyakata/internal/filelock"
	"oyakata/internal/statedir"
)

func TestAHubHoldsTheStartLockWhileItHasNoAddress(t *testing.T) {
	state := statedir.Dir(t.TempDir())
	// A hub reads the credential just before it listens, so a named pipe there pauses it at that point.
	if err := syscall.Mkfifo(state.Credential(), 0o600); err != nil {
		t.Fatal(err)
	}
	expectLocks := func(when string, want bool) {
		for _, path := range []string{state.HubLock(), state.HubStartLock()} {
			if held, err := filelock.Locked(path); held != want || err != nil {
				t.Errorf("%s, %s: held is %t, %v", when, path, held, err)
			}
		}
	}
	ended := make(chan error)
	opts := Options{Root: t.TempDir(), State: state, Listen: "no address"}
	go func() { ended <- Run(t.Context(), opts) }()
	credential, err := os.OpenFile(state.Credential(), os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	expectLocks("before it listens", true)
	if err := credential.Close(); err != nil {
		t.Fatal(err)
	}
	if err := <-ended; err == nil {
		t.Error("the hub ran without an address")
	}
	expectLocks("after it has failed", false)
}
