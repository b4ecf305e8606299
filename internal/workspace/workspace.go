// Package workspace is where a task works, and how its changes reach the operator's files. A task works
// in place, or in a private copy whose changes land when someone says so.
package workspace

import (
	"context"
	"io"
)

// State says what has become of a task's changes.
type State string

// The states.
const (
	None     State = "none"     // there is nothing to decide
	Pending  State = "pending"  // they wait for someone to land them
	Landed   State = "landed"   // they are in the operator's files
	Rejected State = "rejected" // the operator has chosen not to land them
)

// Workspace is one task's place of work. Every method is safe to call again after a crash.
type Workspace interface {
	// Prepare makes the workspace ready for an attempt. With the zero Attempt, it only makes sure that
	// the workspace exists.
	Prepare(context.Context, Attempt) (Prepared, error)
	// Save keeps what an attempt has left, however it ended. It returns nil if nothing needs keeping.
	Save(ctx context.Context, attempt int) (*Saved, error)
	// Revert removes what has been written since the last Save, such as a check's output.
	Revert(context.Context) error
	// Diff writes the changes as a patch. The fingerprint differs if any byte of them does. With live
	// it reads the files as they are now, and otherwise as they were saved.
	Diff(ctx context.Context, live bool, w io.Writer) (fingerprint string, err error)
	// Land brings the changes into the operator's files.
	Land(context.Context, Approval) error
	// Discard frees what the workspace holds outside its task's folder, except changes that never landed.
	Discard(context.Context) error
}

// Attempt says what an attempt needs of its workspace.
type Attempt struct {
	Number int
	// Fresh says that it is a retry, which must not find what the last attempt left.
	Fresh bool
	// Resolve says that it is to resolve a conflict, and so needs the operator's present files.
	Resolve bool
}

// Prepared is a workspace that is ready.
type Prepared struct {
	Dir       string   // where the worker starts
	Copy      string   // the private copy that holds Dir, if there is one
	Conflicts []string // the files that hold conflict markers
}

// Saved is what an attempt has left.
type Saved struct {
	Ref     string // where git keeps it
	Changed bool   // landing it would change something
}

// Approval lets the caller of Land stop it while nothing has changed. Either function may be nil.
type Approval struct {
	// Check is given the fingerprint of exactly the changes that are about to land.
	Check func(fingerprint string) error
	// Record is given the number of files, after Check and before a withheld file is let out.
	Record func(files int) error
}

// Verify runs Check on w's changes, and returns their fingerprint. Without Check it reads nothing.
func (a Approval) Verify(ctx context.Context, w Workspace, live bool) (string, error) {
	if a.Check == nil {
		return "", nil
	}
	fingerprint, err := w.Diff(ctx, live, io.Discard)
	if err != nil {
		return "", err
	}
	return fingerprint, a.Check(fingerprint)
}
