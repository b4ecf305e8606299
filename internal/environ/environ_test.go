package environ_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"oyakata/internal/environ"
)

func TestTheLaterSettingWinsAndSetLeavesOne(t *testing.T) {
	env := []string{"A=1", "AB=2", "EMPTY=", "BROKEN", "A=x=y"}
	if got := environ.Get(env, "A"); got != "x=y" {
		t.Errorf("A is %q", got)
	}
	for name, want := range map[string]bool{"EMPTY": true, "BROKEN": false, "B": false} {
		if _, set := environ.Lookup(env, name); set != want {
			t.Errorf("%s is set: %v", name, set)
		}
	}
	if got := environ.Set(env, "A=3"); !slices.Equal(got, []string{"AB=2", "EMPTY=", "BROKEN", "A=3"}) || env[0] != "A=1" {
		t.Errorf("got %q, and the original is %q", got, env)
	}
}

func TestLookPathSkipsRelativeEntries(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.WriteFile("tool", []byte("#!/bin/sh\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	if _, err := environ.LookPath([]string{"PATH=.:"}, "tool"); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("got %v", err)
	}
	if path, err := environ.LookPath([]string{"PATH=.:" + dir}, "tool"); path != filepath.Join(dir, "tool") {
		t.Errorf("got %q, %v", path, err)
	}
}
