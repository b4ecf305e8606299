package hooks

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"oyakata/internal/api"
)

// A digest ends up in an agent's context, so it is small. A move counts as two paths.
const (
	maxDigestPaths = 40
	maxDigestBytes = 3000
)

type fileChangeKind int

const (
	fileCreated fileChangeKind = iota
	fileModified
	fileDeleted
	fileMoved
)

type fileChange struct {
	kind  fileChangeKind
	path  string
	was   string    // where a deleted entry was at the last digest, or where a moved one came from
	stamp fileStamp // of what is at path, or was
}

// treeDiff compares a tree's readings with those of the last digest.
type treeDiff struct {
	tree    *fileTree
	arrived []*fileChange               // created, modified or moved
	left    []*fileChange               // deleted, or moved away
	sources map[fileStamp][]*fileChange // the entries of left that may turn out to have moved
}

// digest describes the changes since forgetChanges, and reports whether there is anything to tell.
func (t *fileTree) digest() (api.FileChanges, bool) {
	d := treeDiff{tree: t, sources: map[fileStamp][]*fileChange{}}
	for rel := range t.before {
		d.compare(rel, rel)
	}
	// Folders go first, since looking into them adds to both arrived and left.
	for i := 0; i < len(d.arrived); i++ {
		if change := d.arrived[i]; change.stamp.mode.IsDir() {
			d.enterFolder(change)
		}
	}
	for _, change := range d.arrived {
		if !change.stamp.mode.IsDir() {
			d.matchMove(change)
		}
	}
	left := slices.DeleteFunc(d.left, func(c *fileChange) bool { return c.kind == fileMoved })
	changes := boundedDigest(append(d.arrived, left...))
	changes.Partial = t.lostEvents || len(t.incomplete) > 0
	return changes, len(d.arrived)+len(left) > 0 || t.lostEvents
}

// compare records how the folder to differs from what the folder from held at the last digest. The two
// paths are the same unless the folder has moved. An entry that a change of ignore
// rules has hidden or revealed was neither deleted nor created.
func (d *treeDiff) compare(from, to string) {
	t := d.tree
	old, now := t.previous(from), t.folders[to]
	if old == nil || now == nil {
		return
	}
	for _, entry := range old.entries {
		if kept, ok := now.find(entry.name); ok && kept.mode.IsDir() == entry.mode.IsDir() {
			continue
		}
		change := &fileChange{fileDeleted, path.Join(to, entry.name), path.Join(from, entry.name), entry.fileStamp}
		if now.rules.ignores(t.abs(change.path), entry.mode.IsDir()) {
			continue
		}
		d.left = append(d.left, change)
		if !entry.mode.IsDir() || t.renamed[change.was] {
			d.sources[change.stamp] = append(d.sources[change.stamp], change)
		}
	}
	for _, entry := range now.entries {
		was, rel := path.Join(from, entry.name), path.Join(to, entry.name)
		switch prior, ok := old.find(entry.name); {
		case !ok || prior.mode.IsDir() != entry.mode.IsDir():
			if !old.rules.ignores(t.abs(was), entry.mode.IsDir()) {
				d.arrive(fileCreated, rel, entry)
			}
		case entry.mode.IsDir():
			if from != to {
				d.compare(was, rel)
			}
		case prior.fileStamp != entry.fileStamp || t.written[was]:
			d.arrive(fileModified, rel, entry)
		}
	}
}

func (d *treeDiff) arrive(kind fileChangeKind, rel string, entry folderEntry) {
	d.arrived = append(d.arrived, &fileChange{kind: kind, path: rel, stamp: entry.fileStamp})
}

// enterFolder records the changes inside a folder that has appeared. If it was moved, those are its
// differences from the original. Otherwise every entry is new.
func (d *treeDiff) enterFolder(change *fileChange) {
	if source := d.matchMove(change); source != nil {
		d.compare(source.was, change.path)
	} else if reading := d.tree.folders[change.path]; reading != nil {
		for _, entry := range reading.entries {
			d.arrive(fileCreated, path.Join(change.path, entry.name), entry)
		}
	}
}

// matchMove turns an arrival into a move if an entry with the same stamp has left another place. It
// returns that departure, or nil.
func (d *treeDiff) matchMove(change *fileChange) *fileChange {
	sources := d.sources[change.stamp]
	if len(sources) == 0 {
		return nil
	}
	source := sources[0]
	d.sources[change.stamp] = sources[1:]
	source.kind, change.kind = fileMoved, fileMoved
	change.was = source.was
	return source
}

// boundedDigest lists the changes nearest the root, which say most about the rest, and counts the others.
func boundedDigest(changes []*fileChange) api.FileChanges {
	slices.SortFunc(changes, func(a, b *fileChange) int {
		return cmp.Or(cmp.Compare(pathDepth(a.path), pathDepth(b.path)), strings.Compare(a.path, b.path))
	})
	var digest api.FileChanges
	paths, bytes := 0, 0
	for _, change := range changes {
		name, from := change.path, change.was
		if change.stamp.mode.IsDir() {
			name, from = name+"/", from+"/"
		}
		count, size := 1, len(name)
		if change.kind == fileMoved {
			count, size = 2, size+len(from)
		}
		if paths+count > maxDigestPaths || bytes+size > maxDigestBytes {
			digest.More++
			continue
		}
		paths += count
		bytes += size
		switch change.kind {
		case fileCreated:
			digest.Created = append(digest.Created, name)
		case fileModified:
			digest.Modified = append(digest.Modified, name)
		case fileDeleted:
			digest.Deleted = append(digest.Deleted, name)
		case fileMoved:
			digest.Moved = append(digest.Moved, api.FileMove{From: from, To: name})
		}
	}
	return digest
}
