// Package runnable says, without running it, why a command in AGENT.yaml could not be started.
package runnable

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// CheckCommand says why a program with its arguments could not be started in dir.
func CheckCommand(argv []string, dir string, env []string) error {
	switch {
	case len(argv) == 0:
		return nil
	case len(argv) == 3 && argv[0] == "sh" && argv[1] == "-c":
		return CheckScript(argv[2], dir, env)
	}
	return checkProgram(argv[0], dir, env)
}

// firstProgram matches a script that begins with a plain or a quoted word, after any variables.
var firstProgram = text.Regexp(`^\s*((?:\w+=[^\s"'$\x60\\;&|()]*[ \t]+)*)(?:([^\s"'$\x60\\;&|()<>*?\[~#={!]+)|"([^"$\x60\\]+)"|'([^']+)')(?:\s*$|[;&|]|\s+[^\s(])`)

// CheckScript is CheckCommand for the first command of a sh script. It says nothing of later
// ones, which may depend on what the first does, nor of a name that needs a shell to work out.
func CheckScript(script, dir string, env []string) error {
	m := firstProgram().FindStringSubmatch(script)
	if m == nil || strings.Contains(m[1], "PATH=") {
		return nil
	}
	name := m[2] + m[3] + m[4]
	builtIn := exec.Command("/bin/sh", "-c", `command -v -- "$0"`, name)
	builtIn.Env = []string{"PATH=/dev/null"}
	if !strings.Contains(name, "/") && builtIn.Run() == nil {
		return nil
	}
	return checkProgram(name, dir, env)
}

func checkProgram(name, dir string, env []string) error {
	if name == "oyakata" { // whatever oyakata starts has it on its PATH
		return nil
	}
	path := name
	if !strings.Contains(name, "/") {
		if path = onPath(name, dir, env); path == "" {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
				return phrase.Errorf("%s is not on PATH: for the project's file, write ./%[1]s", name)
			}
			return phrase.Errorf("%s is not on PATH: install it, or correct AGENT.yaml", name)
		}
	}
	path = resolve(dir, path)
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return phrase.Errorf("%s does not exist: write it, or correct AGENT.yaml, whose paths start at %s", name, dir)
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return phrase.Errorf("%s is not a file: name a program in AGENT.yaml", name)
	}
	if _, err := exec.LookPath(path); err != nil {
		return phrase.Errorf("%s is not executable: run `chmod +x %[1]s`", name)
	}
	return checkInterpreter(name, path, dir, env)
}

// checkInterpreter reads a script's #! line, since the system reports a fault there as if the
// script itself were missing.
func checkInterpreter(name, path, dir string, env []string) error {
	f, err := os.Open(path)
	if err != nil {
		return nil //nolint:nilerr // a binary may be run without being read
	}
	defer f.Close()
	line, _ := bufio.NewReader(io.LimitReader(f, 256)).ReadString('\n')
	line, isScript := strings.CutPrefix(line, "#!")
	words := strings.Fields(line)
	if !isScript || len(words) == 0 {
		return nil
	}
	if strings.HasSuffix(line, "\r\n") {
		return phrase.Errorf("%s has Windows line ends, so its #! line names no program: save it with LF", name)
	}
	missing := ""
	if _, err := exec.LookPath(resolve(dir, words[0])); err != nil {
		missing = words[0]
	} else if filepath.Base(words[0]) == "env" && len(words) == 2 && !strings.ContainsAny(words[1], "/=") && words[1][0] != '-' && onPath(words[1], dir, env) == "" {
		missing = words[1]
	}
	if missing != "" {
		return phrase.Errorf("%s needs %s, which was not found: install it, or correct the script's #! line", name, missing)
	}
	return nil
}

// onPath returns the program that a name means to a shell in dir, or "" if there is none.
func onPath(name, dir string, env []string) string {
	path, _ := environ.LookPathFrom(dir, env, name)
	return path
}

// resolve returns the file that path means to a process in dir.
func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
