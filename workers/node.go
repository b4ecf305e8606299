package workers

import "time"

// Node is another machine that runs workers.
type Node struct {
	Name     string
	Online   bool
	Listener bool // it only subscribes to events
	Version  string
	Seen     time.Time
	Problem  string // why it was last refused

	Concurrency int
	Sandbox     bool // it can confine classified work
	Workers     []Worker
}

// Folders says which of a task's files go to a node, and which changes come back. Paths are relative
// to its workspace.
type Folders struct {
	Shared bool   // the workspace is the project itself
	Output string // a withheld task's
	Hidden string // differs whenever Sends does
	// Own is its own classes' files, which go even if git ignores them. It is nil if it has none.
	Sends, Own, Takes func(path string) bool
}
