package agentcli

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/text"
)

// commandKeys are the settings, of any CLI, whose values are commands or their arguments.
var commandKeys = []string{"command", "args", "notify", "apiKeyHelper", "headersHelper", "awsAuthRefresh", "awsCredentialExport"}

var scriptExtensions = []string{".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".pl", ".php", ".jar"}

// commandWord matches one word of a shell command, with its quotes.
var commandWord = text.Regexp(`(?:"[^"]*"|'[^']*'|[^\s"';|&<>()])+`)

// scripts returns the programs and scripts that the settings' commands name by an absolute path. It leaves
// out any other file: the key in `cat ~/.secrets/key` must stay hidden.
func (s Settings) scripts(env []string) []string {
	var paths []string
	unquote := strings.NewReplacer(`"`, "", `'`, "")
	for _, command := range s.Find(commandKeys...) {
		// An argument is one word, even if it has spaces.
		for _, word := range append(commandWord().FindAllString(command, -1), command) {
			path := ExpandHome(expand(unquote.Replace(word), env), env)
			if filepath.IsAbs(path) && isProgram(path) {
				paths = append(paths, filepath.Clean(path))
			}
		}
	}
	return paths
}

// ExpandHome replaces a leading ~ in a path.
func ExpandHome(path string, env []string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(environ.Get(env, "HOME"), rest)
	}
	return path
}

// isProgram goes by a file's name and first bytes. Its mode would not do, since on some file systems every
// file is executable.
func isProgram(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	if slices.Contains(scriptExtensions, filepath.Ext(path)) {
		return true
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 4)) // what cannot be read is no program
	return bytes.HasPrefix(start, []byte("#!")) || bytes.Equal(start, []byte("\x7fELF"))
}
