package acp

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/runnable"
	"oyakata/workers"
	"oyakata/workers/agentcli"
)

// Driver is the driver of the kind acp, which runs any agent from its command.
type Driver struct{ workers.Defaults }

func (Driver) Kind() string           { return "acp" }
func (Driver) Traits() workers.Traits { return workers.Traits{NeedsCommand: true, KeepsHome: true} }

func (Driver) Keys() []string {
	return workers.ProcessKeys(
		"command", "model", "models", "price", "fallback", "base_url", "access", "allow_commands", "network",
		"mode", "settings", "logins", "quiet_hosts",
	)
}

func (Driver) NewParser() workers.Parser {
	return agentcli.WithRemedy(NewParser(), phrase.SignInToACP.With())
}

func (Driver) Program(w workers.Worker, m workers.Machine) (string, error) {
	return w.FindProgram(w.Command[0], phrase.Sprintf("check workers.%s.command in AGENT.yaml, and that the file is executable", w.Name), m)
}

func programName(w workers.Worker) string {
	if len(w.Command) == 0 { // a node may have named none
		return w.Name
	}
	return filepath.Base(w.Command[0])
}

func (Driver) Destination(w workers.Worker) phrase.Phrase {
	return agentcli.Destination(w, programName(w))
}

func (Driver) Abilities(w workers.Worker) phrase.Phrase {
	title := phrase.Sprintf("the agent %s", programName(w))
	switch permission := agentcli.ConfiguredPermission(w); {
	case permission.Sandboxed:
		return phrase.Sprintf("%s; %s", title, w.SandboxedAbilities())
	case permission.Full():
		return phrase.Sprintf("%s; %s", title, Abilities(permission))
	default:
		return phrase.Sprintf("%s; not confined, but as far as it asks first, it %s", title, Abilities(permission))
	}
}

// Examine does not start the agent, which could sign in, download or write in the user's home.
func (d Driver) Examine(_ context.Context, w workers.Worker, m workers.Machine) (workers.Diagnosis, error) {
	env, own := w.Environ(m.Env), settingsOf(w)
	if err := runnable.CheckCommand(w.Command, m.Root, env); err != nil {
		return workers.Diagnosis{}, err
	}
	diagnosis := workers.Diagnosis{Description: w.AtAccess(d.Abilities(w))}
	caveat := func(english string, args ...any) {
		diagnosis.Caveats = append(diagnosis.Caveats, phrase.Sprintf(english, args...))
	}
	permission := agentcli.ConfiguredPermission(w)
	if MustAsk(permission) {
		caveat("with no sandbox, only its own requests hold it to its access: it is refused unless it is known to ask, or workers.%s.mode names a mode in which it does", w.Name)
	}
	if !permission.Sandboxed {
		return diagnosis, nil
	}
	if !w.Network && len(w.Hosts) == 0 && w.BaseURL == "" {
		caveat("its sandbox reaches no model: list its provider's hosts under workers.%s.network", w.Name)
	}
	for _, path := range slices.Concat(own.Files, own.Logins) {
		if _, err := os.Stat(environ.ExpandHome(env, path)); err != nil {
			caveat("%s is not there: sign in or correct the path", path)
		}
	}
	return diagnosis, nil
}

func (d Driver) Command(in workers.Invocation) (workers.Process, error) {
	o := agentcli.OptionsOf(in)
	job := NewJob(d.Kind(), o)
	job.MCPURL, job.Model, job.Mode = o.MCPURL, o.Model, settingsOf(in.Worker).Mode
	client, err := job.Save(o.Dir)
	process := workers.Process{Client: client, Args: in.Worker.Command[1:], Stdin: agentcli.PromptOf(in)}
	if o.BaseURL != "" {
		process.Env = []string{"OYAKATA_BASE_URL=" + o.BaseURL}
	}
	return process, err
}
