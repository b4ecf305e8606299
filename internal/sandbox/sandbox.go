// Package sandbox runs commands that may write only in their workspace. It
// uses bubblewrap, and so is unavailable on systems other than Linux.
// PublicAddress is the guard for an agent's own requests, on any system.
package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// ErrUnavailable means that this machine cannot confine a command.
var ErrUnavailable = errors.New("the sandbox is unavailable")

// Policy says what a command may reach. Everything else on the machine is
// read-only, except that /tmp, /var/tmp and /run are private and empty.
type Policy struct {
	Root    string   // the writable workspace; its .git is read-only
	Cache   string   // a second writable folder, made on demand; optional
	Hide    []string // masked; Root and Cache may lie inside one
	Network bool     // share the host's network
	Env     []string // the whole environment; bwrap is found on its PATH

	ReadOnly bool     // Root is not writable after all
	Writable []string // further folders and files, if they exist; they may lie inside Root or a hidden folder
}

// Sandbox starts commands under one Policy.
type Sandbox struct {
	bwrap  string
	policy Policy
}

// LookPath finds a program on the PATH of env. Relative entries are skipped,
// since they would find programs that the workspace supplies.
func LookPath(name string, env []string) (string, error) {
	for _, dir := range filepath.SplitList(variable(env, "PATH")) {
		file := filepath.Join(dir, name)
		if info, err := os.Stat(file); err == nil && filepath.IsAbs(dir) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return file, nil
		}
	}
	return "", fmt.Errorf("%s: %w", name, exec.ErrNotFound)
}
