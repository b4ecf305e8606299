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
// folder that is laid out like it. A worktree would put its files in git, where cloud agents can read.
type Output struct {
	Root    string
	Dir     string    // the output folder
	Attempt int       // the task's latest
	Since   time.Time // a file that the operator has changed since then is not replaced
}

// Prepare implements Workspace.
func (o Output) Prepare(_ context.Context, a Attempt) (prepared Prepared, err error) {
	if a.Fresh {
		err = o.setAside(fmt.Sprint("-before-", a.Number))
	}
	return Prepared{Dir: o.Root}, err
}

// Save implements Workspace. The folder is the only copy, and stays as it is.
func (Output) Save(context.Context, int) (*Saved, error) { return nil, nil }

// Revert implements Workspace. It removes nothing, since there is no saved copy to go back to.
func (Output) Revert(context.Context) error { return nil }

// Diff implements Workspace.
func (o Output) Diff(ctx context.Context, _ bool, w io.Writer) (string, error) {
	return outbox.Diff(ctx, o.Dir, o.Root, w)
}

// Land implements Workspace. The files that it replaces are kept beside the output folder. If it fails
// half way, a second call finishes it.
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
	replaced := filepath.Join(filepath.Dir(o.Dir), fmt.Sprint("replaced-", o.Attempt))
	if err := outbox.Copy(o.Dir, o.Root, replaced, o.Since, fingerprint); err != nil {
		return err
	}
	return o.setAside(fmt.Sprint("-released-", o.Attempt))
}

// Discard implements Workspace.
func (Output) Discard(context.Context) error { return nil }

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
