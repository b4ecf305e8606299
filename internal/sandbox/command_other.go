//go:build !linux

package sandbox

import (
	"context"
	"os/exec"

	"oyakata/internal/phrase"
)

// Available reports ErrUnavailable.
func Available([]string) error {
	return phrase.Errorf("%w: bubblewrap runs only on Linux", ErrUnavailable)
}

// Try reports ErrUnavailable.
func (Profile) Try(...string) error { return Available(nil) }

// Command reports ErrUnavailable.
func (Profile) Command(context.Context, ...string) (*exec.Cmd, error) { return nil, Available(nil) }

// RunIfAsked does nothing, since no sandbox starts this program here.
func RunIfAsked() {}

// Probe reports that there is neither a sandbox nor an overlay.
func Probe([]string, string) Support {
	return Support{NoSandbox: Available(nil), NoOverlay: Available(nil)}
}
