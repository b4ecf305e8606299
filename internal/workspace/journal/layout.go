package journal

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"oyakata/internal/workspace/listing"
	"oyakata/internal/workspace/store"
)

// layout works out what a set of changes means for the folders on the disk.
type layout struct {
	top     string
	changes []store.Change
	deleted map[string]bool // files
	needed  map[string]bool // folders that will hold a written file
	emptied map[string]bool // folders that may be left empty
	blocked []string        // what the snapshot does not have, and a step would destroy
}

func newLayout(top string, changes []store.Change) *layout {
	l := &layout{top: top, changes: changes, deleted: map[string]bool{}, needed: map[string]bool{}, emptied: map[string]bool{}}
	for _, c := range changes {
		folders := l.needed
		if !c.New.Exists() {
			l.deleted[c.Path] = true
			folders = l.emptied
		}
		for _, dir := range listing.Parents(c.Path) {
			folders[dir] = true
		}
	}
	return l
}

// check lists in blocked whatever is in the way of the changes.
func (l *layout) check() error {
	for dir := range l.needed {
		e, err := statEntry(l.top, dir)
		if err != nil {
			return err
		}
		if e.Kind != kindNone && e.Kind != kindDir && !l.deleted[dir] {
			l.blocked = append(l.blocked, dir)
		}
	}
	for _, c := range l.changes {
		if c.Old.Exists() {
			continue
		}
		if err := l.checkFree(c.Path); err != nil {
			return err
		}
	}
	return nil
}

// checkFree checks that once the deletions are made, only empty folders are at name.
func (l *layout) checkFree(name string) error {
	if e, err := statEntry(l.top, name); err != nil || e.Kind == kindNone {
		return err
	}
	return filepath.WalkDir(filepath.Join(l.top, name), func(full string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		rel, err := filepath.Rel(l.top, full)
		switch {
		case entry.IsDir():
			l.emptied[rel] = true
		case !l.deleted[rel]:
			l.blocked = append(l.blocked, rel)
			return fs.SkipAll
		}
		return err
	})
}

// folderSteps removes emptied folders, innermost first, then makes the missing
// ones. The project's own folder stays.
func (l *layout) folderSteps(project string) ([]step, error) {
	var steps []step
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(l.emptied))) {
		e, err := statEntry(l.top, dir)
		if err != nil {
			return nil, err
		}
		if e.Kind == kindDir && !l.needed[dir] && !listing.Within(project, dir) {
			steps = append(steps, step{Path: dir, Old: e})
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(l.needed)) {
		e, err := statEntry(l.top, dir)
		if err != nil {
			return nil, err
		}
		if e.Kind != kindDir {
			steps = append(steps, step{Path: dir, New: entry{Kind: kindDir}})
		}
	}
	return steps, nil
}
