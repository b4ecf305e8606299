// Package script has the drivers of the two kinds that run the operator's own programs: shell, whose
// prompt is a script, and command, which gives the prompt to a program. Their stdout is the result.
package script

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/atomicfile"
	"oyakata/internal/phrase"
	"oyakata/internal/runnable"
	"oyakata/internal/text"
	"oyakata/workers"
)

// Shell is the driver of the kind shell.
type Shell struct{ base }

func (Shell) Kind() string             { return workers.Shell }
func (Shell) Traits() workers.Traits   { return workers.Traits{Script: true, InPlace: true} }
func (Shell) Keys() []string           { return workers.ProcessKeys("access", "network") }
func (Shell) Free(workers.Worker) bool { return true }

func (Shell) Program(workers.Worker, workers.Machine) (string, error) { return "/bin/sh", nil }

func (Shell) Abilities(workers.Worker) phrase.Phrase {
	return phrase.Sprintf("runs the prompt as a sh script, with no model; its stdout is the result")
}

// SandboxNeeds gives a withheld task at full access a cache that it can write, without which compilers
// and test runners fail.
func (Shell) SandboxNeeds(in workers.Invocation) (workers.SandboxNeeds, error) {
	var needs workers.SandboxNeeds
	if in.Confine.OfflineAndWithheld() && !in.Sandboxed {
		needs.Env = []string{"XDG_CACHE_HOME=" + filepath.Join(in.KindDir, "cache")}
	}
	return needs, nil
}

func (Shell) Command(in workers.Invocation) (workers.Process, error) {
	// Windows editors add a byte-order mark and carriage returns, which sh would take for part of a command.
	in.Prompt = strings.ReplaceAll(strings.TrimPrefix(in.Prompt, "\uFEFF"), "\r\n", "\n")
	env, err := writeInput(in)
	return workers.Process{Args: []string{promptFile(in)}, Env: env}, err
}

// Command is the driver of the kind command.
type Command struct{ base }

func (Command) Kind() string { return workers.Command }
func (Command) Keys() []string {
	return workers.ProcessKeys("command", "access", "base_url", "network")
}

func (Command) Traits() workers.Traits {
	return workers.Traits{InPlace: true, MayBeBuiltLater: true, NeedsCommand: true}
}

func (Command) Program(w workers.Worker, m workers.Machine) (string, error) {
	return w.FindProgram(w.Command[0], phrase.Sprintf("check workers.%s.command in AGENT.yaml, and that the file is executable", w.Name), m)
}

func (c Command) Examine(ctx context.Context, w workers.Worker, m workers.Machine) (workers.Diagnosis, error) {
	if err := runnable.CheckCommand(w.Command, m.Root, w.Environ(m.Env)); err != nil {
		return workers.Diagnosis{}, err
	}
	return c.base.Examine(ctx, w, m)
}

func (Command) Abilities(w workers.Worker) phrase.Phrase {
	program := ""
	if len(w.Command) > 0 { // a node may have named none
		program = w.Command[0]
	}
	return phrase.Sprintf("gives the prompt to the operator's program %s", filepath.Base(program))
}

// SandboxNeeds gives a withheld task at full access a home of its own, since the program may be an agent
// that keeps its conversations there.
func (Command) SandboxNeeds(in workers.Invocation) (workers.SandboxNeeds, error) {
	var needs workers.SandboxNeeds
	if in.Confine.OfflineAndWithheld() && !in.Sandboxed {
		needs.Home = filepath.Join(in.KindDir, "home")
	}
	return needs, nil
}

func (Command) Command(in workers.Invocation) (workers.Process, error) {
	env, err := writeInput(in)
	return workers.Process{Args: in.Worker.Command[1:], Env: env, Stdin: in.PromptWithContext()}, err
}

// base is what the two drivers share.
type base struct{ workers.Defaults }

var optionName = text.Regexp(`^[A-Za-z][A-Za-z0-9_]{0,63}$`)

// CheckOptions accepts any option that can be an environment variable.
func (base) CheckOptions(_ workers.Worker, options map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if !optionName().MatchString(name) {
			return api.Errorf(api.Invalid, "option %.64q: use letters, digits and underscores in its name", name)
		}
		if value := options[name]; len(value) > api.MaxMessage || strings.ContainsRune(value, 0) {
			return api.Errorf(api.Invalid, "option %.64q: its value must be text of at most %d bytes", name, api.MaxMessage)
		}
	}
	return nil
}

func promptFile(in workers.Invocation) string { return filepath.Join(in.InputDir, "prompt") }
func briefFile(in workers.Invocation) string  { return filepath.Join(in.InputDir, "brief") }

// writeInput puts the prompt and the brief in files, since an argument or a variable holds only 128 KiB.
// It returns the variables that name those files and hold the task's options.
func writeInput(in workers.Invocation) (env []string, err error) {
	if err := os.MkdirAll(in.InputDir, 0o700); err != nil {
		return nil, err
	}
	if err := atomicfile.Write(promptFile(in), []byte(in.Prompt), atomicfile.Unsynced); err != nil {
		return nil, err
	}
	brief := os.DevNull
	if in.Context != "" {
		brief = briefFile(in)
		if err := atomicfile.Write(brief, []byte(in.Context), atomicfile.Unsynced); err != nil {
			return nil, err
		}
	}
	env = []string{"OYAKATA_PROMPT_FILE=" + promptFile(in), "OYAKATA_BRIEF_FILE=" + brief}
	if in.Worker.BaseURL != "" {
		env = append(env, "OYAKATA_BASE_URL="+in.Worker.BaseURL)
	}
	for _, name := range slices.Sorted(maps.Keys(in.Delegation.Options)) {
		env = append(env, "OYAKATA_OPTION_"+strings.ToUpper(name)+"="+in.Delegation.Options[name])
	}
	return env, nil
}
