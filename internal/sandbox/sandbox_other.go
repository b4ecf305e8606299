//go:build !linux

package sandbox

import (
	"fmt"
	"os/exec"
)

// New reports ErrUnavailable.
func New(Policy) (*Sandbox, error) {
	return nil, fmt.Errorf("%w: bubblewrap runs only on Linux", ErrUnavailable)
}

// Command reports ErrUnavailable.
func (*Sandbox) Command(...string) (*exec.Cmd, error) { return nil, ErrUnavailable }
