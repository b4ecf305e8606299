// Package mounts starts a command in a mount namespace of its own, with some folders laid over others.
// It confines nothing. Bubblewrap could mount overlays too, but only from version 0.10.
//
// The work is done by this program, started with a hidden argument: it mounts, gives up the
// capabilities that it had for that, and becomes the command. The package imports little, so that
// such a process skips the start-up of the rest of the program.
package mounts

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Mount puts a folder or file at another path. All of its paths are absolute. From and Layers mean what
// they did before the first mount, so a mount may cover the sources of a later one.
type Mount struct {
	At string
	// From is what appears at At. With Layers, it is the folder that takes all writes.
	From string
	// Layers lie under From, the topmost first. They are never written. The file system keeps its own
	// files beside From, in a folder of the same name with WorkSuffix added.
	Layers []string
	// ReadOnly is for a mount without Layers.
	ReadOnly bool
	// Optional shows the first layer read-only if the kernel refuses to lay From over it.
	Optional bool
	// Inside, if set, is a folder above At whose files are not to be trusted. At is made there, in place
	// of any link on the way.
	Inside string
}

// WorkSuffix ends the name of an overlay's working folder, which is of no use once that is unmounted.
const WorkSuffix = ".work"

// Shape is what a path must be for something to be put there.
type Shape int

const (
	Folder Shape = iota
	File
	Nothing
)

// ClearWay removes whatever would keep path, which lies in top, from being made in that shape without
// following a link. A worker may have left anything in top, but must not be running.
func ClearWay(top, path string, shape Shape) error {
	rel, err := filepath.Rel(top, path)
	if err != nil || !filepath.IsLocal(rel) {
		return errors.New(path + " is not in " + top)
	}
	at := top
	for name := range strings.SplitSeq(rel, string(filepath.Separator)) {
		at = filepath.Join(at, name)
		info, err := os.Lstat(at)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		fits := info.IsDir()
		if len(at) == len(filepath.Clean(path)) && shape != Folder {
			fits = shape == File && info.Mode().IsRegular()
		}
		if !fits {
			return RemoveAll(at)
		}
	}
	return nil
}

// MakeFolder makes a folder in top, in place of any link on the way.
func MakeFolder(top, path string) error {
	if err := ClearWay(top, path, Folder); err != nil {
		return err
	}
	return os.MkdirAll(path, 0o700)
}

// RemoveAll is os.RemoveAll for a tree that may have read-only folders, as Go's module cache does.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // the removal reports what is left
		}
		return nil
	})
	return os.RemoveAll(path)
}
