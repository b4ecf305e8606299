package sandbox_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"oyakata/internal/sandbox"
	"oyakata/internal/testkit/reexec"
)

func TestMain(m *testing.M) {
	reexec.RunIfAsked()
	m.Run()
}

func TestAMissingOrBrokenBubblewrapIsUnavailable(t *testing.T) {
	bin := t.TempDir()
	profile := sandbox.Profile{Base: sandbox.ReadOnly, Dir: t.TempDir(), Env: []string{"PATH=" + bin}}
	if err := profile.Try("/bin/sh", "-c", ":"); !errors.Is(err, sandbox.ErrUnavailable) {
		t.Errorf("missing: %v", err)
	}
	if err := os.WriteFile(filepath.Join(bin, "bwrap"), []byte("#!/bin/sh\nexit 1\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := profile.Try("/bin/sh", "-c", ":"); !errors.Is(err, sandbox.ErrUnavailable) {
		t.Errorf("broken: %v", err)
	}
}
