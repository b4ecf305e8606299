package tools

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const shellTimeout = 5 * time.Minute

type shell struct {
	Options
	description string
	timeout     time.Duration
}

// newShell returns nil if no command may run.
func newShell(o Options) (s *shell, caveat phrase.Fixed) {
	s = &shell{Options: o, timeout: shellTimeout, description: "Run a shell command in the workspace, such as the tests, mv, cp or rm."}
	const remedy = "`oyakata doctor` says how to get one"
	switch {
	case o.Access == "full":
		return s, ""
	case o.hasSandbox():
		s.description += o.shellLimits()
		return s, ""
	case o.Offline:
		return nil, "There is no shell, because a local-only task needs a sandbox for that, and access below `full`; " + remedy + "."
	case len(o.AllowCommands) == 0:
		return nil, "There is no shell, because below `full` access that needs a sandbox; " + remedy + "."
	}
	s.description = "Run one of these commands: " + strings.Join(o.AllowCommands, ", ")
	return s, "The shell runs only the allowed commands, because others need `full` access or a sandbox; " + remedy + "."
}

// hasSandbox reports whether a sandbox holds the shell's commands to the access.
func (o Options) hasSandbox() bool { return o.Sandboxed || o.Confine != nil }

// shellLimits tells the model what the sandbox does to its commands.
func (o Options) shellLimits() (limits string) {
	switch {
	case o.Network:
	case len(o.Hosts) > 0:
		limits = " The network is only " + strings.Join(o.Hosts, ", ") + "."
	default:
		limits = " No network."
	}
	switch {
	case o.Access != "edit":
		limits += " No change to a file is kept."
	case o.Output != "":
		limits += " For commands the workspace is read-only: write under $" + outputVariable + ", where the files that you wrote or edited are too."
	}
	return limits
}

func (s *shell) run(ctx context.Context, args Args) (string, error) {
	line := strings.TrimSpace(args.String("command"))
	if line == "" {
		return "", errors.New("command is empty")
	}
	cmd, err := s.command(line)
	if err != nil {
		return "", err
	}
	timed, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	out := &headAndTail{size: (s.Limit - noteRoom - 60) / 2, encoding: s.Encoding}
	err = runTree(timed, cmd, out)
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err == nil:
		return out.String() + successMark + s.hint(line, out.String()), nil
	case timed.Err() != nil:
		return "", fmt.Errorf("%s[stopped after %s; run only commands that end by themselves]", out, text.Span(s.timeout))
	case exited:
		return fmt.Sprintf("%s[%v]", out, exit) + s.hint(line, out.String()), nil
	}
	return "", err
}

func (s *shell) command(line string) (*exec.Cmd, error) {
	program, err := environ.LookPath(s.Env, "bash") // models write bash
	if err != nil {
		program = "/bin/sh"
	}
	if resolved, err := filepath.EvalSymlinks(program); err == nil && filepath.Base(resolved) == "bash" {
		program = resolved // the link may lie in a folder that the sandbox hides
	}
	argv := []string{program, "-c", line}
	if s.Confine != nil {
		return s.Confine(argv)
	}
	if s.Access != "full" && !s.Sandboxed {
		if argv, err = s.allowed(line); err != nil {
			return nil, err
		}
	}
	return &exec.Cmd{Path: argv[0], Args: argv, Dir: s.Root, Env: s.Env}, nil
}

// allowed returns the arguments of a command that AllowCommands lists. It runs without a shell.
func (s *shell) allowed(line string) ([]string, error) {
	argv, plain := splitCommand(line)
	if !plain || !slices.ContainsFunc(s.AllowCommands, func(entry string) bool {
		lead, ok := splitCommand(entry)
		return ok && len(lead) > 0 && len(lead) <= len(argv) && slices.Equal(lead, argv[:len(lead)])
	}) {
		return nil, fmt.Errorf("%w: only these commands run, one at a time, with no pipes, redirection, variables or wildcards: %s",
			ErrDenied, strings.Join(s.AllowCommands, ", "))
	}
	var err error
	if !strings.Contains(argv[0], "/") {
		argv[0], err = environ.LookPath(s.Env, argv[0])
	}
	return argv, err
}

// splitCommand splits a command into words. plain is false if it has shell syntax other than quotes.
func splitCommand(line string) (argv []string, plain bool) {
	var word []rune
	var quote rune
	for _, r := range line + " " {
		switch {
		case r == quote && r != 0:
			quote = 0
		case quote != 0:
			word = append(word, r)
		case strings.ContainsRune(";&|<>$`\\(){}*?\n\r", r):
			return nil, false
		case r == '"' || r == '\'':
			quote = r
			word = append([]rune{}, word...) // not nil, so that "" is a word
		case !unicode.IsSpace(r):
			word = append(word, r)
		case word != nil:
			argv = append(argv, string(word))
			word = nil
		}
	}
	return argv, quote == 0
}

// headAndTail keeps the first and the last size bytes written to it.
type headAndTail struct {
	size, total int
	head, tail  []byte
	encoding    text.Encoding // of output that is not Unicode, as from cat
}

func (h *headAndTail) Write(p []byte) (int, error) {
	h.total += len(p)
	n := min(len(p), h.size-len(h.head))
	h.head = append(h.head, p[:n]...)
	h.tail = append(h.tail, p[n:]...)
	if extra := len(h.tail) - h.size; extra > 0 {
		h.tail = h.tail[:copy(h.tail, h.tail[extra:])]
	}
	return len(p), nil
}

// String returns the output as plain text, which is empty or ends with a newline.
func (h *headAndTail) String() string {
	var s string
	if cut := h.total - len(h.head) - len(h.tail); cut > 0 {
		s = fmt.Sprintf("%s\n[%s cut; to see it, send the output to a file and read that]\n%s",
			text.Head(text.Plain(string(h.head)), h.size), text.Size(int64(cut)), text.Tail(text.Plain(string(h.tail)), h.size))
	} else {
		raw := slices.Concat(h.head, h.tail)
		s = string(raw)
		if decoded, err := text.Decode(raw, h.encoding); err == nil {
			s = decoded
		}
		s = text.Clip(text.Plain(s), 2*h.size)
	}
	if s = strings.TrimRight(s, "\n"); s != "" {
		s += "\n"
	}
	return s
}

// successMark follows the output of a command that has succeeded.
const successMark = "[exit status 0]"

// CommandFailed reports whether a tool's result is that of a command that did not succeed. To the model, that
// is an ordinary result and no error.
func CommandFailed(tool, result string) bool {
	return tool == "shell" && !strings.Contains(result, successMark)
}
