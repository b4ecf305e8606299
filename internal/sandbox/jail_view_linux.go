package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// layerKind is what a layer puts at its path. Of two at one path, the greater wins.
type layerKind int

const (
	machine layerKind = iota // no layer
	private
	shown
	writable
	maskedFolder
	maskedOutlet
	maskedFile
)

type layer struct {
	kind     layerKind
	at, from string
}

func (l layer) masks() bool { return l.kind >= maskedFolder }

// opaque reports whether the machine's own files are out of sight below the layer.
func (l layer) opaque() bool { return l.masks() || l.kind == private }

// view is the file system as a jail sees it. All of its paths are real.
type view struct {
	readOnly bool
	layers   []layer
	hidden   []string
}

// top returns the layer that decides what is at path.
func (v *view) top(path string) (top layer) {
	for _, l := range v.layers {
		if within(path, l.at) && cmp.Or(len(l.at)-len(top.at), int(l.kind-top.kind)) > 0 {
			top = l
		}
	}
	return top
}

func (j Jail) view(dir string, env []string) (*view, error) {
	v := &view{readOnly: j.ReadOnly}
	show := j.Show
	if j.ReadOnly {
		for _, path := range []string{"/tmp", "/var/tmp", "/run", "/var/run", "/dev/shm"} {
			if at, err := realPath(path); err == nil && v.top(at).at != at {
				v.layers = append(v.layers, layer{kind: private, at: at})
			}
		}
		show = append(slices.Clone(show), Bind{From: "/run/current-system"}) // NixOS's programs
		if !j.Offline {
			for _, path := range linksIntoRun("/etc/resolv.conf") {
				show = append(show, Bind{From: path})
			}
		}
	}
	for _, b := range show {
		if err := v.show(b); err != nil {
			return nil, err
		}
	}
	if err := v.hide(j.Hide); err != nil {
		return nil, err
	}
	switch top := v.top(dir); {
	case top.masks():
		return nil, fmt.Errorf("the working folder lies in %s, which is hidden from this agent: use another", top.at)
	case top.kind == private && top.at != dir:
		v.layers = append(v.layers, layer{shown, dir, dir})
	}
	if j.ReadOnly {
		for _, path := range outlets(dir, variable(env, "HOME")) {
			// A socket that Show names, or that is in a writable folder, is meant to be used.
			if top := v.top(path); top.kind == machine || top.kind == shown && top.from == top.at && top.at != path {
				v.layers = append(v.layers, layer{kind: maskedOutlet, at: path})
			}
		}
	}
	return v, nil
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
	v.layers = append(v.layers, layer{kind, at, from})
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
		v.hidden, masks = append(v.hidden, at), append(masks, layer{kind: kind, at: at})
		for _, l := range v.layers {
			if l.from != "" && l.from != l.at && l.from != at && within(at, l.from) {
				masks = append(masks, layer{kind: kind, at: filepath.Join(l.at, at[len(l.from):])})
			}
		}
	}
	slices.SortStableFunc(masks, func(a, b layer) int { return len(a.at) - len(b.at) })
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

// admit returns the path by which the jail can run a program, and shows its file if need be.
func (v *view) admit(self, program string) (string, error) {
	own, _ := realPath(self)
	if v.top(own).kind == private { // the `oyakata` on an agent's PATH is a link to it
		v.layers = append(v.layers, layer{shown, own, own})
	}
	if program == ownImage {
		return program, nil
	}
	file, err := realPath(program)
	if err != nil {
		return "", fmt.Errorf("find the program: %w", err)
	}
	switch top := v.top(file); {
	case top.kind == private:
		v.layers = append(v.layers, layer{shown, file, file})
		if root, _, npm := strings.Cut(file, "/node_modules/"); npm { // it needs its packages, and the node beside its link
			v.showPrivate(root + "/node_modules")
			v.showPrivate(filepath.Dir(program))
		}
	case top.masks():
		if own == file {
			return ownImage, nil
		}
		return "", fmt.Errorf("%s lies in %s, which is hidden from this agent: move it elsewhere", program, top.at)
	}
	if v.leads(program) { // a script learns its name from the path
		return program, nil
	}
	return file, nil
}

// showPrivate shows a folder that lies within a private one, unless that would uncover anything masked.
func (v *view) showPrivate(folder string) {
	folder, err := realPath(folder)
	if err == nil && v.top(folder).kind == private && !slices.ContainsFunc(v.layers, func(l layer) bool {
		return l.kind != shown && strings.HasPrefix(l.at+"/", folder+"/")
	}) {
		v.layers = append(v.layers, layer{shown, folder, folder})
	}
}

// leads reports whether a path, and each link that it passes on to, is in sight.
func (v *view) leads(path string) bool {
	for range maxLinks {
		folder, err := realPath(filepath.Dir(path))
		if err != nil || v.top(path).opaque() || v.top(filepath.Join(folder, filepath.Base(path))).opaque() {
			return false
		}
		target, err := os.Readlink(path)
		if err != nil {
			return true // not a link
		}
		path = from(folder, target)
	}
	return false
}

// arguments are bubblewrap's for the view.
func (v *view) arguments() []string {
	bind := "--bind"
	if v.readOnly {
		bind = "--ro-bind"
	}
	args := slices.Concat([]string{bind, "/", "/"}, v.pins(bind), []string{"--proc", "/proc"})
	if os.Getuid() == 0 {
		// Root's /proc has parts that must be read-only, and the kernel then lets a sandbox inside
		// have its own only if a whole one is mounted somewhere. This one is buried under /dev.
		args = append(args, "--ro-bind", "/proc/sys", "/proc/sys", "--ro-bind-try", "/proc/sysrq-trigger", "/proc/sysrq-trigger",
			"--tmpfs", "/dev", "--bind", "/proc", "/dev/proc")
	}
	args = append(args, "--dev", "/dev")
	if !v.readOnly {
		// The machine's own /dev has its disks, and the operator's terminals.
		for _, name := range []string{"shm", "dri", "dxg", "kfd", "nvidia*", "kvm", "fuse", "snd", "video*", "ttyUSB*", "ttyACM*"} {
			found, _ := filepath.Glob("/dev/" + name)
			for _, device := range found {
				args = append(args, "--dev-bind-try", device, device)
			}
		}
	}
	if passwd, err := realPath("/etc/passwd"); err == nil && os.Getuid() == 0 {
		args = append(args, "--perms", "0644", "--ro-bind-data", strconv.Itoa(passwdFD), passwd)
	}
	layers := slices.DeleteFunc(slices.Clone(v.layers), func(l layer) bool { return v.top(l.at) != l })
	slices.SortStableFunc(layers, func(a, b layer) int { return len(a.at) - len(b.at) })
	var seal []string
	for i, l := range layers {
		switch l.kind {
		case private:
			args = append(args, "--tmpfs", l.at)
		case shown:
			args = append(args, "--ro-bind", l.from, l.at)
		case writable:
			args = append(args, "--bind", l.from, l.at)
		case maskedOutlet:
			args = append(args, outletMask(l.at)...)
		case maskedFile:
			args = append(args, "--ro-bind", os.DevNull, l.at) // a device cannot be opened there
		case maskedFolder:
			// What lists the folder finds it empty. Git, which asks for its files by name, is
			// refused, and so does not take them for deleted.
			mode := "0444"
			if slices.ContainsFunc(layers[i+1:], func(inner layer) bool { return within(inner.at, l.at) }) {
				mode = "0555"
			}
			args, seal = append(args, "--perms", mode, "--tmpfs", l.at), append(seal, "--remount-ro", l.at)
		}
	}
	return append(args, seal...)
}

// pins keep a hidden path where the next jail will look for it. A folder cannot be renamed while
// anything is mounted on it, even out of sight, so each one above gets a mount. Binding the
// outermost again covers them all, and other renames cross no boundary.
func (v *view) pins(bind string) (args []string) {
	var inner, outer []string
	for _, path := range v.hidden {
		for dir := filepath.Dir(path); dir != "/" && !within(dir, "/dev") && !within(dir, "/proc"); dir = filepath.Dir(dir) {
			if filepath.Dir(dir) == "/" {
				outer = append(outer, dir)
			} else {
				inner = append(inner, dir)
			}
		}
	}
	slices.Sort(inner)
	slices.Sort(outer)
	for _, dir := range slices.Backward(slices.Compact(inner)) {
		args = append(args, "--tmpfs", dir)
	}
	for _, dir := range slices.Compact(outer) {
		args = append(args, bind, dir, dir)
	}
	return args
}
