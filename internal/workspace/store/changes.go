package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"oyakata/internal/phrase"
)

// The modes of the entries in a tree.
const (
	ModeFile       = "100644"
	ModeExecutable = "100755"
	ModeLink       = "120000"
	ModeFolder     = "040000"
	modeSubmodule  = "160000"
)

// Item is what a tree has at a path. The zero value is nothing.
type Item struct{ Mode, ID string }

// Exists reports whether there is anything at the path.
func (i Item) Exists() bool { return i.Mode != "" }

// itemOf reads an entry as git prints it. A pointer to a submodule counts as nothing, since the store
// has a submodule's files instead.
func itemOf(mode, id string) Item {
	if mode == "000000" || mode == modeSubmodule {
		return Item{}
	}
	return Item{mode, id}
}

// Change is one path's difference between two trees.
type Change struct {
	Path     string
	Old, New Item
	// Renamed is the other half of a rename: the addition for a deletion, and the deletion for an addition.
	Renamed *Change
}

// Changes returns the differences between two trees. Options are those of git diff-tree. A rename, if
// they ask for those, is given as a deletion and an addition.
func (s Store) Changes(ctx context.Context, from, to string, options ...string) (all []Change, err error) {
	if from == to {
		return nil, nil
	}
	records, err := s.List(ctx, slices.Concat([]string{"diff-tree", "-r", "-z", "--raw"}, options, []string{from, to, "--"})...)
	for err == nil && len(records) > 0 {
		f := strings.Fields(strings.TrimPrefix(records[0], ":")) // "OLD-MODE NEW-MODE OLD-ID NEW-ID STATUS"
		if len(f) != 5 || len(records) < 2 || f[4][0] == 'R' && len(records) < 3 {
			return nil, phrase.Errorf("git diff-tree printed %q", records[0])
		}
		c := Change{Path: records[1], Old: itemOf(f[0], f[2]), New: itemOf(f[1], f[3])}
		records = records[2:]
		if f[4][0] == 'R' {
			deletion, addition := &Change{Path: c.Path, Old: c.Old}, &Change{Path: records[0], New: c.New}
			deletion.Renamed, addition.Renamed = addition, deletion
			all = append(all, *deletion, *addition)
			records = records[1:]
		} else if c.Old != c.New {
			all = append(all, c)
		}
	}
	return all, err
}

// CountLines returns how many lines the change between two trees adds and deletes.
func (s Store) CountLines(ctx context.Context, from, to string) (added, deleted int, err error) {
	out, err := s.Output(ctx, "diff-tree", "-r", "--numstat", "--find-renames", "-l1000", from, to, "--")
	for line := range strings.Lines(out) {
		var more, fewer int
		_, _ = fmt.Sscanf(line, "%d\t%d", &more, &fewer) // a binary file has dashes
		added, deleted = added+more, deleted+fewer
	}
	return added, deleted, err
}

// Files returns every file of a tree, as the change that adds it.
func (s Store) Files(ctx context.Context, tree string) (all []Change, err error) {
	records, err := s.List(ctx, "ls-tree", "-r", "-z", tree)
	for _, record := range records {
		head, path, _ := strings.Cut(record, "\t")
		f := strings.Fields(head) // "MODE TYPE ID"
		if item := itemOf(f[0], f[2]); item.Exists() {
			all = append(all, Change{Path: path, New: item})
		}
	}
	return all, err
}

// Paths returns the path of each change, sorted.
func Paths(changes []Change) (paths []string) {
	for _, c := range changes {
		paths = append(paths, c.Path)
	}
	slices.Sort(paths)
	return paths
}
