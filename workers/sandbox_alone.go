package workers

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/sandbox/mounts"
)

// CommandSandbox confines the commands of an agent that runs without a hub, as those of a task in place are
// confined. Its commands must run one at a time, and share a home until Close.
type CommandSandbox struct {
	launch Launch
	dir    string // holds all that it makes
}

// NewCommandSandbox returns the sandbox for w's commands in the folder m.Root, at w's access, which must be
// read or edit. If this machine has no sandbox, the error wraps sandbox.ErrUnavailable.
func NewCommandSandbox(w Worker, m Machine, grants Grants) (*CommandSandbox, error) {
	dir, err := os.MkdirTemp("", "oyakata-sandbox-")
	if err != nil {
		return nil, phrase.Errorf("%w: set TMPDIR to a writable folder", err)
	}
	s := &CommandSandbox{dir: dir, launch: Launch{
		Job: Job{Delegation: api.Delegation{Access: w.Access}},
		Host: Host{
			Worker: Worker{Kind: Shell, Env: w.Env, Network: w.Network, Hosts: w.Hosts},
			Root:   m.Root, WorkDir: m.Root, State: m.State, Env: m.Env, Grants: grants, Support: sandbox.Probe(m.Env, dir),
			Private: dir, Scratch: filepath.Join(dir, "scratch"), Bin: filepath.Join(dir, "bin"),
		},
	}}
	if err = s.launch.Support.NoSandbox; err == nil {
		_, err = s.Command([]string{"/bin/sh"}) // a fault in the profile is the operator's to see, not the model's
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Command returns argv in the sandbox. argv[0] must be absolute. Killing the command ends all that it started.
func (s *CommandSandbox) Command(argv []string) (*exec.Cmd, error) {
	in := s.launch.invocation(Run{Dir: filepath.Join(s.dir, "run")})
	profile, err := in.buildProfile(argv[0])
	if err != nil {
		return nil, err
	}
	profile.Env = in.Environ
	return profile.Command(context.Background(), argv...)
}

// Close removes the commands' home and caches.
func (s *CommandSandbox) Close() {
	_ = mounts.RemoveAll(s.dir) // what is left is in the system's temporary folder
}
