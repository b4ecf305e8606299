package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"oyakata/internal/workspace/outbox"
)

// Output is the workspace of a withheld task. The task reads the project in place, and writes in a
// folder that is laid out like it. A private copy would put its files in the store, which all tasks share.
type Output struct {
	Root    string
	Dir     string    // the output folder
	Attempt int       // the task's latest
	Since   time.Time // a file that the operator has changed since then is not replaced
}

// Prepare implements Workspace.
func (o Output) Prepare(_ context.Context, a Attempt) (needsSetup bool, err error) {
	if a.Fresh {
		err = o.setAside(fmt.Sprint("-before-", a.Number))
	}
	return false, err
}

// Enter implements Workspace.
func (o Output) Enter(context.Context, bool) (Place, error) { return Place{Dir: o.Root}, nil }

// EndSetup implements Workspace.
func (Output) EndSetup(context.Context, bool) error { return nil }

// Save implements Workspace. The folder is the only copy, and stays as it is.
func (Output) Save(context.Context, int) (*Saved, error) { return nil, nil }

// EndAttempt implements Workspace.
func (Output) EndAttempt(context.Context) error { return nil }

// Path implements Workspace. Once the files are released, they are in the project.
func (o Output) Path(context.Context, bool) (string, error) {
	if _, err := os.Stat(o.Dir); errors.Is(err, fs.ErrNotExist) {
		return o.Root, nil
	}
	return o.Dir, nil
}

// Diff implements Workspace.
func (o Output) Diff(ctx context.Context, _ bool, w io.Writer) (string, error) {
	return outbox.Diff(ctx, o.Dir, o.Root, w)
}

// Land copies the files into the project, and keeps those that it replaces beside the output folder. If it
// fails half way, a second call finishes it.
func (o Output) Land(ctx context.Context, approval Approval) error {
	fingerprint, err := approval.Verify(ctx, o, false)
	if err != nil {
		return err
	}
	files, err := o.Files()
	if err != nil {
		return err
	}
	if err := outbox.Check(o.Dir, o.Root, o.Since); err != nil {
		return err
	}
	if approval.Record != nil {
		if err := approval.Record(len(files)); err != nil {
			return err
		}
	}
	if err := outbox.Copy(o.Dir, o.Root, o.replaced(), o.Since, fingerprint); err != nil {
		return err
	}
	return o.setAside(o.releasedSuffix())
}

func (o Output) replaced() string {
	return filepath.Join(filepath.Dir(o.Dir), fmt.Sprint("replaced-", o.Attempt))
}

func (o Output) releasedSuffix() string { return fmt.Sprint("-released-", o.Attempt) }

// Released returns, for reading, the files that Land has copied, over those that they replaced.
func (o Output) Released() (Output, error) {
	released := Output{Root: o.replaced(), Dir: o.Dir + o.releasedSuffix()}
	return released, os.MkdirAll(released.Root, 0o700)
}

// Open opens one of the task's files, by the name that Diff gives it.
func (o Output) Open(name string) (*os.File, error) { return outbox.Open(o.Dir, o.Root, name) }

// Files names the files that Land would copy.
func (o Output) Files() ([]string, error) { return outbox.List(o.Dir, o.Root) }

// IsEmpty reports whether the task has written nothing.
func (o Output) IsEmpty() bool {
	entries, _ := os.ReadDir(o.Dir)
	return len(entries) == 0
}

// setAside renames the output folder, so that the task gets an empty one. A second call with the same
// suffix changes nothing.
func (o Output) setAside(suffix string) error {
	if _, err := os.Lstat(o.Dir + suffix); err == nil {
		return nil
	}
	if err := os.Rename(o.Dir, o.Dir+suffix); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
