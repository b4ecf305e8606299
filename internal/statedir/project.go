package statedir

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"oyakata/internal/atomicfile"
)

// project identifies a project's folder by what a rename keeps and a copy does not. Nothing is
// written in the project itself.
type project struct {
	Root   string `json:"-"`
	Device uint64 `json:"device"`
	Inode  uint64 `json:"inode"`
	// Born is when the folder was created, in nanoseconds, or 0 if the file system does not say. It
	// tells the folder from a later one that has been given its inode.
	Born int64 `json:"born"`
	// OldFiles are a few files that seldom change. A move keeps their times, even to another disk.
	OldFiles []oldFile `json:"old_files"`
	// Lineage tells a new clone at the same path from another project there.
	Lineage lineage `json:"lineage,omitzero"`
}

type oldFile struct {
	Name     string `json:"name"`
	Modified int64  `json:"modified"` // in nanoseconds
}

// storedProject is project.json. The path is kept as bytes, since it need not be UTF-8.
type storedProject struct {
	project
	Path []byte `json:"path"`
}

// identify returns the folder at root, without its OldFiles. Inode is 0 if there is none.
func identify(root string) project {
	var stat syscall.Stat_t
	if syscall.Stat(root, &stat) != nil {
		return project{Root: root}
	}
	return project{Root: root, Device: uint64(stat.Dev), Inode: stat.Ino, Born: birthTime(root)} //nolint:unconvert // Dev is narrower on macOS
}

// sameFolder reports whether other is p's folder, at whatever path.
func (p project) sameFolder(other project) bool {
	if p.Inode == 0 || p.Inode != other.Inode || p.Born != other.Born {
		return false
	}
	// A device's number can change at a reboot, so it counts only where there is no birth time.
	return p.Born != 0 || p.Device == other.Device && (p.Root == other.Root || p.hasOldFile(other.Root))
}

// renamed reports whether p's folder now has another name in the same parent.
func (p project) renamed() bool {
	parent := filepath.Dir(p.Root)
	entries, _ := os.ReadDir(parent) // one that cannot be listed shows no such folder
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		path := filepath.Join(parent, entry.Name())
		return entry.IsDir() && path != p.Root && p.sameFolder(identify(path))
	})
}

// movedAcrossDisks reports whether p has been copied to other, on another disk, and then removed.
// Its parent must still be there: a disk that is only unplugged has not lost the project.
func (p project) movedAcrossDisks(other project) bool {
	return p.Device != other.Device && p.hasOldFile(other.Root) &&
		identify(p.Root).Inode == 0 && identify(filepath.Dir(p.Root)).Device == p.Device && !p.renamed()
}

func (p project) hasOldFile(root string) bool {
	return slices.ContainsFunc(p.OldFiles, func(file oldFile) bool {
		info, err := os.Lstat(filepath.Join(root, file.Name))
		return err == nil && info.ModTime().UnixNano() == file.Modified
	})
}

// oldestFiles lists the oldest files at the top of root and of its .git. It leaves out times in whole
// seconds, because unrelated folders that were unpacked from one archive share those.
func oldestFiles(root string) (files []oldFile) {
	const most = 8
	for _, folder := range []string{".", ".git"} {
		entries, _ := os.ReadDir(filepath.Join(root, folder))
		for _, entry := range entries {
			info, err := entry.Info()
			if err == nil && info.Mode().IsRegular() && info.ModTime().Nanosecond() != 0 {
				files = append(files, oldFile{filepath.Join(folder, entry.Name()), info.ModTime().UnixNano()})
			}
		}
	}
	slices.SortStableFunc(files, func(a, b oldFile) int { return cmp.Compare(a.Modified, b.Modified) })
	return files[:min(len(files), most)]
}

// readProject returns the project that d last served. Root is empty if there is none. Without a
// project.json, only the path is known, from hub.json.
func (d Dir) readProject() project {
	var stored storedProject
	data, err := os.ReadFile(d.projectFile())
	if err != nil || json.Unmarshal(data, &stored) != nil {
		return project{Root: d.ReadHubInfo().Project}
	}
	stored.Root = string(stored.Path)
	return stored.project
}

// RecordProject makes d the state of the folder at root. It changes nothing if there is no such
// folder, so that a project which is away can still be recognised.
func (d Dir) RecordProject(root string) error {
	p := identify(root)
	if p.Inode == 0 {
		return nil
	}
	p.OldFiles = oldestFiles(root)
	if recorded := d.readProject(); recorded.sameFolder(p) && recorded.Lineage.Commit != "" {
		p.Lineage = recorded.Lineage
	} else {
		p.Lineage = lineageOf(root)
	}
	data, err := json.Marshal(storedProject{p, []byte(root)})
	if err != nil {
		return err
	}
	if old, _ := os.ReadFile(d.projectFile()); bytes.Equal(old, data) {
		return nil
	}
	return atomicfile.Write(d.projectFile(), data, atomicfile.Synced)
}

// Owner returns the path of the project whose tasks and policy d holds, for a command that was run in
// root. That is the project that d last served. If there is none, or it has left its recorded path, Owner
// returns root. The result differs from root only if OYAKATA_STATE_DIR gives two projects one folder,
// or if root itself has gone.
func (d Dir) Owner(root string) string {
	recorded := d.readProject()
	there := identify(recorded.Root)
	if recorded.Root == root || there.Inode == 0 || recorded.sameFolder(identify(root)) && !recorded.sameFolder(there) {
		return root
	}
	if here := identify(root); here.Device == there.Device && here.Inode == there.Inode { // the same folder, through another mount
		return root
	}
	return recorded.Root
}

// HasMoved reports whether d last served its project at another path than root.
func (d Dir) HasMoved(root string) bool {
	recorded := d.readProject().Root
	return recorded != "" && recorded != root && d.Owner(root) == root
}
