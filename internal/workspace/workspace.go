// Package workspace is where a task works, and how its changes reach the operator's files. A task works
// in place, or in a private copy whose changes land when it is done or when someone says so.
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
	Undone   State = "undone"   // they landed, and were taken out again
	// OnBranch is for changes that were committed on a branch, and are not in the operator's files.
	OnBranch State = "branch"
)

// Workspace is one task's place of work. An attempt calls the first five methods in their order. Every
// method is safe to call again after a crash.
type Workspace interface {
	// Prepare makes the workspace ready for an attempt, and reports whether its setup has yet to run.
	Prepare(context.Context, Attempt) (needsSetup bool, err error)
	// Enter returns where a run works. What a check writes is never part of the changes.
	Enter(ctx context.Context, check bool) (Place, error)
	// EndSetup keeps what the setup has written out of the changes.
	EndSetup(ctx context.Context, succeeded bool) error
	// Save keeps what an attempt has left, however it ended. It returns nil if it keeps nothing.
	Save(ctx context.Context, attempt int) (*Saved, error)
	// EndAttempt frees what only a run needs.
	EndAttempt(context.Context) error

	// Diff writes the changes as a patch. The fingerprint differs if any byte of them does. With live
	// it reads the files as they are now, and otherwise as they were saved.
	Diff(ctx context.Context, live bool, w io.Writer) (fingerprint string, err error)
	// Path returns a folder in which the operator can look at the task's files.
	Path(ctx context.Context, running bool) (string, error)
}

// Layout is how a private copy is given to its runs.
type Layout string

// The layouts, from the best to the one that works anywhere.
const (
	// Layered is an overlay at the project's own path. It takes no room for what the task leaves alone.
	Layered Layout = "layered"
	// Mounted is a whole copy, with the ignored files, at the project's own path.
	Mounted Layout = "mounted"
	// Apart is a whole copy at a path of its own, with the ignored files that .worktreeinclude names.
	Apart Layout = "apart"
)

// Attempt says what an attempt needs of its workspace.
type Attempt struct {
	Number int
	Layout Layout
	// Fresh says that it is a retry, which must not find what the last attempt left.
	Fresh bool
	// Resolve says that it is to resolve a conflict, and so needs the operator's present files.
	Resolve bool
	// Setup says that there is a setup to run in a new copy.
	Setup bool
	// ReadOnly says that nothing that it writes is kept.
	ReadOnly bool
}

// Place is where a run works.
type Place struct {
	Dir  string
	View View
	// Redirect is set for a copy that has no View. It leads an environment there, away from the operator's files.
	Redirect  func(env []string) []string
	Conflicts Conflicts
}

// Conflicts lists what a worker has to resolve.
type Conflicts struct {
	Marked []string // files that hold conflict markers
	// Aside are files named PATH~SIDE. Each holds one side's version of PATH, where markers cannot show it.
	Aside []string
}

// Saved is what has come of a task's attempts.
type Saved struct {
	State State
	Ref   string // where the store keeps the last attempt's changes
	Tree  string // names the files of a copy, and differs after any edit
	// Untouched says that the last attempt is known to have changed no file of a copy.
	Untouched bool
	Summary
}

// Summary names a task's changes. Each list is sorted, and cut at MaxNames.
type Summary struct {
	Files []string `json:"files,omitempty"`
	// MoreFiles counts the changed files beyond those in Files.
	MoreFiles int `json:"more_files,omitempty"`
	// Added and Deleted count lines.
	Added   int `json:"added,omitempty"`
	Deleted int `json:"deleted,omitempty"`
	// LeftOut is what the task wrote that never lands: ignored files and folders, and its setup's output.
	LeftOut []string `json:"left_out,omitempty"`
	// Reverts are the files in which the changes would undo or delete the operator's uncommitted work.
	Reverts []string `json:"reverts,omitempty"`
	// Unconfined are the changed files that something outside any sandbox would later run or obey.
	Unconfined []string `json:"unconfined,omitempty"`
}

// MaxNames bounds each list of a Summary.
const MaxNames = 200

// Approval lets the caller stop a landing while nothing has changed. Either function may be nil.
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
