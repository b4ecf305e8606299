package workers

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"oyakata/internal/api"
	"oyakata/internal/environ"
	"oyakata/internal/sandbox"
	"oyakata/internal/shim"
)

// invocation returns what a driver is given to start a run. A phase that is a script gets the worker's
// variables and nothing else of it.
func (l Launch) invocation(run Run) Invocation {
	l.Limits.Timeout = cmp.Or(l.Delegation.Timeout(), l.Worker.Timeout, l.Limits.Timeout)
	if run.Phase.Script != "" {
		l.Worker = Worker{Kind: Shell, Env: l.Worker.Env}
		l.Prompt, l.Context, l.Delegation.Options = run.Phase.Script, "", nil
	}
	l.Confine = cmp.Or(l.Confine, &Confinement{})
	env := withBin(l.Worker.Environ(l.Env), l.Bin)
	env = environ.Set(env, BypassProxy(env)...)
	env = environ.Set(env, "PWD="+l.WorkDir, api.EnvURL+"="+l.HubURL)
	return Invocation{
		Launch:   l,
		Environ:  environ.Set(env, l.Vars...),
		RunDir:   run.Dir,
		InputDir: filepath.Join(l.Private, "input-"+filepath.Base(run.Dir)),
		KindDir:  filepath.Join(l.Private, l.Worker.Kind),
	}
}

// spec describes a run to its shim: the driver's process, in a sandbox if the job is isolated.
func (in Invocation) spec() (shim.Spec, error) {
	driver := in.Worker.Driver()
	program, err := in.Worker.Program(in.Env, in.Root)
	if err != nil {
		return shim.Spec{}, err
	}
	if err := in.resolveConfinement(); err != nil {
		return shim.Spec{}, err
	}
	var profile sandbox.Profile
	if in.Confine.Isolated {
		if profile, err = in.prepareSandbox(); err != nil {
			return shim.Spec{}, err
		}
	}
	process, err := driver.Command(in)
	if err != nil {
		return shim.Spec{}, err
	}
	spec := shim.Spec{
		Path: program, Args: append([]string{program}, process.Args...), Env: environ.Set(in.Environ, process.Env...),
		Stdin: process.Stdin, Remove: process.Remove, KillLeader: process.StopWithKill,
		WorkDir: in.WorkDir, Limits: in.Limits, EmergencyStop: in.EmergencyStop,
	}
	spec.Secrets = Secrets(slices.Concat(in.Env, spec.Env))
	if driver.Traits().BuiltIn {
		// This program may be running as start_master, and chooses what to do by its name. A sandbox
		// cannot give a program another name, so there it is run by a link.
		spec.Args[0] = filepath.Join(in.Bin, "oyakata")
	}
	if !in.Confine.Isolated {
		return spec, nil
	}
	profile.Env = spec.Env
	confined, err := profile.Command(context.Background(), spec.Args...)
	if err != nil {
		return shim.Spec{}, err
	}
	spec.Path, spec.Args = confined.Path, confined.Args
	return spec, nil
}
