package workers

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"oyakata/internal/agentcli"
	"oyakata/internal/api"
	"oyakata/internal/shim"
)

// The names of phases.
const (
	PhaseWork  = "work"
	PhaseCheck = "check"
)

// Phase is one part of an attempt. Each runs under a shim of its own, and only if the one before it
// has succeeded.
type Phase struct {
	Name   string
	Script string // what it runs in place of the worker; empty for PhaseWork
}

// Job is one attempt of a task. It holds nothing of the machine that runs it, so a node receives it
// unchanged.
type Job struct {
	// Delegation is what was asked, with the worker and the access that this attempt was given.
	Delegation api.Delegation
	Kind       string
	Phases     []Phase

	// Context is what the worker should know beside the prompt: the goal, the notes, the files.
	Context  string
	Prompt   string    // what this attempt is told
	FollowUp bool      // Prompt is a reply, not the task again
	Resume   string    // the conversation to continue
	Earlier  api.Usage // what that conversation has used so far

	Vars    []string     // the task's own variables, as NAME=value
	Confine *Confinement // nil: none
}

// Host is what the machine that runs a Job adds to it.
type Host struct {
	Worker  Worker
	Root    string // the project
	State   string // its state folder
	WorkDir string
	Private string // a folder that all of the task's attempts share

	Tree string   // the private copy that holds WorkDir, if there is one
	Hide []string // the patterns of the files that a confined job must not see

	Env           []string // the operator's
	Bin           string   // put first on PATH
	HubURL        string
	Limits        Limits // the job's and the worker's own timeouts come before these
	EmergencyStop string // while this file exists, nothing starts
}

// Launch is a Job on its Host.
type Launch struct {
	Job
	Host
}

func (j Launch) mcpURL() string { return j.HubURL + "/mcp" }

// inPhase returns j as a phase runs it. A script gets the worker's variables and nothing else of it.
func (j Launch) inPhase(phase Phase) Launch {
	j.Limits.Timeout = cmp.Or(j.Delegation.Timeout(), j.Worker.Timeout, j.Limits.Timeout)
	if phase.Script != "" {
		j.Worker = Worker{Kind: Shell, Env: j.Worker.Env}
		j.Prompt, j.Context, j.Delegation.Options = phase.Script, "", nil
	}
	return j
}

// Limits bound one attempt.
type Limits struct {
	Timeout   time.Duration
	Memory    int64
	Processes int
	LogSize   int64
}

// preamble comes first because the CLIs take a leading slash as a command.
const preamble = `You are a worker in an oyakata team, running with nobody at the keyboard. Do the task below completely.
Your last message is the result that the master reads: say what you did and found, and say plainly what you could not do.
Call the oyakata tool read_board before you start, after each major step and before you finish, and follow the master's and
the operator's instructions there. Use post for what others should know. If you need a decision, call ask_master rather than guess.

`

// resumed stands for the preamble in a conversation that has had it.
const resumed = "The master continues your task. As before, your last message is the result.\n\n"

// spec describes the run whose records are in runDir. What the worker is handed goes in another folder,
// which it may do with as it likes.
func (j Launch) spec(runDir string) (shim.Spec, error) {
	inputDir := filepath.Join(j.Private, "input-"+filepath.Base(runDir))
	program, err := j.Worker.Program(j.Env, j.Root)
	if err != nil {
		return shim.Spec{}, err
	}
	env := j.Worker.Environ(j.Env)
	env = set(env, agentcli.BypassProxy(env)...)
	env = set(withBin(env, j.Bin), "PWD="+j.WorkDir, api.EnvURL+"="+j.HubURL)
	spec := shim.Spec{Path: program, Args: []string{program}, Env: set(env, j.Vars...), WorkDir: j.WorkDir, Limits: shim.Limits(j.Limits), EmergencyStop: j.EmergencyStop}
	if j.Confine != nil {
		if err := j.prepare(&spec); err != nil {
			return spec, err
		}
	}
	if cli, vendor := agentcli.Lookup(j.Worker.Kind); vendor {
		err = j.asAgent(cli, runDir, &spec)
	} else if j.Worker.Kind == Gemma {
		err = j.asGemma(&spec)
	} else if j.Worker.Kind == Hermes {
		err = j.asHermes(&spec)
	} else {
		err = j.asProgram(inputDir, &spec)
	}
	if err == nil && j.Confine != nil && j.Confine.Isolated {
		err = j.jail(inputDir, &spec)
	}
	spec.Secrets = Secrets(slices.Concat(j.Env, spec.Env))
	return spec, err
}

func (j Launch) asAgent(cli agentcli.CLI, dir string, spec *shim.Spec) error {
	private := filepath.Join(j.Private, j.Worker.Kind)
	if err := os.MkdirAll(private, 0o700); err != nil {
		return err
	}
	confine := cmp.Or(j.Confine, &Confinement{})
	launch, err := cli.Worker(agentcli.WorkerOptions{
		Session:    agentcli.Session{Dir: private, WorkDir: j.WorkDir, Env: spec.Env, MCPURL: j.mcpURL(), Model: j.Worker.Model, BaseURL: j.Worker.BaseURL},
		Permission: j.Worker.permission(j.Delegation.Access),
		Resume:     j.Resume,
		Output:     confine.Output,
		Jailed:     confine.Isolated,
	})
	if err != nil {
		return err
	}
	spec.Args, spec.Env, spec.Remove = append(spec.Args, launch.Args...), set(spec.Env, launch.Env...), launch.Remove
	spec.KillLeader = launch.StopWithKill
	if spec.Stdin = preamble + j.Context + "# Task\n\n" + j.Prompt; j.Resume != "" {
		spec.Stdin = resumed + j.Context + j.Prompt
	}
	return recordLogins(dir, launch.Logins)
}

// asProgram passes long texts in files, since argv and the environment hold only 128 KiB a string.
func (j Launch) asProgram(dir string, spec *shim.Spec) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	prompt, brief := filepath.Join(dir, "prompt"), os.DevNull
	text := j.Prompt
	if j.Worker.Kind == Shell {
		// As Windows editors save a script; sh would take both for part of a command.
		text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	}
	if err := replaceFile(prompt, text); err != nil {
		return err
	}
	if j.Context != "" {
		brief = filepath.Join(dir, "brief")
		if err := replaceFile(brief, j.Context); err != nil {
			return err
		}
	}
	spec.Env = set(spec.Env, "OYAKATA_PROMPT_FILE="+prompt, "OYAKATA_BRIEF_FILE="+brief)
	if j.Worker.BaseURL != "" {
		spec.Env = set(spec.Env, "OYAKATA_BASE_URL="+j.Worker.BaseURL)
	}
	for _, name := range slices.Sorted(maps.Keys(j.Delegation.Options)) {
		spec.Env = set(spec.Env, "OYAKATA_OPTION_"+strings.ToUpper(name)+"="+j.Delegation.Options[name])
	}
	if j.Worker.Kind == Shell {
		spec.Args = append(spec.Args, prompt)
		return nil
	}
	spec.Args, spec.Stdin = append(spec.Args, j.Worker.Command[1:]...), j.Prompt
	if j.Context != "" {
		spec.Stdin = j.Context + "# Task\n\n" + j.Prompt
	}
	return nil
}

// replaceFile never truncates: a shim that the last hub started may be reading the file already.
func replaceFile(path, content string) error {
	if err := os.WriteFile(path+".new", []byte(content), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
