package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"oyakata/internal/environ"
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

func outerFirst(a, b layer) int { return len(a.at) - len(b.at) }

// view is the file system of a Profile, with links resolved and missing paths left out.
type view struct {
	profile Profile
	layers  []layer
	hidden  []string // the real paths of Hide
	dir     string   // the working folder
}

func newView(p Profile) (*view, error) {
	v := &view{profile: p}
	if p.Base == ReadOnly {
		v.addReadOnlyBase()
	}
	for _, path := range p.Private {
		at, err := resolve(path)
		if err != nil {
			return nil, fmt.Errorf("cannot make %s private in the sandbox: %w", path, err)
		}
		v.add(private, at, "")
	}
	for _, b := range p.Show {
		if err := v.show(b); err != nil {
			return nil, err
		}
	}
	if err := v.hide(p.Hide); err != nil {
		return nil, err
	}
	if err := v.setWorkingFolder(p.Dir); err != nil {
		return nil, err
	}
	if p.Base == ReadOnly && !p.Sockets {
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
	if v.profile.Base == Empty {
		top.kind = private
	}
	for _, l := range v.layers {
		if within(path, l.at) && cmp.Or(len(l.at)-len(top.at), int(l.kind-top.kind)) > 0 {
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
		if dir, err := realPath(filepath.Dir(path)); err == nil && within(dir, "/run") {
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
	from, err := realPath(b.From)
	if errors.Is(err, fs.ErrNotExist) && !b.Writable || b.From == "" {
		return nil
	}
	at := from
	if err == nil && b.At != "" {
		at, err = resolve(b.At)
	}
	if err != nil {
		return fmt.Errorf("cannot show %s in the sandbox: %w", b.From, err)
	}
	kind := shown
	if b.Writable {
		kind = writable
	}
	v.add(kind, at, from)
	return nil
}

// hide masks each path, and its other name under any folder that is shown elsewhere.
func (v *view) hide(paths []string) error {
	var masks []layer
	for _, path := range paths {
		at, err := realPath(path)
		if path == "" || missing(err) {
			continue
		}
		var info fs.FileInfo
		if err == nil {
			info, err = os.Stat(at)
		}
		if err != nil {
			return fmt.Errorf("cannot hide %s: %w", path, err)
		}
		kind := maskedFile
		if info.IsDir() {
			kind = maskedFolder
		}
		v.hidden = append(v.hidden, at)
		masks = append(masks, layer{kind: kind, at: at})
		for _, l := range v.layers {
			if l.from != "" && l.from != l.at && l.from != at && within(at, l.from) {
				masks = append(masks, layer{kind: kind, at: filepath.Join(l.at, at[len(l.from):])})
			}
		}
	}
	slices.SortStableFunc(masks, outerFirst)
	for _, m := range masks {
		top := v.top(m.at)
		if top.from != "" {
			if _, err := os.Lstat(filepath.Join(top.from, m.at[len(top.at):])); missing(err) {
				continue // another folder is shown in its place
			}
		}
		if !top.masks() { // a mask in a mask would give its name away
			v.layers = append(v.layers, m)
		}
	}
	return nil
}

// setWorkingFolder checks that dir exists in the view, and shows it if a private folder covers it.
func (v *view) setWorkingFolder(dir string) (err error) {
	if v.dir, err = resolve(dir); err != nil {
		return fmt.Errorf("find the working folder: %w", err)
	}
	top := v.top(v.dir)
	if top.masks() {
		return fmt.Errorf("the working folder lies in %s, which is hidden from this agent: use another", top.at)
	}
	if top.at == v.dir {
		return nil
	}
	outside := v.dir
	if top.from != "" {
		outside = filepath.Join(top.from, v.dir[len(top.at):])
	}
	if _, err := os.Stat(outside); err != nil {
		return fmt.Errorf("find the working folder: %w", err)
	}
	if top.kind == private {
		v.add(shown, v.dir, v.dir)
	}
	return nil
}

// hideSockets masks the sockets and FIFOs that are in sight. One that Show names, or that is in a
// writable folder, is meant to be used.
func (v *view) hideSockets() {
	for _, path := range findSockets(v.dir, environ.Get(v.profile.hostEnv(), "HOME")) {
		top := v.top(path)
		if top.kind == machine || top.kind == shown && top.from == top.at && top.at != path {
			v.add(maskedSocket, path, "")
		}
	}
}
