package sandbox

import (
	"path"
	"slices"
	"strings"
)

// CommandSettings are the paths of the folders and files in a project from which git, an agent CLI, an
// editor or a shell runs commands without being asked to.
var CommandSettings = []string{
	".git", ".claude", ".gemini", ".qwen", ".codex", ".agents", ".vscode", ".idea", ".husky", ".githooks",
	".mcp.json", ".envrc", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml",
	".opencode", "opencode.json", "opencode.jsonc",
	".github/copilot", ".github/hooks", ".github/extensions", ".github/mcp.json", ".github/lsp.json",
}

// RunsUnconfined reports whether something outside any sandbox would run or obey a file of the project by
// itself. Besides CommandSettings in any folder, that is any file that one of the operator's own commands
// names, such as a hook's script. The file's path is from the project's folder, which is root.
func RunsUnconfined(file, root string, commands []string) bool {
	liesIn := func(setting string) bool { return strings.Contains("/"+strings.ToLower(file)+"/", "/"+setting+"/") }
	return slices.ContainsFunc(CommandSettings, liesIn) || slices.Contains(NamedPaths(root, commands), file)
}

// NamedPaths returns each word of the commands that could name a file in the project at root, as a path
// from there. Most of them do not exist.
func NamedPaths(root string, commands []string) (paths []string) {
	for _, command := range commands {
		words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()\"'`=", r) })
		for _, word := range append(words, command) {
			word = path.Clean(strings.TrimPrefix(word, root+"/"))
			if !path.IsAbs(word) {
				paths = append(paths, word)
			}
		}
	}
	return paths
}
