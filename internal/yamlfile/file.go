// Package yamlfile reads YAML that people write by hand, and tells them exactly what is wrong
// with it.
//
// Parse gives a File, whose Nodes are read as the types that the caller expects. A read never
// fails: it records any mistake and returns the default, so that one pass finds all of them.
// The values mean nothing unless File.Err then returns nil.
package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// aliasAllowance is how much reading a file may cause beyond its own size. It stops aliases and
// merge keys that multiply or contain each other.
const aliasAllowance = 200_000

// File is one parsed file and the mistakes found in it so far.
type File struct {
	name     string
	lines    [][]rune // as parsed, after repair
	root     *yaml.Node
	problems []Problem
	seen     map[string]bool // each problem's line and message
	budget   int             // what is left of aliasAllowance and the file's size; see spend
}

// Read returns the bytes of a regular file of at most limit bytes. Its error is an *Error.
func Read(path string, limit int) ([]byte, error) {
	raw, err := readRegular(path, limit)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, Errorf(filepath.Base(path), 0, "cannot read %s: %v", path, err)
	}
	return raw, nil
}

func readRegular(path string, limit int) ([]byte, error) {
	// Opening a named pipe would block, so look first.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, phrase.Errorf("it is not a regular file")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	raw, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if len(raw) > limit {
		return nil, phrase.Errorf("it is larger than %s: shorten it", FormatSize(int64(limit)))
	}
	return raw, err
}

// Parse reads raw, which Decode must accept, as one YAML document. Messages call the
// file name. If it cannot be parsed, Root is absent and Err says why.
func Parse(name string, raw []byte) *File {
	f, lines := open(name, raw)
	f.parse(lines)
	return f
}

// open returns a File that is not yet parsed, and the decoded lines.
func open(name string, raw []byte) (*File, []string) {
	f := &File{name: name, seen: map[string]bool{}, budget: len(raw) + aliasAllowance}
	content, err := Decode(raw)
	if bad, ok := errors.AsType[*text.DecodeError](err); ok {
		f.Errorf(bad.Line, "%s: %s", bad.Cause, encodingAdvice)
	}
	return f, strings.Split(content, "\n")
}

// Root is the document's top node. It is absent when the file is empty or has only comments.
func (f *File) Root() Node {
	if f.root == nil {
		return Node{file: f, line: 1}
	}
	return f.node(f.root, "", f.root.Line)
}

// Errorf records a mistake.
func (f *File) Errorf(line int, english string, args ...any) {
	// Once the budget is spent every node reads as absent, and what follows from that is noise.
	if f.budget >= 0 {
		f.add(Problem{line, phrase.Sprintf(english, args...)})
	}
}

func (f *File) add(p Problem) {
	if key := fmt.Sprint(p); !f.seen[key] {
		f.seen[key] = true
		f.problems = append(f.problems, p)
	}
}

// Err returns the mistakes recorded so far as an *Error, or nil.
func (f *File) Err() error {
	if len(f.problems) == 0 {
		return nil
	}
	problems := slices.Clone(f.problems)
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	if more := len(problems) - maxProblems; more > 0 {
		problems = append(problems[:maxProblems], Problem{Message: phrase.Sprintf("and %d more", more)})
	}
	return &Error{File: f.name, Problems: problems}
}

// spend charges one reading of n to the budget, and reports whether the budget covers it.
func (f *File) spend(n *yaml.Node, line int) bool {
	if f.budget < 0 {
		return false
	}
	f.budget -= 1 + len(n.Value)/16
	if f.budget < 0 {
		f.add(Problem{line, phrase.Sprintf("the aliases expand to too much: write the values out")})
	}
	return f.budget >= 0
}
