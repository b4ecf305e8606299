// Package reexec lets a test binary stand in for the program, where the program starts itself again.
package reexec

import (
	"oyakata/internal/sandbox"
	"oyakata/internal/shim"
)

// RunIfAsked does the work of a shim, or of a sandbox's supervisor or init, and exits, if this process
// was started as one. A package whose tests start those calls it first in TestMain.
func RunIfAsked() {
	shim.RunIfAsked()
	sandbox.RunIfAsked()
}
