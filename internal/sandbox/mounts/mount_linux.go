package mounts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// sources names the folders of one Mount by their descriptors. Such a name holds when the folder has
// been covered, and has no comma or colon for the kernel to split it at.
type sources struct {
	from, work string
	layers     []string
}

// mountAll mounts in order. The descriptors that it opens close when the command starts.
func mountAll(mounts []Mount) error {
	// Nothing mounted here may appear outside, and what is mounted outside later still appears here.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("cannot mount anything here: %w", err)
	}
	opened := make([]sources, len(mounts))
	for i, m := range mounts {
		var err error
		if opened[i], err = openSources(m); err != nil {
			return err
		}
	}
	for i, m := range mounts {
		if err := mount(m, opened[i]); err != nil {
			return fmt.Errorf("cannot mount %s: %w", m.At, err)
		}
	}
	return nil
}

func openSources(m Mount) (s sources, err error) {
	if s.from, err = openPath(m.From); err != nil || len(m.Layers) == 0 {
		return s, err
	}
	for _, layer := range m.Layers {
		name, err := openPath(layer)
		if err != nil {
			return s, err
		}
		s.layers = append(s.layers, name)
	}
	work := m.From + WorkSuffix // the kernel refuses one that a volatile mount has used
	if err := errors.Join(RemoveAll(work), os.Mkdir(work, 0o700)); err != nil {
		return s, err
	}
	s.work, err = openPath(work)
	return s, err
}

func openPath(path string) (string, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", &os.PathError{Op: "open", Path: path, Err: err}
	}
	return "/proc/self/fd/" + strconv.Itoa(fd), nil
}

func mount(m Mount, s sources) error {
	if m.Inside != "" {
		if err := makeMountPoint(m, s.from); err != nil {
			return err
		}
	}
	if len(s.layers) == 0 {
		return bind(s.from, m.At, m.ReadOnly)
	}
	// Without volatile, the end of each run would wait for the whole disk to be synced.
	options := "userxattr,volatile,lowerdir=" + strings.Join(s.layers, ":") + ",upperdir=" + s.from + ",workdir=" + s.work
	err := unix.Mount("overlay", m.At, "overlay", 0, options)
	_ = os.Chmod(s.work+"/work", 0o700) // the kernel makes it with no permissions, so its owner could not remove it
	if err != nil && m.Optional {
		return bind(s.layers[0], m.At, true)
	}
	return err
}

func makeMountPoint(m Mount, from string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return MakeFolder(m.Inside, m.At)
	}
	if err := errors.Join(ClearWay(m.Inside, m.At, File), os.MkdirAll(filepath.Dir(m.At), 0o700)); err != nil {
		return err
	}
	file, err := os.OpenFile(m.At, os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func bind(from, at string, readOnly bool) error {
	if err := unix.Mount(from, at, "", unix.MS_BIND|unix.MS_REC, ""); err != nil || !readOnly {
		return err
	}
	return unix.MountSetattr(unix.AT_FDCWD, at, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}
