// Package shim takes over a process that was started as a shim, to mount a run's folders, or as a sandbox's
// init, before the packages that only the hub needs are initialised. Only main packages import it.
//
// Go initialises packages in the order of their paths, each as soon as its imports allow. This one must
// import nothing that leads to package net, or it would come after the JSON Schema library, which takes
// 8 ms. That is why a sandbox's supervisor has a package of its own beside this one.
package shim

import (
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/sandbox/pid1"
	"oyakata/internal/shim"
)

func init() {
	shim.RunIfAsked()
	mounts.RunIfAsked()
	pid1.RunIfAsked()
}
