package acp

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"oyakata/internal/sandbox"
)

// allows reports whether the job's access covers a call, so that the operator need not be asked.
func (j Job) allows(c *call) bool {
	every := func(holds func(path string) bool) bool {
		return !slices.ContainsFunc(c.paths, func(path string) bool { return !holds(path) })
	}
	switch {
	case !MustAsk(j.Permission), c.isHubTool(), c.kind == sdk.ToolKindThink:
		return true
	case c.kind == sdk.ToolKindRead, c.kind == sdk.ToolKindSearch:
		return every(j.mayRead)
	case c.kind == sdk.ToolKindFetch:
		return j.Permission.UsesNetwork()
	case c.edits():
		return j.Permission.Edit() && len(c.paths) > 0 && every(j.mayEdit)
	}
	return j.mayRun(c.command()) && every(j.mayRead)
}

func (j Job) mayRead(path string) bool {
	_, inWorkspace := j.locate(path, j.WorkDir)
	_, inOutput := j.locate(path, j.Output)
	return inWorkspace || inOutput
}

func (j Job) mayEdit(path string) bool {
	if _, inOutput := j.locate(path, j.Output); inOutput {
		return true
	}
	found, inWorkspace := j.locate(path, j.WorkDir)
	// A setting may be a link to a file of any name, so both names count.
	named := strings.TrimPrefix(filepath.Clean(path), j.WorkDir+"/")
	return inWorkspace && !sandbox.RunsUnconfined(found, j.WorkDir, j.UnconfinedCommands) && !sandbox.RunsUnconfined(named, j.WorkDir, j.UnconfinedCommands)
}

// locate follows the links in a path, and reports whether it leads into a folder, and where from there.
func (j Job) locate(path, folder string) (relative string, inside bool) {
	// Agents differ in whether they expand a tilde, and in whether they follow a link before a "..".
	if folder == "" || strings.HasPrefix(path, "~") || slices.Contains(strings.Split(path, "/"), "..") {
		return "", false
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(j.WorkDir, path)
	}
	found, pathErr := realPath(filepath.Clean(path))
	top, folderErr := realPath(folder)
	relative, err := filepath.Rel(top, found)
	return relative, errors.Join(pathErr, folderErr, err) == nil && filepath.IsLocal(relative)
}

// realPath is filepath.EvalSymlinks for a path whose end need not exist. It fails for a link that leads nowhere.
func realPath(path string) (string, error) {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return filepath.EvalSymlinks(path)
	}
	parent, err := realPath(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

// mayRun reports whether each command of a line begins with an allowed one. A line that substitutes, redirects or
// escapes anything is left to the operator. Quotes are not understood, which can only find too many commands.
func (j Job) mayRun(line string) bool {
	commands := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(";&|\n\r", r) })
	for _, command := range commands {
		begins := func(allowed string) bool { return strings.HasPrefix(strings.Trim(command, " \t")+" ", allowed+" ") }
		if !slices.ContainsFunc(j.Permission.Commands(), begins) {
			return false
		}
	}
	return len(commands) > 0 && !strings.ContainsAny(line, "`$<>(){}\\")
}
