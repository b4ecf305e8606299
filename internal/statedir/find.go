package statedir

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/realpath"
)

// Finder finds the state folders of this user's projects. It reads their records once, so it suits
// one command.
type Finder struct {
	fixed    Dir    // OYAKATA_STATE_DIR
	base     string // holds the default folders
	projects func() map[Dir]project
}

// NewFinder returns a Finder for this process's environment. It creates nothing.
func NewFinder() (*Finder, error) {
	f := &Finder{}
	f.projects = sync.OnceValue(f.readProjects)
	if dir := os.Getenv("OYAKATA_STATE_DIR"); dir != "" {
		abs, err := filepath.Abs(dir)
		f.fixed = Dir(realpath.Of(abs))
		return f, err
	}
	if f.base = DefaultParent(os.Environ()); f.base == "" {
		return nil, phrase.Errorf("there is nowhere to keep state: set HOME or OYAKATA_STATE_DIR")
	}
	return f, nil
}

// DefaultParent returns the folder that holds the state of every project of the user with this environment,
// unless OYAKATA_STATE_DIR names another. It is empty if there is none.
func DefaultParent(env []string) string {
	base := environ.Get(env, "XDG_STATE_HOME")
	if !filepath.IsAbs(base) {
		base = filepath.Join(environ.Get(env, "HOME"), ".local", "state")
	}
	if !filepath.IsAbs(base) {
		return ""
	}
	return realpath.Of(filepath.Join(base, "oyakata"))
}

// Projects returns, for each state folder under the DefaultParent of env, its project's folder. That may be gone.
func Projects(env []string) map[Dir]string {
	roots := map[Dir]string{}
	finder := Finder{base: DefaultParent(env)}
	for dir, p := range finder.readProjects() {
		roots[dir] = p.Root
	}
	return roots
}

// Root returns the folder of the project that d last served, or "" if there is none.
func (d Dir) Root() string { return d.readProject().Root }

// For returns the state folder of the project at root, which need not exist yet.
func (f *Finder) For(root string) Dir {
	if f.fixed != "" {
		return f.fixed
	}
	here := identify(root)
	usual := f.folderFor(root, root)
	if recorded := usual.readProject(); recorded.Root == root && recorded.sameFolder(here) { // the usual case, with no search
		return usual
	}
	if dir, found := f.Existing(root); found {
		return dir
	}
	if _, taken := f.projects()[usual]; taken { // by a project that has moved away from this path
		return f.folderFor(root, fmt.Sprint(root, here.Inode, here.Born))
	}
	return usual
}

// Existing returns the state folder that the project at root has used, if there is one.
//
// A project is known first by its folder, wherever that has been moved, so a copy is another
// project. Failing that it is known by its path, so one that is cloned again or restored from a
// backup keeps its tasks, unless git shows that it is another project.
func (f *Finder) Existing(root string) (Dir, bool) {
	here := identify(root)
	for _, matches := range []func(project) bool{
		func(p project) bool { return p.sameFolder(here) && (p.Root == root || !p.sameFolder(identify(p.Root))) },
		func(p project) bool { return p.Root == root && !p.renamed() && p.Lineage.admits(root) },
		func(p project) bool { return p.movedAcrossDisks(here) },
	} {
		var found Dir
		for dir, p := range f.projects() {
			if matches(p) && (found == "" || dir < found) { // every process must choose alike
				found = dir
			}
		}
		if found != "" {
			return found, true
		}
	}
	return "", false
}

// Admits reports whether the folder at root may be d's project, and is not another that has taken its path.
func (d Dir) Admits(root string) bool {
	p := d.readProject()
	return p.Root != root || p.sameFolder(identify(root)) || p.Lineage.admits(root)
}

// folderFor returns a state folder that is named after root, and told from others by a hash of seed.
func (f *Finder) folderFor(root, seed string) Dir {
	sum := sha256.Sum256([]byte(seed))
	return Dir(realpath.Of(filepath.Join(f.base, fmt.Sprintf("%s-%x", Label(root), sum[:6]))))
}

func (f *Finder) readProjects() map[Dir]project {
	dirs := []Dir{f.fixed}
	if f.fixed == "" {
		dirs = nil
		entries, _ := os.ReadDir(f.base) // it does not exist until a project has run
		for _, entry := range entries {
			dirs = append(dirs, Dir(realpath.Of(filepath.Join(f.base, entry.Name()))))
		}
	}
	projects := map[Dir]project{}
	for _, dir := range dirs {
		if p := dir.readProject(); p.Root != "" {
			projects[dir] = p
		}
	}
	return projects
}
