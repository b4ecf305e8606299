package agentcli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/workers"
)

// driver runs a vendor's CLI as a worker.
type driver struct {
	workers.Defaults
	cli CLI
}

// NewDriver returns the driver of a vendor's CLI. Once that is registered, the CLI can also be a master.
func NewDriver(cli CLI) workers.Driver { return driver{cli: cli} }

// All returns the CLIs of the registered drivers, in their order.
func All() []CLI {
	var all []CLI
	for _, d := range workers.Drivers() {
		if vendor, ok := d.(driver); ok {
			all = append(all, vendor.cli)
		}
	}
	return all
}

// Lookup returns the CLI of a kind of worker, if that is a vendor's.
func Lookup(kind string) (CLI, bool) {
	vendor, ok := workers.DriverOf(kind).(driver)
	return vendor.cli, ok
}

// Names maps every spelling of a CLI's name, in lower case, to its kind.
func Names() map[string]string {
	names := map[string]string{}
	for _, cli := range All() {
		info := cli.Info()
		for _, name := range append([]string{info.Kind, info.MasterName}, info.Aliases...) {
			names[name] = info.Kind
		}
	}
	return names
}

func (d driver) Kind() string                             { return d.cli.Info().Kind }
func (d driver) Variables(env []string) workers.Variables { return d.cli.Variables(env) }

func (driver) Keys() []string {
	return workers.ProcessKeys("model", "base_url", "access", "allow_commands", "network")
}

func (d driver) Program(w workers.Worker, m workers.Machine) (string, error) {
	info := d.cli.Info()
	return w.FindProgram(info.Program, "install it with `"+info.Install+"`, then run `oyakata reload`", m)
}

func (d driver) Examine(ctx context.Context, w workers.Worker, m workers.Machine) (workers.Diagnosis, error) {
	program, err := d.Program(w, m)
	if err != nil {
		return workers.Diagnosis{}, err
	}
	version, caveats, err := Examine(ctx, d.cli, program, Session{WorkDir: m.Root, Env: w.Environ(m.Env), BaseURL: w.BaseURL})
	description := w.Access + " access: " + d.Abilities(w)
	if version != "" {
		description = "version " + version + ", " + description
	}
	return workers.Diagnosis{Description: description, Caveats: caveats}, err
}

func (d driver) Abilities(w workers.Worker) string {
	return d.cli.Info().Title + "; " + d.cli.Abilities(permission(w, w.Access))
}

func permission(w workers.Worker, access string) Permission {
	return Permission{Access: access, AllowCommands: w.AllowCommands, Network: w.Network}
}

func (d driver) Destination(w workers.Worker) string {
	return cmp.Or(w.BaseURL, "the service that "+d.cli.Info().Title+" is set to use")
}

// SandboxNeeds gives a withheld task a home of its own. A CLI keeps its conversations in its home,
// and in the user's a cloud agent could read them.
func (driver) SandboxNeeds(in workers.Invocation) (workers.SandboxNeeds, error) {
	var needs workers.SandboxNeeds
	if in.Confine.Offline && in.Worker.BaseURL == "" {
		return needs, fmt.Errorf("a local-only task reaches only its worker's base_url, and %s has none: set workers.%[1]s.base_url to its model server, reload, and retry", in.Worker.Name)
	}
	if in.Confine.OfflineAndWithheld() {
		needs.Home = freshHome(in)
	}
	return needs, nil
}

func freshHome(in workers.Invocation) string { return filepath.Join(in.KindDir, "home") }

// preamble comes first because the CLIs take a leading slash as a command.
const preamble = `You are a worker in an oyakata team, running with nobody at the keyboard. Do the task below completely.
Your last message is the result that the master reads: say what you did and found, and say plainly what you could not do.
Call the oyakata tool read_board before you start, after each major step and before you finish, and follow the master's and
the operator's instructions there. Use post for what others should know. If you need a decision, call ask_master rather than guess.

`

// resumePreamble takes the place of the preamble in a conversation that has had it.
const resumePreamble = "The master continues your task. As before, your last message is the result.\n\n"

func (d driver) Command(in workers.Invocation) (workers.Process, error) {
	if err := os.MkdirAll(in.KindDir, 0o700); err != nil {
		return workers.Process{}, err
	}
	launch, err := d.cli.Worker(WorkerOptions{
		Session:    Session{Dir: in.KindDir, WorkDir: in.WorkDir, Env: in.Environ, MCPURL: in.MCPURL(), Model: in.Worker.Model, BaseURL: in.Worker.BaseURL},
		Permission: permission(in.Worker, in.Delegation.Access),
		Resume:     in.Resume,
		Output:     in.Confine.Output,
		Sandboxed:  in.Confine.Isolated,
		FreshHome:  environ.Get(in.Environ, "HOME") == freshHome(in),
	})
	if err != nil {
		return workers.Process{}, err
	}
	prompt := preamble + in.Context + "# Task\n\n" + in.Prompt
	if in.Resume != "" {
		prompt = resumePreamble + in.Context + in.Prompt
	}
	process := workers.Process{Args: launch.Args, Env: launch.Env, Stdin: prompt, Remove: launch.Remove, StopWithKill: launch.StopWithKill}
	if len(launch.Logins) > 0 {
		err = WriteJSON(filepath.Join(in.RunDir, loginsFile), launch.Logins)
	}
	return process, err
}

func (d driver) NewParser() workers.Parser {
	return remedyParser{d.cli.NewParser(), d.cli.Info().SignIn}
}

// remedyParser adds to a failed login how to mend it.
type remedyParser struct {
	workers.Parser
	signIn phrase.Phrase
}

func (p remedyParser) Report() workers.Report {
	report := p.Parser.Report()
	if f := report.Failure; f != nil && f.Cause == workers.CauseAuth {
		report.Failure = &workers.Failure{Cause: f.Cause, Message: phrase.AgentWithRemedy.With(f.Message, p.signIn)}
	}
	return report
}
