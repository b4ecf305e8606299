package sandbox

// Support says what this machine can do for a task.
type Support struct {
	// NoSandbox says why no command can be confined, and what to do. It is nil if one can be.
	NoSandbox error
	// NoOverlay says why no folder can be laid over another, and what to do. It is nil if one can be,
	// which implies a sandbox.
	NoOverlay error
}

// Sandbox reports whether a command can be confined.
func (s Support) Sandbox() bool { return s.NoSandbox == nil }

// Overlay reports whether a private copy can be made of layers.
func (s Support) Overlay() bool { return s.NoOverlay == nil }
