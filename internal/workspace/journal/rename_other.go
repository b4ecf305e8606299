//go:build !linux

package journal

import "errors"

func exchange(_, _ string) error  { return errors.ErrUnsupported }
func renameNew(_, _ string) error { return errors.ErrUnsupported }
