package copies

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

// mergeTexts merges the changes from base to theirs into ours. Options are those of git merge-file.
func (op *operation) mergeTexts(ctx context.Context, ours, base, theirs string, options ...string) (string, error) {
	dir, err := op.newTemporaryDir()
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	args := append([]string{"merge-file", "--stdout"}, options...)
	for i, content := range []string{ours, base, theirs} {
		args = append(args, filepath.Join(dir, strconv.Itoa(i)))
		if err := os.WriteFile(args[len(args)-1], []byte(content), 0o600); err != nil {
			return "", err
		}
	}
	var merged strings.Builder
	err = op.store.Stream(ctx, &merged, args...)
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
