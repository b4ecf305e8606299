package agentcli

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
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

func (driver) Traits() workers.Traits { return workers.Traits{Attaches: true} }

func (driver) Keys() []string {
	return workers.ProcessKeys("model", "models", "price", "fallback", "base_url", "access", "allow_commands", "network")
}

func (d driver) PricesUnlisted(model string) bool {
	info := d.cli.Info()
	return info.EstimatesCost || slices.Contains(info.PricedAliases, model)
}

func (d driver) TranscriptFormat() *workers.TranscriptFormat {
	if cli, ok := d.cli.(transcribing); ok {
		return cli.TranscriptFormat()
	}
	return nil
}

func (d driver) Program(w workers.Worker, m workers.Machine) (string, error) {
	info := d.cli.Info()
	return w.FindProgram(info.Program, phrase.Sprintf("install it with `%s`, then run `oyakata reload`", info.Install), m)
}

func (d driver) Examine(ctx context.Context, w workers.Worker, m workers.Machine) (workers.Diagnosis, error) {
	program, err := d.Program(w, m)
	if err != nil {
		return workers.Diagnosis{}, err
	}
	session := Session{WorkDir: m.Root, Env: w.Environ(m.Env), BaseURL: w.BaseURL}
	version, caveats, err := Examine(ctx, d.cli, program, session)
	description := w.AtAccess(d.Abilities(w))
	if version != "" {
		description = phrase.Sprintf("version %s, %s", version, description)
	}
	diagnosis := workers.Diagnosis{Description: description, Caveats: caveats}
	if err != nil {
		return diagnosis, err
	}
	permission := ConfiguredPermission(w)
	if !permission.Sandboxed {
		return diagnosis, d.checkOwnSandbox(ctx, program, session, permission)
	}
	setup, err := d.cli.Setup(SetupOptions{Session: session, Permission: permission})
	for _, service := range setup.Services {
		if service.KeyringRemedy != "" && w.BaseURL == "" {
			diagnosis.Caveats = append(diagnosis.Caveats, phrase.Sprintf("its login seems to be in the system's keyring, which a sandbox cannot reach: %s", service.KeyringRemedy))
		}
	}
	return diagnosis, err
}

// checkOwnSandbox fails if the run would depend on a sandbox of the CLI's own that cannot start. The CLI would
// then fail every command, and still report success.
func (d driver) checkOwnSandbox(ctx context.Context, program string, s Session, p Permission) error {
	cli, ok := d.cli.(selfSandboxing)
	if !ok || p.Sandboxed || p.Full() {
		return nil
	}
	return cli.CheckOwnSandbox(ctx, program, s)
}

func (d driver) Abilities(w workers.Worker) phrase.Phrase {
	permission := ConfiguredPermission(w)
	if permission.Sandboxed {
		return phrase.Sprintf("%s; %s", d.cli.Info().Title, w.SandboxedAbilities())
	}
	return phrase.Sprintf("%s; %s", d.cli.Info().Title, d.cli.Abilities(permission))
}

func (d driver) Destination(w workers.Worker) phrase.Phrase {
	return Destination(w, d.cli.Info().Title)
}

// Destination says where the prompts go of a worker that runs a program with settings of its own.
func Destination(w workers.Worker, program string) phrase.Phrase {
	return phrase.Or(phrase.Text(w.BaseURL), phrase.Sprintf("the service that %s is set to use", program))
}

// preamble comes first because the CLIs take a leading slash as a command.
const preamble = `You are a worker in an oyakata team, running with nobody at the keyboard. Do the task below completely.
Your last message is the result that the master reads: say what you did and found, and say plainly what you could not do.
Of the oyakata tools, use post for what others should know, and if you need a decision, call ask_master rather than guess.
Instructions from the master and the operator are brought to you, so there is no need to look for them.

`

// resumePreamble takes the place of the preamble in a conversation that has had it.
const resumePreamble = "The master continues your task. As before, your last message is the result.\n\n"

// sessionOf returns the session of a run. A sandboxed worker could replace a file in KindDir by a link, so its
// launch files are kept where it cannot write.
func sessionOf(in workers.Invocation) Session {
	s := Session{Dir: in.KindDir, WorkDir: in.WorkDir, Env: in.Environ, MCPURL: in.MCPURL(), Model: in.Worker.Model, BaseURL: in.Worker.BaseURL}
	if in.Sandboxed {
		s.Dir = in.InputDir
	}
	return s
}

func (d driver) Command(in workers.Invocation) (workers.Process, error) {
	session, permission := sessionOf(in), permissionOf(in)
	if err := os.MkdirAll(session.Dir, 0o700); err != nil {
		return workers.Process{}, err
	}
	program, err := in.Worker.Program(in.Env, in.Root)
	if err != nil {
		return workers.Process{}, err
	}
	if err := d.checkOwnSandbox(context.Background(), program, session, permission); err != nil {
		return workers.Process{}, err
	}
	launch, err := d.cli.Worker(OptionsOf(in))
	if err != nil {
		return workers.Process{}, err
	}
	process := workers.Process{
		Args: launch.Args, Env: launch.Env, Client: launch.Client, Stdin: PromptOf(in), Remove: launch.Remove, StopWithKill: launch.StopWithKill,
		SavedLogin: launch.SavedLogin, Transcripts: transcriptsOutside(in, launch.Transcripts),
	}
	if len(launch.Logins) > 0 {
		err = WriteJSON(filepath.Join(in.RunDir, loginsFile), launch.Logins)
	}
	return process, err
}

// transcriptsOutside returns where a CLI's transcripts are found from outside its sandbox. A confined worker can
// replace anything in KindDir by a link, so for one of those that is the root.
func transcriptsOutside(in workers.Invocation, t workers.Transcripts) workers.Transcripts {
	if t.Root == "" {
		return t
	}
	if in.Sandboxed {
		t.Root = ownFolder(in)
	}
	folder := filepath.Join(t.Root, t.Below)
	if below, err := filepath.Rel(in.KindDir, folder); err == nil && sandbox.Within(folder, in.KindDir) {
		return workers.Transcripts{Root: in.KindDir, Below: below}
	}
	return workers.Transcripts{Root: folder}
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
	if f := report.Failure; f != nil && wantsSignIn(f.Cause) {
		report.Failure = &workers.Failure{Cause: f.Cause, Message: phrase.AgentWithRemedy.With(f.Message, p.signIn)}
	}
	return report
}
