package agentcli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const (
	// versionTimeout allows for Gemini CLI, which takes seconds to load.
	versionTimeout = time.Minute
	// farAhead is how many minor releases may pass before a CLI is no longer like the tested one.
	farAhead = 20
)

// Examine finds out, without the network, whether the CLI installed as program could work in a
// session. It returns the CLI's version and what may go wrong, or why it cannot work.
func Examine(ctx context.Context, cli CLI, program string, s Session) (version string, caveats []phrase.Phrase, err error) {
	info, env := cli.Info(), s.Env
	upgrade := phrase.Sprintf("upgrade it with `%s@latest`", info.Install)
	var oldNode phrase.Phrase
	if runsOnNode(program) {
		node, err := environ.LookPath(env, "node")
		if err != nil {
			return "", nil, phrase.Errorf("%s cannot start, since node is not on PATH: install Node.js %d or newer", info.Title, info.Node)
		}
		if have, _ := askVersion(ctx, node, env); have != "" && versionNumbers(have)[0] < info.Node {
			oldNode = phrase.Sprintf("%s is version %s: install Node.js %d or newer", node, have, info.Node)
		}
	}
	// The CLIs write in their home even to print a version.
	scratch, err := os.MkdirTemp("", "oyakata-doctor-")
	if err != nil {
		return "", nil, phrase.Errorf("%w: set TMPDIR to a writable folder", err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if version, err = askVersion(ctx, program, environ.Set(env, cli.Variables(env).Home+"="+scratch)); err != nil {
		return "", nil, phrase.Errorf("%s cannot start (%w); %s", info.Title, err, phrase.Or(oldNode, phrase.Sprintf("install it again with `%s`", info.Install)))
	}
	if !oldNode.IsZero() {
		caveats = append(caveats, oldNode)
	}
	switch have, tested := versionNumbers(version), versionNumbers(info.Tested); {
	case version == "":
		caveats = append(caveats, phrase.Sprintf("`%s --version` names no version: check that it is %s", program, info.Title))
	case slices.Compare(have[:], tested[:]) < 0:
		caveats = append(caveats, phrase.Sprintf("it is older than the tested %s, and may lack a flag that oyakata passes: %s", info.Tested, upgrade))
	case have[0] > tested[0] || have[1] >= tested[1]+farAhead:
		caveats = append(caveats, phrase.Sprintf("it is far newer than the tested %s: if it fails, upgrade oyakata, or run `%s@%[1]s`", info.Tested, info.Install))
	}
	switch err := CheckLogin(cli, s); {
	case errors.Is(err, ErrNoLogin):
		caveats = append(caveats, phrase.Of(err))
	case err != nil:
		return version, caveats, err
	}
	return version, caveats, nil
}

func runsOnNode(program string) bool {
	f, err := os.Open(program)
	if err != nil {
		return false
	}
	defer f.Close()
	line, _ := bufio.NewReader(io.LimitReader(f, 256)).ReadString('\n')
	return strings.HasPrefix(line, "#!") && slices.Contains(strings.Fields(line), "node")
}

var versionNumber = text.Regexp(`\d+\.\d+\.\d+`)

// askVersion returns "" for a program that runs but prints no version.
func askVersion(ctx context.Context, program string, env []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, program, "--version")
	cmd.Env, cmd.Stderr, cmd.WaitDelay = env, &complaint, time.Second
	// A launcher's child must end with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	out, err := cmd.Output()
	if err != nil {
		return "", phrase.Errorf("`%s --version`: %s", program, cmp.Or(crashMessage(complaint.String()), cmp.Or(ctx.Err(), err).Error()))
	}
	return string(versionNumber().Find(out)), nil
}

var errorLine = text.Regexp(`(?m)^\w*Error\b.*`)

// crashMessage picks the message out of Node's report of a crash, which begins with source code.
func crashMessage(stderr string) string {
	return text.Line(cmp.Or(errorLine().FindString(stderr), stderr), 200)
}

func versionNumbers(version string) (parts [3]int) {
	for i, part := range strings.SplitN(version, ".", len(parts)) {
		parts[i], _ = strconv.Atoi(part) // what is no number counts as 0
	}
	return parts
}
