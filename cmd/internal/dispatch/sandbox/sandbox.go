// Package sandbox takes over a process that was started as a sandbox's supervisor, before the rest
// of the program is initialised. Only main packages import it.
package sandbox

import "oyakata/internal/sandbox"

func init() { sandbox.RunIfAsked() }
