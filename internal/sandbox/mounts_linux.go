package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"oyakata/internal/phrase"
	"oyakata/internal/sandbox/mounts"
)

// devices are the patterns of what a Writable base has of the machine's /dev. The rest of that includes
// its disks and the operator's terminals.
var devices = []string{"shm", "dri", "dxg", "kfd", "nvidia*", "kvm", "fuse", "snd", "video*", "ttyUSB*", "ttyACM*"}

// mounted returns the layers that make a difference, the outermost first.
func (v *view) mounted() []layer {
	layers := slices.DeleteFunc(slices.Clone(v.layers), func(l layer) bool {
		if v.top(l.at) != l {
			return true
		}
		under := v.top(filepath.Dir(l.at))
		if l.kind == link {
			return under.kind != private && under.from != v.home
		}
		return l.kind == shown && l.showsMachine() && under.kind == shown && under.showsMachine()
	})
	slices.SortStableFunc(layers, outerFirst)
	return layers
}

// overlayMounts lays each folder that has layers over them, at its own path. Bubblewrap then shows it as any other.
func (v *view) overlayMounts() (list []mounts.Mount) {
	for _, l := range v.mounted() {
		if b, ok := v.overlays[l.from]; ok && l.standsIn() {
			list = append(list, mounts.Mount{At: l.from, From: l.from, Layers: b.Layers, Optional: b.Optional})
		}
	}
	return list
}

// mountPoints lists what bubblewrap will make in the task's own folders.
func (v *view) mountPoints() (points []mountPoint) {
	for _, l := range v.mounted() {
		under := v.top(filepath.Dir(l.at))
		if !under.standsIn() {
			continue
		}
		shape := mounts.Folder
		info, err := os.Stat(l.from)
		if l.kind == link {
			shape = mounts.Nothing
		} else if l.kind == maskedFile || err == nil && !info.IsDir() {
			shape = mounts.File
		}
		points = append(points, mountPoint{Folder: under.from, Path: filepath.Join(under.from, l.at[len(under.at):]), Shape: shape})
	}
	return points
}

// copies returns where, outside, each of the profile's Copies goes.
func (v *view) copies() (list []placedCopy, err error) {
	for _, c := range v.profile.Copies {
		folder, inStandIn := v.inStandIn(filepath.Dir(c.At))
		if !inStandIn {
			if folder, err = resolve(filepath.Dir(c.At)); err != nil {
				return nil, err
			}
		}
		top := v.top(folder)
		if _, layered := v.overlays[top.from]; layered || !top.standsIn() || top.at != folder {
			return nil, phrase.Errorf("the sandbox cannot have a copy at %s, which is not directly in a folder of the task's own", c.At)
		}
		list = append(list, placedCopy{From: c.From, Folder: top.from, Name: filepath.Base(c.At), Login: c.Login})
	}
	return list, nil
}

// arguments returns bubblewrap's arguments for the view.
func (v *view) arguments(bwrap *bubblewrap) []string {
	var args []string
	var readOnly []string // folders that become read-only once all is mounted in them
	if v.profile.Base == Empty || v.profile.Base == System {
		readOnly = append(readOnly, "/")
	}
	if v.profile.Base != Empty {
		args = v.baseArguments()
	}
	layers := v.mounted()
	for i, l := range layers {
		switch l.kind {
		case private:
			if size := v.profile.PrivateSize; size > 0 {
				args = append(args, bwrap.optional("--size", strconv.Itoa(size))...)
			}
			args = append(args, "--tmpfs", l.at)
		case link:
			args = append(args, "--symlink", l.from, l.at)
		case shown:
			args = append(args, "--ro-bind", l.from, l.at)
		case writable:
			args = append(args, "--bind", l.from, l.at)
			if pins := v.pinParentsIn(l); len(pins) > 0 {
				args = slices.Concat(args, pins, []string{"--bind", l.from, l.at})
			}
		case maskedSocket:
			args = append(args, socketMask(l.at)...)
		case maskedFile:
			args = append(args, "--ro-bind", os.DevNull, l.at) // a device cannot be opened there
		case maskedFolder:
			// With mode 0444, a program that lists the folder finds it empty. Git asks for its files by
			// name and is refused, so it does not take them for deleted. A folder with something shown
			// inside it has to let programs through.
			mode := "0444"
			if slices.ContainsFunc(layers[i+1:], func(inner layer) bool { return Within(inner.at, l.at) }) {
				mode = "0555"
			}
			args = append(args, bwrap.optional("--perms", mode)...)
			args = append(args, "--tmpfs", l.at)
			readOnly = append(readOnly, l.at)
		}
	}
	if passwd, err := realPath("/etc/passwd"); err == nil && v.profile.replacesPasswd() {
		args = append(args, "--perms", "0644", "--ro-bind-data", strconv.Itoa(passwdFD), passwd)
	}
	for _, folder := range readOnly {
		args = append(args, "--remount-ro", folder)
	}
	return args
}

// baseArguments mounts the machine's files, if the base has them all, with a /proc and a /dev of the sandbox's own.
func (v *view) baseArguments() []string {
	var args []string
	switch v.profile.Base {
	case ReadOnly:
		args = append([]string{"--ro-bind", "/", "/"}, v.pinParents("--ro-bind")...)
	case Writable:
		args = append([]string{"--bind", "/", "/"}, v.pinParents("--bind")...)
	}
	args = append(args, "--proc", "/proc")
	if v.profile.mapsRoot() {
		// Parts of root's /proc must be read-only. The kernel then lets an inner sandbox mount its own
		// /proc only if a whole one is mounted somewhere, so one is buried under /dev.
		args = append(args, "--ro-bind", "/proc/sys", "/proc/sys", "--ro-bind-try", "/proc/sysrq-trigger", "/proc/sysrq-trigger",
			"--tmpfs", "/dev", "--bind", "/proc", "/dev/proc")
	}
	args = append(args, "--dev", "/dev")
	if v.profile.Base == Writable {
		for _, pattern := range devices {
			found, _ := filepath.Glob("/dev/" + pattern)
			for _, device := range found {
				args = append(args, "--dev-bind-try", device, device)
			}
		}
	}
	return args
}

// pinParents stops the command from renaming a folder above a hidden path, which would move the path
// away from where the next sandbox hides it. A folder cannot be renamed while anything is mounted on it,
// even out of sight, so each of those folders gets a mount. Binding the outermost one again covers these
// mounts, so that other renames cross no mount boundary.
func (v *view) pinParents(bind string) (args []string) {
	var inner, outer []string
	for _, path := range v.pinned {
		for dir := filepath.Dir(path); dir != "/" && !Within(dir, "/dev") && !Within(dir, "/proc"); dir = filepath.Dir(dir) {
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

// pinParentsIn is pinParents for a System base, where only a writable folder can have anything to pin. An
// overlay has nothing, since it refuses to rename the folders of its layers. The folder must be bound again afterwards.
func (v *view) pinParentsIn(l layer) (args []string) {
	if _, isOverlay := v.overlays[l.from]; v.profile.Base != System || isOverlay {
		return nil
	}
	pinned := v.pinned
	if !l.showsMachine() { // it does not hold what is hidden on the machine
		pinned = v.profile.Pin
	}
	var inner []string
	for _, path := range pinned {
		for dir := filepath.Dir(path); dir != l.at && Within(dir, l.at); dir = filepath.Dir(dir) {
			inner = append(inner, dir)
		}
	}
	slices.Sort(inner)
	for _, dir := range slices.Backward(slices.Compact(inner)) {
		args = append(args, "--tmpfs", dir)
	}
	return args
}
