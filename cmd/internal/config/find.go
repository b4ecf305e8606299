package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/gitrepo"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/yamlfile"
)

// FileName is the name that the file should have.
const FileName = "AGENT.yaml"

// MarkdownName is read when there is no FileName.
const MarkdownName = "AGENT.md"

// nearName matches the two names, and the variants that people and editors save the file under.
var nearName = text.Regexp(`(?i)^(agents?\.ya?ml(\.txt|\.ya?ml)?|agent\.md)$`)

// strayName matches the other names under which Strays looks for settings.
var strayName = text.Regexp(`(?i)\.ya?ml$|^\.?(agent|oyakata)`)

// Find returns the project that dir is in, and its configuration file. Both are absolute, and
// root has its symbolic links resolved.
//
// The file is the first of these in dir or the nearest parent: AGENT.yaml, an AGENT.md with
// front matter, or a near miss such as AGENT.yml. A folder for which hadFile is true ends the
// search as a file would, with path "": removing the file must not dissolve a project, and its
// policy with it. Otherwise path is "" and root is the top of the enclosing git work tree, or else
// dir. Find fails only when dir is no folder.
func Find(dir string, hadFile func(folder string) bool) (root, path string, err error) {
	if dir, err = resolve(dir); err != nil {
		return "", "", phrase.Errorf("find the project: %w", err)
	}
	for at := dir; ; at = filepath.Dir(at) {
		if path := fileIn(at); path != "" || hadFile(at) {
			return at, path, nil
		}
		if at == filepath.Dir(at) {
			break
		}
	}
	if repo, found := gitrepo.Around(dir); found {
		return repo.Top, "", nil
	}
	return dir, "", nil
}

func resolve(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return "", err
	}
	if !info.IsDir() {
		return "", phrase.Errorf("%s is not a folder", dir)
	}
	return filepath.EvalSymlinks(dir)
}

// exists is true for a broken link too, so that Load reports it.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// fileIn returns the configuration file in dir, or "".
func fileIn(dir string) string {
	if path := filepath.Join(dir, FileName); exists(path) {
		return path
	}
	if path := filepath.Join(dir, MarkdownName); hasFrontMatter(peek(path)) {
		return path
	}
	if misses := nearMisses(dir); len(misses) > 0 {
		return misses[0]
	}
	return ""
}

// nearMisses lists the files in dir that were meant as AGENT.yaml. Other tools have an agent.yaml
// of their own, so a name that is not in capitals must also hold one of our keys.
func nearMisses(dir string) []string {
	entries, _ := os.ReadDir(dir) // a parent that cannot be listed is no mistake of the project's
	var paths []string
	for _, e := range entries {
		name := e.Name()
		if name == FileName || name == MarkdownName || e.IsDir() || !nearName().MatchString(name) {
			continue
		}
		path := filepath.Join(dir, name)
		content := peek(path)
		if isMarkdown(name) && !hasFrontMatter(content) {
			continue
		}
		if strings.HasPrefix(name, "AGENT.") || hasKey(content, func(key string) bool { return topKeyLike(key) != "" }) {
			paths = append(paths, path)
		}
	}
	return paths
}

// isOwnKey reports whether key is a top-level key that no other tool's file would have.
func isOwnKey(key string) bool {
	return slices.Contains([]string{"master_agent", "available_workers", "project_goal", "security_policy"}, key)
}

// Strays lists the files in dir that hold settings of ours, under a name that Find does not take.
func Strays(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed shows none
	for _, e := range entries {
		if strayName().MatchString(e.Name()) && hasKey(peek(filepath.Join(dir, e.Name())), isOwnKey) {
			names = append(names, e.Name())
		}
	}
	return names
}

// refuseNearMisses refuses a near miss beside the file in use, whose settings would have no effect.
func refuseNearMisses(path string) error {
	name := filepath.Base(path)
	if !nearName().MatchString(name) {
		return nil
	}
	used, _ := os.Stat(path) // SameFile is false for a file that has gone
	for _, other := range nearMisses(filepath.Dir(path)) {
		if info, err := os.Stat(other); err == nil && !os.SameFile(used, info) {
			return yamlfile.Errorf(filepath.Base(other), 0,
				"this file is not read, because %s is beside it: move its settings there and remove it", name)
		}
	}
	return nil
}

// peek returns as much of a file's text as can be had, to tell whether it holds settings. A file in
// the wrong encoding must be found too, so that Load refuses it and its policy is not passed over.
func peek(path string) string {
	raw, err := yamlfile.Read(path, 16*maxFileSize)
	if err != nil {
		return ""
	}
	if content, err := yamlfile.Decode(convertFormerEncoding(raw)); err == nil {
		return content
	}
	return strings.TrimPrefix(string(raw), "\ufeff")
}

func isMarkdown(path string) bool { return strings.EqualFold(filepath.Ext(path), ".md") }

// hasKey reports whether match is true for the key of any unindented line.
func hasKey(content string, match func(key string) bool) bool {
	for line := range strings.Lines(content) {
		if match(yamlfile.LineKey(line)) {
			return true
		}
	}
	return false
}

// hasFrontMatter reports whether Markdown opens with "---", or with a setting whose "---" was left out.
func hasFrontMatter(markdown string) bool {
	key, _ := leadingSetting(markdown)
	return key != "" || yamlfile.OpensWithRule(markdown)
}
