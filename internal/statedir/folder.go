package statedir

import "os"

// Folder is a project's folder, held open so that it can be found again after a move.
type Folder struct {
	root string
	file *os.File    // nil if there was no folder to open
	info os.FileInfo // of file
}

// OpenFolder opens the folder at root. If that is missing, Locate reports when it has come back.
func OpenFolder(root string) *Folder {
	file, err := os.Open(root)
	if err != nil {
		return &Folder{root: root}
	}
	info, _ := file.Stat() // without it, the folder counts as missing
	return &Folder{root, file, info}
}

// Close releases the folder.
func (f *Folder) Close() { _ = f.file.Close() }

// Locate returns where the project is now. changed says that its folder has been moved or replaced since
// OpenFolder. A project that has been deleted counts as unchanged until another folder takes its path,
// or until a command records in state that it is on another disk. While nothing has changed, Locate
// costs one stat.
func (f *Folder) Locate(state Dir) (root string, changed bool) {
	atRoot, rootErr := os.Stat(f.root)
	if rootErr == nil && os.SameFile(atRoot, f.info) {
		return f.root, false
	}
	path := pathOf(f.file)
	if info, err := os.Stat(path); err == nil && os.SameFile(info, f.info) {
		return path, true
	}
	if owner := state.Owner(f.root); owner != f.root {
		return owner, true
	}
	return f.root, rootErr == nil && canOpen(f.root)
}

func canOpen(path string) bool {
	file, err := os.Open(path)
	return err == nil && file.Close() == nil
}
