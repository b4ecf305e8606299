package workers

import (
	"cmp"
	"context"
	"os/exec"
	"path/filepath"
	"slices"

	"oyakata/internal/api"
	"oyakata/internal/environ"
	"oyakata/internal/sandbox"
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/shim"
	"oyakata/internal/workspace/gitcmd"
)

// invocation returns what a driver is given to start a run. A phase that is a script gets the worker's
// variables and network, and nothing else of it.
func (l Launch) invocation(run Run) Invocation {
	l.Limits.Timeout = cmp.Or(l.Delegation.Timeout(), l.Worker.Timeout, l.Limits.Timeout)
	l.Worker.Model = cmp.Or(l.Delegation.Model, l.Worker.Model)
	if run.Phase.Script != "" {
		l.Worker = Worker{Kind: Shell, Env: l.Worker.Env, Network: l.Worker.Network, Hosts: l.Worker.Hosts}
		l.Prompt, l.Context, l.Delegation.Options = run.Phase.Script, "", nil
	}
	if l.Worker.Driver().Traits().InPlace { // a script or a program of the operator's may be silent for as long as it likes
		l.Limits.Stall = 0
	}
	if l.Terminal != "" { // a person takes their time
		l.Limits.Timeout, l.Limits.Stall = 0, 0
	}
	l.Confine = cmp.Or(l.Confine, &Confinement{})
	env := withBin(l.Worker.Environ(l.Env), l.Bin)
	if l.hasCopy() {
		env = gitcmd.WithoutRepository(env)
	}
	if l.Redirect != nil {
		env = l.Redirect(env)
	}
	env = environ.Set(env, BypassProxy(env)...)
	env = environ.Set(env, "PWD="+l.WorkDir, api.EnvURL+"="+l.HubURL)
	return Invocation{
		Launch:    l,
		Environ:   environ.Set(env, l.Vars...),
		RunDir:    run.Dir,
		InputDir:  inputDir(l.Private, run.Dir),
		KindDir:   filepath.Join(l.Private, l.Worker.Kind),
		Sandboxed: l.belowFull() && l.Support.Sandbox() && !l.Worker.Driver().Traits().RunsNoCommands,
	}
}

// inputDir names the folder, in a task's own, of the files that are handed to a run.
func inputDir(taskDir, runDir string) string {
	return filepath.Join(taskDir, "input-"+filepath.Base(runDir))
}

// spec describes a run to its shim: the driver's process, with its copy mounted, and in a sandbox if it is to have one.
func (in Invocation) spec() (shim.Spec, error) {
	driver := in.Worker.Driver()
	program, err := in.Worker.Program(in.Env, in.Root)
	if err != nil {
		return shim.Spec{}, err
	}
	if err := in.resolveConfinement(); err != nil {
		return shim.Spec{}, err
	}
	name := program
	if driver.Traits().BuiltIn {
		// This program may be running as start_master, and chooses what to do by its name. A sandbox
		// cannot give a program another name, so there it is run by a link.
		name = filepath.Join(in.Bin, "oyakata")
	}
	address := in.addressToCheck() // before a sandbox replaces the address and the proxy by its own
	var profile sandbox.Profile
	if in.needsBubblewrap() {
		if profile, err = in.buildProfile(name); err != nil {
			return shim.Spec{}, err
		}
	}
	in.Context += in.surroundings(profile)
	process, err := driver.Command(in)
	if err != nil {
		return shim.Spec{}, err
	}
	if err := in.saveLaunchNotes(address, process); err != nil {
		return shim.Spec{}, err
	}
	spec := shim.Spec{
		Path: program, Args: append([]string{name}, process.Args...), Env: environ.Set(in.Environ, process.Env...),
		Stdin: process.Stdin, Remove: process.Remove, KillLeader: process.StopWithKill,
		WorkDir: in.WorkDir, Limits: in.Limits, EmergencyStop: in.EmergencyStop, Terminal: shim.Terminal{Device: in.Terminal, Holder: in.TerminalHolder},
	}
	if len(process.Client) > 0 {
		spec.Path, spec.Args = filepath.Join(in.Bin, "oyakata"), slices.Concat([]string{filepath.Join(in.Bin, "oyakata")}, process.Client, spec.Args)
	}
	spec.Secrets = Secrets(slices.Concat(in.Env, spec.Env))
	cmd := &exec.Cmd{Path: spec.Path, Args: spec.Args, Env: spec.Env, Dir: spec.WorkDir}
	switch {
	case in.needsBubblewrap():
		profile.Env = spec.Env
		cmd, err = profile.Command(context.Background(), spec.Args...)
	case len(in.View.Layers) > 0:
		err = in.mountCopy(cmd)
	}
	if err != nil {
		return shim.Spec{}, err
	}
	spec.Path, spec.Args, spec.Env = cmd.Path, cmd.Args, cmd.Env
	return spec, nil
}

// needsBubblewrap reports whether the run is confined, or has a copy that only bubblewrap can put in place.
func (in Invocation) needsBubblewrap() bool {
	return in.Sandboxed || in.Confine.Isolated || len(in.View.Layers) == 0 && in.View.Folder != in.View.Top
}

// mountCopy makes cmd run on the task's copy, and otherwise unconfined.
func (in Invocation) mountCopy(cmd *exec.Cmd) error {
	list, err := in.copyMounts()
	if err != nil {
		return err
	}
	return mounts.Wrap(cmd, list)
}
