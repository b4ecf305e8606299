package agentcli

import (
	"path/filepath"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/runnable"
	"oyakata/internal/text"
)

// commandKeys are the settings, of any CLI, whose values are commands or their arguments.
var commandKeys = []string{"command", "bash", "args", "notify", "apiKeyHelper", "headersHelper", "awsAuthRefresh", "awsCredentialExport"}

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
			path := environ.ExpandHome(env, expand(unquote.Replace(word), env))
			if filepath.IsAbs(path) && runnable.IsProgram(path) {
				paths = append(paths, filepath.Clean(path))
			}
		}
	}
	return paths
}
