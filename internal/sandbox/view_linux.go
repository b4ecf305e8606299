package sandbox

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
)

// layerKind is what a layer puts at its path. Of two at one path, the greater wins.
type layerKind int

const (
	machine layerKind = iota // no layer: the machine's own files
	private
	link
	shown
	writable
	maskedFolder
	maskedSocket
	maskedFile
)

// layer is one rule of a view. It decides what is at and below a path, until a deeper layer does.
type layer struct {
	kind layerKind
	at   string // the path inside
	from string // the path outside, if the layer shows one; a link's target
}

func (l layer) masks() bool { return l.kind >= maskedFolder }

// opaque reports whether the machine's own files are out of sight below the layer.
func (l layer) opaque() bool { return l.masks() || l.kind == private }

// standsIn reports whether the layer shows a writable folder in place of another. Such a folder is the
// task's own, and may hold anything that an earlier run has left.
func (l layer) standsIn() bool { return l.kind == writable && l.from != l.at }

// showsMachine reports whether what is below the layer is what the machine has there.
func (l layer) showsMachine() bool { return l.kind == machine || l.kind != link && l.from == l.at }

func outerFirst(a, b layer) int { return len(a.at) - len(b.at) }

// view is the file system of a Profile, with links resolved and missing paths left out.
type view struct {
	profile Profile
	layers  []layer
	pinned  []string // the real paths of Hide and Pin
	dir     string   // the working folder
	home    string   // the real path of Home
	// overlays holds each Bind that has Layers, by the real path of its From.
	overlays map[string]Bind
	// places holds where each folder that stands in for another is, by the At that it was given.
	places map[string]string
}

func newView(p Profile) (*view, error) {
	v := &view{profile: p, pinned: slices.Clone(p.Pin), overlays: map[string]Bind{}, places: map[string]string{}}
	var secrets []string
	var err error
	switch p.Base {
	case ReadOnly:
		v.addReadOnlyBase()
	case System:
		secrets, err = v.addSystemBase()
	}
	if err == nil && p.Home != "" {
		err = v.addHome(p.Home, environ.Get(p.hostEnv(), "HOME"))
	}
	if err != nil {
		return nil, err
	}
	for _, path := range p.Private {
		at, err := resolve(path)
		if err != nil {
			return nil, phrase.Errorf("cannot make %s private in the sandbox: %w", path, err)
		}
		v.add(private, at, "")
	}
	binds := slices.Clone(p.Show)
	slices.SortStableFunc(binds, func(a, b Bind) int { return len(cmp.Or(a.At, a.From)) - len(cmp.Or(b.At, b.From)) })
	for _, b := range binds {
		if err := v.show(b); err != nil {
			return nil, err
		}
	}
	if err := v.hide(append(secrets, p.Hide...)); err != nil {
		return nil, err
	}
	if err := v.setWorkingFolder(p.Dir); err != nil {
		return nil, err
	}
	if p.Base == System || p.Base == ReadOnly {
		v.hideSockets()
	}
	return v, nil
}

// add lays a layer over the view, unless it has that layer already.
func (v *view) add(kind layerKind, at, from string) {
	if l := (layer{kind, at, from}); !slices.Contains(v.layers, l) {
		v.layers = append(v.layers, l)
	}
}

// top returns the layer that decides what is at path.
func (v *view) top(path string) (top layer) {
	if v.profile.Base == Empty || v.profile.Base == System {
		top.kind = private
	}
	for _, l := range v.layers {
		if Within(path, l.at) && cmp.Or(len(l.at)-len(top.at), int(l.kind-top.kind)) > 0 {
			top = l
		}
	}
	return top
}

// addReadOnlyBase makes the temporary folders private, but for what programs need from /run.
func (v *view) addReadOnlyBase() {
	for _, path := range []string{"/tmp", "/var/tmp", "/run", "/var/run", "/dev/shm"} {
		if at, err := realPath(path); err == nil {
			v.add(private, at, "")
		}
	}
	v.showUnresolved("/run/current-system") // NixOS's programs
	if settings, found := linkIntoRun("/etc/resolv.conf"); found && v.profile.Network {
		v.showUnresolved(settings)
	}
}

// linkIntoRun returns the first place under /run that a link leads to.
func linkIntoRun(path string) (string, bool) {
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		path = absolute(filepath.Dir(path), target)
		if dir, err := realPath(filepath.Dir(path)); err == nil && Within(dir, "/run") {
			return filepath.Join(dir, filepath.Base(path)), true
		}
	}
	return "", false
}

// showUnresolved shows what path leads to, if anything, at path itself. It is for a path in a private
// folder, where the links on its way would be missing.
func (v *view) showUnresolved(path string) {
	if from, err := realPath(path); err == nil {
		v.add(shown, path, from)
	}
}

func (v *view) show(b Bind) error {
	if b.From == "" {
		return nil
	}
	name, err := filepath.Abs(b.From)
	if err != nil {
		return err
	}
	from, links, err := Trace(name)
	if (missing(err) || errors.Is(err, fs.ErrPermission)) && !b.Writable {
		return nil
	}
	at := from
	place, inStandIn := v.inStandIn(name)
	if err == nil && b.At != "" {
		at, err = v.place(b.At)
	} else if inStandIn {
		at = place
	} else {
		v.addLinks(links)
	}
	if err != nil {
		return phrase.Errorf("cannot show %s in the sandbox: %w", b.From, err)
	}
	l := layer{kind: shown, at: at, from: from}
	if b.Writable || len(b.Layers) > 0 {
		l.kind = writable
	}
	if len(b.Layers) > 0 {
		v.overlays[from] = b
	}
	if l.standsIn() && b.At != "" {
		v.places[filepath.Clean(b.At)] = at
	}
	v.add(l.kind, at, from)
	return nil
}

// place returns where something goes that is to be found at path.
func (v *view) place(path string) (string, error) {
	path = filepath.Clean(path)
	if at, ok := v.inStandIn(path); ok {
		return at, nil
	}
	if v.profile.Base != System {
		return resolve(path)
	}
	folder, links, err := Trace(filepath.Dir(path))
	if err != nil && !missing(err) {
		return "", err
	}
	v.addLinks(links)
	return filepath.Join(folder, filepath.Base(path)), nil
}

// inStandIn returns where path is, if it lies in a folder that stands in for another. The machine's
// links do not count there.
func (v *view) inStandIn(path string) (at string, found bool) {
	var innermost string
	for name, place := range v.places {
		if Within(path, name) && len(name) > len(innermost) {
			innermost, at = name, filepath.Join(place, path[len(name):])
		}
	}
	return at, innermost != ""
}

// sources returns the folders outside whose files a layer shows, the topmost first.
func (v *view) sources(l layer) []string {
	if l.from == "" || l.kind == link {
		return nil
	}
	return append([]string{l.from}, v.overlays[l.from].Layers...)
}

// lookUp describes what the layer top has at path.
func (v *view) lookUp(top layer, path string) (fs.FileInfo, error) {
	if top.from == "" {
		return os.Lstat(path)
	}
	for _, source := range v.sources(top) {
		info, err := os.Lstat(filepath.Join(source, path[len(top.at):]))
		if err == nil && info.Mode()&fs.ModeCharDevice != 0 && top.standsIn() {
			break // an overlay's mark for a file that was removed
		}
		if !missing(err) {
			return info, err
		}
	}
	return nil, &fs.PathError{Op: "lstat", Path: path, Err: fs.ErrNotExist}
}

// hide masks each path, and its other name under any folder that is shown elsewhere.
func (v *view) hide(paths []string) error {
	var names []string
	for _, path := range paths {
		at, err := realPath(path)
		if path == "" || missing(err) {
			continue
		}
		if err != nil {
			return phrase.Errorf("cannot hide %s: %w", path, err)
		}
		v.pinned = append(v.pinned, at)
		names = append(names, at)
		for _, l := range v.layers {
			for _, source := range v.sources(l) {
				if source != l.at && source != at && Within(at, source) {
					names = append(names, filepath.Join(l.at, at[len(source):]))
				}
			}
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return len(a) - len(b) })
	for _, at := range names {
		top := v.top(at)
		outOfSight := v.profile.Base == System && (top.kind == private || top.from == v.home)
		if top.masks() || outOfSight { // a mask in a mask would give its name away
			continue
		}
		info, err := v.lookUp(top, at)
		switch {
		case missing(err): // another folder is shown in its place
		case err != nil:
			return phrase.Errorf("cannot hide %s: %w", at, err)
		case info.IsDir():
			v.add(maskedFolder, at, "")
		default:
			v.add(maskedFile, at, "")
		}
	}
	return nil
}

// setWorkingFolder checks that dir exists in the view, and shows it if a private folder covers it.
func (v *view) setWorkingFolder(dir string) (err error) {
	if v.dir, err = resolve(dir); err != nil {
		return phrase.Errorf("find the working folder: %w", err)
	}
	top := v.top(v.dir)
	if top.masks() {
		return phrase.Errorf("the working folder lies in %s, which is hidden from this agent: use another", top.at)
	}
	if top.at == v.dir || v.dir == "/" {
		return nil
	}
	if _, err := v.lookUp(top, v.dir); err != nil {
		return phrase.Errorf("find the working folder: %w", err)
	}
	if top.kind == private {
		v.add(shown, v.dir, v.dir)
	}
	return nil
}

// hideSockets masks the sockets and FIFOs that are in sight, which take data even on a read-only mount. One that Show names, or that is in a
// writable folder, is meant to be used.
func (v *view) hideSockets() {
	var searched []string
	if v.profile.Base == ReadOnly {
		searched = []string{v.dir, environ.Get(v.profile.hostEnv(), "HOME")}
	}
	for _, path := range findSockets(searched...) {
		top := v.top(path)
		if top.kind == machine || top.kind == shown && top.from == top.at && top.at != path {
			v.add(maskedSocket, path, "")
		}
	}
}
