package copies

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/workspace/gitcmd"
	"oyakata/internal/workspace/listing"
)

// An Apart copy is not at the project's path. This file keeps what names that path from leading a run
// back to the operator's files.

// included returns the patterns of the ignored files that an Apart copy gets.
func (op *operation) included() (patterns *listing.Patterns) {
	for _, dir := range []string{"", op.prefix} {
		data, _ := os.ReadFile(filepath.Join(op.top, dir, ".worktreeinclude")) // most projects have none
		patterns = patterns.With(dir, string(data))
	}
	return patterns
}

// redirect replaces the top's path with the copy's, wherever it stands whole or begins a longer one. The
// state folder's path stays, although it may lie under the top.
func (t *openTask) redirect(text string) string {
	either := regexp.MustCompile(`(?m)(` + regexp.QuoteMeta(t.state) + `|` + regexp.QuoteMeta(t.top) + `)([/:;"'\s]|$)`)
	return either.ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, t.state) && len(match) <= len(t.state)+1 {
			return match
		}
		return t.folder() + match[len(t.top):]
	})
}

// namesItsPlace reports whether a file is of a sort in which installers write the project's path: the
// scripts of a virtual environment, and the records of an editable install.
func namesItsPlace(name string) bool {
	base, folder := path.Base(name), path.Base(path.Dir(name))
	return folder == "bin" || folder == ".bin" || base == "pyvenv.cfg" || strings.HasPrefix(base, "__editable__") ||
		path.Ext(base) == ".pth" || path.Ext(base) == ".egg-link"
}

// copyRedirected is copyIgnored, with links and installers' records led to the copy.
func (t *openTask) copyRedirected(w *writer, from *os.Root, name string, e listing.Entry) error {
	const largestScript = 1 << 20
	var content []byte
	switch {
	case e.Kind == listing.Link:
		target, _ := from.Readlink(name) // copyIgnored deals with a failure, here and below
		content = []byte(target)
	case e.Kind == listing.File && e.Size <= largestScript && namesItsPlace(name):
		content, _ = from.ReadFile(name)
	}
	if !bytes.Contains(content, []byte(t.top)) || bytes.Contains(content, []byte{0}) {
		return copyIgnored(w, from, name, e)
	}
	return w.file(name, e, strings.NewReader(t.redirect(string(content))))
}

// redirectEnv returns an environment in which no variable names the operator's files.
func (t *openTask) redirectEnv(env []string) []string {
	vars := gitcmd.WithoutRepository(env)
	for i, pair := range vars {
		if name, _, _ := strings.Cut(pair, "="); name != "HOME" && strings.Contains(pair, t.top) {
			vars[i] = t.redirect(pair)
		}
	}
	// An editable install in an environment outside the project would import the operator's package.
	project := filepath.Join(t.folder(), t.prefix)
	if !exists(filepath.Join(project, "pyproject.toml")) && !exists(filepath.Join(project, "setup.py")) {
		return vars
	}
	packages := filepath.Join(project, "src")
	if !exists(packages) {
		packages = project
	}
	return environ.Set(vars, strings.TrimSuffix("PYTHONPATH="+packages+":"+environ.Get(vars, "PYTHONPATH"), ":"))
}
