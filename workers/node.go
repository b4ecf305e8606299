package workers

import (
	"time"

	"oyakata/internal/phrase"
)

// Node is another machine that runs workers.
type Node struct {
	Name     string
	Online   bool
	Listener bool // it only subscribes to events
	Version  string
	Seen     time.Time
	Problem  phrase.Phrase // why it was last refused

	Concurrency int
	Sandbox     bool // it can confine classified work
	Workers     []Worker
}

// Folders says which of a task's files go to a node, and which changes come back. Paths are relative
// to its workspace.
type Folders struct {
	Shared bool   // the workspace is the project itself
	Output string // the output folder, if the task is withheld
	Hidden string // a key that changes whenever Sends does
	// Sends selects the files that go to the node, and Takes those whose changes may come back.
	Sends, Takes func(path string) bool
	// Own selects the files of the task's own classes, which go even if git ignores them. It is nil if
	// there are none.
	Own func(path string) bool
}
