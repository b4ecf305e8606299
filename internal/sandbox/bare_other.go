//go:build !linux

package sandbox

import (
	"context"
	"fmt"
	"os/exec"
)

// Bare is a container that holds one program. Only Linux has it.
type Bare struct{}

// NewBare reports ErrUnavailable.
func NewBare(_, _ []string) (*Bare, error) {
	return nil, fmt.Errorf("%w: bubblewrap runs only on Linux", ErrUnavailable)
}

// Command returns a command that fails to start with ErrUnavailable.
func (*Bare) Command(context.Context, ...string) *exec.Cmd { return &exec.Cmd{Err: ErrUnavailable} }
