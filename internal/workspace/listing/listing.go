// Package listing records what is in a folder without reading any file, and tells what has changed
// between two such records. Paths have slashes, and are relative to the folder.
package listing

import (
	"encoding/binary"
	"encoding/gob"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"oyakata/internal/atomicfile"
)

// Kind is what is at a path.
type Kind uint8

// The kinds. The last two occur only in the upper layer of an overlay.
const (
	None Kind = iota
	File
	Link
	Folder
	// Whiteout says that what the layers below have at the path was deleted.
	Whiteout
	// Opaque is a folder that has replaced what the layers below have at the path.
	Opaque
)

// IsLeaf reports whether k is something that git can store.
func (k Kind) IsLeaf() bool { return k == File || k == Link }

// Entry is enough of a file's status to tell that it has changed. A folder has only Kind and Perm.
type Entry struct {
	Kind     Kind
	Perm     fs.FileMode
	Size     int64
	Modified int64 // in nanoseconds
	Changed  int64 // likewise; left out for an ignored file, because linking to it changes this
	Inode    int64
}

// Entries holds, for each folder, its entries in a packed form. Most folders are the same from one
// listing to the next, and those are compared without being unpacked.
type Entries map[string]string

// Listing is a folder at one moment.
type Listing struct {
	// Files has what git would track. Every folder that is not ignored has a key, and the top's is "".
	Files   Entries
	Ignored Entries
	// Linked has the time of the last change to each ignored folder whose files all have other hard links.
	Linked  map[string]int64
	Repos   []string // the folders that have a .git, sorted, other than ignored ones
	Large   []string // the ignored folders that were too large to list
	Skipped []string // what Options.Skip left out
	// Label is for the owner of a saved listing, to say what it describes.
	Label string
}

// Change is one path's difference between two listings.
type Change struct {
	Path     string
	Old, New Entry
}

// Same reports whether two listings have the same entries.
func (l *Listing) Same(other *Listing) bool {
	return maps.Equal(l.Files, other.Files) && maps.Equal(l.Ignored, other.Ignored) && maps.Equal(l.Linked, other.Linked)
}

// Diff returns what differs, sorted by path. So a folder comes before what is in it.
func Diff(old, now Entries) (changes []Change) {
	for dir, packed := range now {
		if old[dir] != packed {
			changes = append(changes, diffFolder(dir, old[dir], packed)...)
		}
	}
	for dir, packed := range old {
		if _, remains := now[dir]; !remains {
			changes = append(changes, diffFolder(dir, packed, "")...)
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}

func diffFolder(dir, old, now string) (changes []Change) {
	before := maps.Collect(unpack(old))
	for name, entry := range unpack(now) {
		if before[name] != entry {
			changes = append(changes, Change{path.Join(dir, name), before[name], entry})
		}
		delete(before, name)
	}
	for name, entry := range before {
		changes = append(changes, Change{Path: path.Join(dir, name), Old: entry})
	}
	return changes
}

// Unknown returns entries for files whose status is not known. Each differs from any that is read.
func Unknown(paths []string) Entries {
	packed := map[string][]byte{}
	for _, name := range paths {
		dir, base := path.Split(name)
		dir = strings.TrimSuffix(dir, "/")
		packed[dir] = pack(packed[dir], base, Entry{Kind: File, Size: -1})
	}
	entries := Entries{}
	for dir, data := range packed {
		entries[dir] = string(data)
	}
	return entries
}

// IgnoredRoot returns the outermost ignored folder above an ignored path, with a final slash, or else
// the path itself.
func (l *Listing) IgnoredRoot(name string) string {
	for _, dir := range Parents(name) {
		if _, listed := l.Files[dir]; !listed {
			return dir + "/"
		}
	}
	return name
}

// HasIgnored reports whether anything under a folder is ignored.
func (l *Listing) HasIgnored(folder string) bool {
	for dir := range l.Ignored {
		if Within(dir, folder) {
			return true
		}
	}
	return false
}

// Within reports whether name is folder or lies in it. Every relative path lies in the folder "".
func Within(name, folder string) bool {
	return folder == "" || name == folder || strings.HasPrefix(name, folder+"/")
}

// Parents lists the folders that lead to a relative path, outermost first.
func Parents(name string) (dirs []string) {
	for i := range len(name) {
		if name[i] == '/' {
			dirs = append(dirs, name[:i])
		}
	}
	return dirs
}

const packedNumbers = 6

func pack(packed []byte, name string, e Entry) []byte {
	packed = append(append(packed, name...), 0)
	for _, n := range [packedNumbers]int64{int64(e.Kind), int64(e.Perm), e.Size, e.Modified, e.Changed, e.Inode} {
		packed = binary.AppendVarint(packed, n)
	}
	return packed
}

func unpack(packed string) iter.Seq2[string, Entry] {
	return func(yield func(string, Entry) bool) {
		for rest := []byte(packed); len(rest) > 0; {
			start := len(packed) - len(rest)
			end := slices.Index(rest, 0)
			rest = rest[end+1:]
			var n [packedNumbers]int64
			for i := range n {
				value, size := binary.Varint(rest)
				n[i], rest = value, rest[size:]
			}
			if !yield(packed[start:start+end], Entry{Kind(n[0]), fs.FileMode(n[1]), n[2], n[3], n[4], n[5]}) {
				return
			}
		}
	}
}

// Save writes the listing to a file.
func (l *Listing) Save(file string, durability atomicfile.Durability) error {
	return atomicfile.Fill(file, durability, func(w io.Writer) error { return gob.NewEncoder(w).Encode(l) })
}

// Load reads a saved listing. One that is missing or damaged is returned empty, with found false.
func Load(file string) (l *Listing, found bool) {
	f, err := os.Open(file)
	if err != nil {
		return &Listing{}, false
	}
	defer f.Close()
	if gob.NewDecoder(f).Decode(&l) != nil {
		return &Listing{}, false
	}
	return l, true
}
