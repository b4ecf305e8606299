// Package realpath gives a file one name, however it was reached.
package realpath

import "path/filepath"

// Of makes a path absolute, and follows the links in as much of it as exists.
func Of(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Of(parent), filepath.Base(path))
	}
	return path
}
