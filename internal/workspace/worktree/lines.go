package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"oyakata/internal/workspace/gitcmd"
)

// texts is the content of a contested file's versions. A missing one is empty.
type texts struct {
	committed, given, worker string
	mergeable                bool // none is binary or a link
}

func (r *repo) readTexts(ctx context.Context, c contested) (texts, error) {
	t := texts{mergeable: true}
	for content, v := range map[*string]version{&t.committed: c.committed, &t.given: c.given, &t.worker: c.worker} {
		data, err := r.blob(ctx, v)
		if err != nil {
			return texts{}, err
		}
		*content = data
		t.mergeable = t.mergeable && v.mode != modeLink && !strings.Contains(data, "\x00")
	}
	return t, nil
}

func (r *repo) blob(ctx context.Context, v version) (string, error) {
	if !v.exists() {
		return "", nil
	}
	var content strings.Builder
	err := r.Stream(ctx, &content, "cat-file", "blob", v.id)
	return content.String(), err
}

// mergeText merges two texts, with the conflict markers that Refresh would leave.
func (wt *worktree) mergeText(ctx context.Context, worker, base, operator string, options ...string) (string, error) {
	dir, remove, err := wt.project.tempDir()
	if err != nil {
		return "", err
	}
	defer remove()
	args := append([]string{"merge-file", "--stdout", "--no-diff3", "-L", wt.ref(refWork), "-L", "base", "-L", wt.chainRef}, options...)
	for i, content := range []string{worker, base, operator} {
		file := filepath.Join(dir, strconv.Itoa(i))
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			return "", err
		}
		args = append(args, file)
	}
	var merged strings.Builder
	err = wt.Stream(ctx, &merged, args...)
	if conflicts := gitcmd.ExitCode(err); conflicts > 0 && conflicts < 128 {
		err = nil
	}
	return merged.String(), err
}

// ownLines returns the lines of text that other lacks. Lines with no letter or digit are left out,
// because any two texts may share those.
func ownLines(text, other string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if strings.ContainsFunc(line, isWordPart) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return without(lines, other)
}

// without returns those of lines that text lacks, whatever their indentation.
func without(lines []string, text string) []string {
	has := map[string]bool{}
	for line := range strings.Lines(text) {
		has[strings.TrimSpace(line)] = true
	}
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return has[line] })
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

// keepsMostWords reports whether more than half of the words in old are also in next.
func keepsMostWords(old, next []string) bool {
	words := func(lines []string) []string {
		return strings.FieldsFunc(strings.Join(lines, " "), func(c rune) bool { return !isWordPart(c) })
	}
	all := words(old)
	missing := without(all, strings.Join(words(next), "\n"))
	return 2*len(missing) < len(all)
}

func isWordPart(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }

// hasAll reports whether the worker's text has all the uncommitted lines, and there are some.
func hasAll(t texts) bool {
	own := ownLines(t.given, t.committed)
	return t.mergeable && len(own) > 0 && len(without(own, t.worker)) == 0
}
