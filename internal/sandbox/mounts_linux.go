package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// devices are the patterns of what a Writable base has of the machine's /dev. The rest of that includes
// its disks and the operator's terminals.
var devices = []string{"shm", "dri", "dxg", "kfd", "nvidia*", "kvm", "fuse", "snd", "video*", "ttyUSB*", "ttyACM*"}

// arguments returns bubblewrap's arguments for the view.
func (v *view) arguments(bwrap *bubblewrap) []string {
	var args []string
	var readOnly []string // folders that become read-only once all is mounted in them
	if v.profile.Base == Empty {
		readOnly = append(readOnly, "/")
	} else {
		args = v.baseArguments()
	}
	layers := slices.DeleteFunc(slices.Clone(v.layers), func(l layer) bool { return v.top(l.at) != l })
	slices.SortStableFunc(layers, outerFirst)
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
		case maskedSocket:
			args = append(args, socketMask(l.at)...)
		case maskedFile:
			args = append(args, "--ro-bind", os.DevNull, l.at) // a device cannot be opened there
		case maskedFolder:
			// With mode 0444, a program that lists the folder finds it empty. Git asks for its files by
			// name and is refused, so it does not take them for deleted. A folder with something shown
			// inside it has to let programs through.
			mode := "0444"
			if slices.ContainsFunc(layers[i+1:], func(inner layer) bool { return within(inner.at, l.at) }) {
				mode = "0555"
			}
			args = append(args, bwrap.optional("--perms", mode)...)
			args = append(args, "--tmpfs", l.at)
			readOnly = append(readOnly, l.at)
		}
	}
	for _, folder := range readOnly {
		args = append(args, "--remount-ro", folder)
	}
	return args
}

// baseArguments mounts the machine's files, with a /proc and a /dev of the sandbox's own.
func (v *view) baseArguments() []string {
	bind := "--ro-bind"
	if v.profile.Base == Writable {
		bind = "--bind"
	}
	args := slices.Concat([]string{bind, "/", "/"}, v.pinParents(bind), []string{"--proc", "/proc"})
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
	if passwd, err := realPath("/etc/passwd"); err == nil && v.profile.mapsRoot() {
		args = append(args, "--perms", "0644", "--ro-bind-data", strconv.Itoa(passwdFD), passwd)
	}
	return args
}

// pinParents stops the command from renaming a folder above a hidden path, which would move the path
// away from where the next sandbox hides it. A folder cannot be renamed while anything is mounted on it,
// even out of sight, so each of those folders gets a mount. Binding the outermost one again covers these
// mounts, so that other renames cross no mount boundary.
func (v *view) pinParents(bind string) (args []string) {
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
