//go:build !linux

package sandbox

import "fmt"

// Available reports ErrUnavailable.
func Available([]string) error {
	return fmt.Errorf("%w: bubblewrap runs only on Linux", ErrUnavailable)
}

// Wrap reports ErrUnavailable.
func (Jail) Wrap(_, _ string, env, _ []string) ([]string, error) { return nil, Available(env) }
