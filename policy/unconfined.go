package policy

import (
	"path"
	"slices"
	"strings"
)

// obeyedFolders and obeyedFiles are the settings, in any folder of a project, from which an agent CLI, an
// editor, a shell or git runs commands without being asked to.
var (
	obeyedFolders = []string{".claude", ".gemini", ".qwen", ".codex", ".agents", ".vscode", ".idea", ".husky", ".githooks"}
	obeyedFiles   = []string{".mcp.json", ".envrc", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml"}
)

// RunsUnconfined reports whether something outside any sandbox would run or obey a file of the project by
// itself. Besides those settings, that is any file that one of the operator's own commands names, such as
// a hook's script. The file's path is from the project's folder, which is root.
func RunsUnconfined(file, root string, commands []string) bool {
	parts := strings.Split(strings.ToLower(file), "/")
	if slices.Contains(obeyedFiles, parts[len(parts)-1]) || slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(obeyedFolders, part) }) {
		return true
	}
	return slices.ContainsFunc(commands, func(command string) bool {
		words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()\"'`=", r) })
		return slices.ContainsFunc(append(words, command), func(word string) bool {
			return path.Clean(word) == file || word == path.Join(root, file)
		})
	})
}
