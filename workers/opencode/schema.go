package opencode

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"oyakata/internal/text"
)

// originals holds, by path, the settings files into which OpenCode will insert a $schema line as it reads them. That
// would change the user's files, and would count among a task's changes.
type originals map[string][]byte

func rememberSettings(env []string, workDir string) originals {
	found := originals{}
	for _, file := range slices.Concat(userFiles(env), settingsFilesIn(projectFolders(workDir)...)) {
		if data := readFile(file); len(data) > 0 && !bytes.Contains(data, []byte(`"$schema"`)) {
			found[file] = data
		}
	}
	return found
}

var openingBrace = text.Regexp(`^\s*\{`)

// restore undoes that insertion in each file that has had no other change.
func (o originals) restore() {
	for file, data := range o {
		inserted := openingBrace().ReplaceAllLiteral(data, []byte("{\n  \"$schema\": \"https://opencode.ai/config.json\","))
		if !bytes.Equal(inserted, data) && bytes.Equal(readFile(file), inserted) {
			_ = os.WriteFile(file, data, 0o600) // in place, as OpenCode wrote it, which keeps its links and its mode
		}
	}
}

// TerminalCommand is the hidden oyakata command that calls RunInTerminal.
const TerminalCommand = "__opencode"

// RunInTerminal runs OpenCode's own interface, restores the settings that it has changed, and returns its exit code.
func RunInTerminal(argv []string, stdin, stdout, stderr *os.File) (code int, err error) {
	workDir, err := os.Getwd()
	if err != nil {
		return 0, err
	}
	defer rememberSettings(os.Environ(), workDir).restore()
	// These reach OpenCode too, and this process must outlast it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
	err = cmd.Run()
	if exited, ok := errors.AsType[*exec.ExitError](err); ok {
		return max(exited.ExitCode(), 1), nil
	}
	return 0, err
}
