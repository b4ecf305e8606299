// Package patch reads a patch in git's format as it is written. It lists the files, and passes on the
// parts that a reader has asked for.
package patch

import (
	"bytes"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// maxHeading bounds a line of a file's heading. Only the start of any other line is looked at.
const maxHeading = 32 << 10

const programMode = "100755"

// linkHeading matches a line of a file's heading that gives the mode of a symbolic link.
var linkHeading = text.Regexp(`^(?:index \S+|(?:new|deleted) file mode) 120000$`)

// lockFiles are written by package managers, and are too long to read.
var lockFiles = strings.Fields(`package-lock.json npm-shrinkwrap.json pnpm-lock.yaml go.sum go.work.sum packages.lock.json
	Package.resolved gradle.lockfile .terraform.lock.hcl bun.lockb`)

func isLockFile(name string) bool {
	return path.Ext(name) == ".lock" || slices.Contains(lockFiles, path.Base(name))
}

// Filter is an io.Writer for a patch. The caller calls Close after the last Write.
type Filter struct {
	// Out gets the files that Paths selects, or all of them if there are no Paths.
	Out io.Writer
	// Paths are files, folders, or patterns for path.Match. A pattern with no slash also matches a file's own name.
	Paths []string
	// File, if set, selects that one file in place of Paths. Bytes of a name that are not UTF-8 match U+FFFD, as JSON has them.
	File string
	// Fold leaves out the content of binary files, and of lock files unless there are Paths.
	Fold bool

	files   []api.FileStat
	file    *api.FileStat // the one being read
	heading []byte        // its lines before its content, until it is known whether it is selected
	inBody  bool
	shown   bool // its content goes to Out
	line    []byte
	midLine bool // the rest of a long line is to come
	err     error
}

func (f *Filter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		isWhole := piece[len(piece)-1] == '\n'
		if f.midLine {
			f.pass(piece)
			f.midLine = !isWhole
			continue
		}
		f.line = append(f.line, piece...)
		if isWhole || len(f.line) > maxHeading {
			f.readLine(f.line)
			f.line, f.midLine = f.line[:0], !isWhole
		}
	}
	return len(p), f.err
}

// Close passes on what is left, and returns the selected files. One that the patch has twice is listed once.
func (f *Filter) Close() ([]api.FileStat, error) {
	if len(f.line) > 0 {
		f.readLine(f.line)
	}
	f.endFile()
	files, index := []api.FileStat{}, map[string]int{}
	for _, file := range f.files {
		i, seen := index[file.Path]
		if !seen {
			index[file.Path], files = len(files), append(files, file)
			continue
		}
		files[i].Added, files[i].Deleted = files[i].Added+file.Added, files[i].Deleted+file.Deleted
		files[i].Binary, files[i].Link = files[i].Binary || file.Binary, files[i].Link || file.Link
		if file.Status == "deleted" {
			files[i].Status = file.Status
		} else if files[i].Status == "deleted" {
			files[i].Status = "modified"
		}
	}
	return files, f.err
}

func (f *Filter) pass(p []byte) {
	if f.shown {
		f.write(p)
	}
}

func (f *Filter) write(p []byte) {
	if f.err == nil {
		_, f.err = f.Out.Write(p)
	}
}

func (f *Filter) readLine(line []byte) {
	names, isStart := bytes.CutPrefix(line, []byte("diff --git "))
	switch {
	case isStart:
		f.endFile()
		f.file, f.heading = &api.FileStat{Path: nameIn(string(names)), Status: "modified"}, slices.Clone(line)
	case f.file == nil, bytes.HasPrefix(line, []byte("Cannot copy ")): // a remark between files
		f.endFile()
		f.shown = f.File == ""
		f.pass(line)
	case f.inBody:
		if !f.file.Binary && line[0] == '+' {
			f.file.Added++
		} else if !f.file.Binary && line[0] == '-' {
			f.file.Deleted++
		}
		f.pass(line)
	default:
		f.readHeading(line)
	}
}

func (f *Filter) readHeading(line []byte) {
	words := strings.TrimSuffix(string(line), "\n")
	f.file.Link = f.file.Link || linkHeading().MatchString(words)
	switch {
	case strings.HasPrefix(words, "@@ "), words == "GIT binary patch":
		f.file.Binary = words[0] != '@'
		f.beginBody()
		f.pass(line)
		return
	case strings.HasPrefix(words, "Binary files "), strings.HasPrefix(words, "Files "):
		f.file.Binary, f.heading = true, append(f.heading, line...)
		f.beginBody()
		return
	case strings.HasPrefix(words, "new mode "):
		f.file.Mode = strings.TrimPrefix(words, "new mode ")
	case words == "new file mode "+programMode:
		f.file.Status, f.file.Mode = "added", programMode
	case strings.HasPrefix(words, "new file mode "):
		f.file.Status = "added"
	case strings.HasPrefix(words, "deleted file mode "):
		f.file.Status = "deleted"
	case strings.HasPrefix(words, "rename from "):
		f.file.Status, f.file.OldPath = "renamed", unquote(strings.TrimPrefix(words, "rename from "))
	case strings.HasPrefix(words, "rename to "):
		f.file.Path = unquote(strings.TrimPrefix(words, "rename to "))
	}
	f.heading = append(f.heading, line...)
}

func (f *Filter) beginBody() {
	f.inBody, f.shown = true, f.selects(f.file.Path) || f.File == "" && f.file.OldPath != "" && f.selects(f.file.OldPath)
	f.pass(f.heading)
	f.heading = nil
	switch {
	case !f.shown:
		f.file.Path = ""
	case f.Fold && f.file.Binary:
		f.shown = false
		f.write([]byte("[a binary file, not shown]\n"))
	case f.Fold && len(f.Paths) == 0 && isLockFile(f.file.Path):
		f.shown = false
		f.write([]byte("[a lock file, not shown: name it in the paths to read it]\n"))
	}
}

func (f *Filter) endFile() {
	if f.file == nil {
		return
	}
	if !f.inBody {
		f.beginBody()
	}
	if f.file.Path != "" {
		f.files = append(f.files, *f.file)
	}
	f.file, f.inBody = nil, false
}

func (f *Filter) selects(name string) bool {
	if f.File != "" {
		return string([]rune(name)) == f.File
	}
	return len(f.Paths) == 0 || slices.ContainsFunc(f.Paths, func(pattern string) bool {
		if own, _ := path.Match(pattern, path.Base(name)); own && strings.ContainsAny(pattern, "*?") {
			return true
		}
		for dir := name; dir != "." && dir != "/"; dir = path.Dir(dir) {
			if matches, _ := path.Match(pattern, dir); matches || dir == pattern { // a bad pattern may be a plain name
				return true
			}
		}
		return pattern == "."
	})
}

// nameIn returns the name in "a/NAME b/NAME". For a rename the two differ, and later lines give them.
func nameIn(names string) string {
	names = strings.TrimSuffix(names, "\n")
	return strings.TrimPrefix(unquote(names[:len(names)/2]), "a/")
}

// unquote reads a name that git may have quoted. It does so byte by byte, since a name need not be UTF-8.
func unquote(name string) string {
	rest, isQuoted := strings.CutPrefix(name, `"`)
	if !isQuoted {
		return name
	}
	var plain []byte
	for rest = strings.TrimSuffix(rest, `"`); rest != ""; {
		c, _, tail, err := strconv.UnquoteChar(rest, '"')
		if rest[0] != '\\' || err != nil {
			c, tail = rune(rest[0]), rest[1:]
		}
		plain, rest = append(plain, byte(c)), tail
	}
	return string(plain)
}

// List returns a line for each of the first files, and then one with the totals.
func List(files []api.FileStat, most int) string {
	var list strings.Builder
	added, deleted := 0, 0
	for i, file := range files {
		added, deleted = added+file.Added, deleted+file.Deleted
		if i >= most {
			continue
		}
		size, name := fmt.Sprintf("+%d -%d", file.Added, file.Deleted), printable(file.Path)
		if file.Binary {
			size = "binary"
		}
		if file.OldPath != "" {
			name = printable(file.OldPath) + " -> " + name
		}
		fmt.Fprintf(&list, "%-8s %s (%s)\n", file.Status, name, size)
	}
	if len(files) > most {
		fmt.Fprintf(&list, "and %d more\n", len(files)-most)
	}
	fmt.Fprintf(&list, "%s changed, +%d -%d\n", phrase.Count(len(files), "file"), added, deleted)
	return list.String()
}

// printable quotes a name that could pass for more than one line.
func printable(name string) string {
	if strings.ContainsFunc(name, func(c rune) bool { return !strconv.IsGraphic(c) }) {
		return strconv.Quote(name)
	}
	return name
}
