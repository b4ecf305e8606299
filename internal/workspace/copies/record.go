package copies

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"oyakata/internal/api"
	"oyakata/internal/atomicfile"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace"
	"oyakata/internal/workspace/store"
)

// Task names a task to this package.
type Task struct {
	Project *Project
	Name    string // unique among all boards, and valid as the name of a file or a ref
	Dir     string // the task's own folder, which holds its copies
}

// record is all that is remembered of a task. It is replaced whole.
type record struct {
	// Landed lists the task's changes that are in the operator's files, oldest first, and Undone those
	// that were taken out again.
	Landed, Undone []landedChange
	Prefix         string // the project's folder under the top when they were made

	Prepared int  // the last attempt that was prepared
	ReadOnly bool // that attempt keeps nothing
	SavedFor int  // the attempt that Saved is about
	Saved    workspace.Saved

	// SettledCopies numbers the earlier copies that had nothing pending when a retry replaced them.
	SettledCopies []int
	// MigratedCopy numbers the copy that has refs in the project's repository too, or is 0.
	MigratedCopy int

	// Made lists the commits that were made of its changes, oldest first. One counts only where a branch has it.
	Made []madeCommit

	// Snapshot is the operator's files as the task last received them.
	Snapshot store.Version
	copyRecord
}

// treeChange is a change between two trees.
type treeChange struct{ From, To string }

// landedChange is what one landing changed in the operator's files, leaving out other tasks' work.
type landedChange struct {
	treeChange
	// Shown is the change as diff showed it before, and goes on showing it.
	Shown treeChange
	// Own is the change as the task made it, and Commits are its worker's. Both are empty for work in place.
	Own     treeChange
	Commits []workerCommit
}

func asShown(change treeChange) landedChange { return landedChange{treeChange: change, Shown: change} }

// copyRecord describes the task's present copy. A retry starts it again.
type copyRecord struct {
	Number int
	Begin  store.Version // Snapshot, with the work of the task's dependencies
	Work   store.Version // the saved files
	// Settled says that nothing of Work is pending. The next attempt then begins from a new snapshot.
	Settled bool
	// Merged is the tree that the worker was last asked to resolve, or "".
	Merged    string
	Conflicts workspace.Conflicts
	// Named is the last tree of Work whose reverts were named in place of a landing.
	Named string
	// Given is the tree that the present attempt went on from: a new copy's, or that which the last one saved.
	Given string
	// Checked is the tree that the last attempt's check was given. Unchecked is the last that a landing has
	// stopped at, and Showing is set while the copy shows such a tree in place of Work.
	Checked, Unchecked, Showing string
	Commits                     []workerCommit

	// Layout says what the folder holds. While it is empty, the folder is not the worker's doing.
	Layout workspace.Layout
	// Checking says that a check may have written in the folder.
	Checking bool
	// BeforeCheck is the tree of Work with the setup's files, as that check was given them.
	BeforeCheck string
	NeedsSetup  bool
	MissedSetup bool     // the folder was made anew between two attempts
	SetupFiles  []string // what the setup wrote, other than ignored files
	LeftOut     []string // the ignored files and folders that the task wrote
	Large       []string

	// Heads has the commit that each of the operator's repositories had checked out, by its folder.
	Heads map[string]string
	// Repos describes the copy's repositories. It is nil if they have yet to be made.
	Repos     []repoRecord
	RepoBegan store.Version // the work that they were made for
	ClassKey  string        // the one that Repos were made under
	HooksPath string        // the folder of the operator's git hooks, if that is among their files
	// GitCommands are the commands that the operator's git runs by itself, and HasFilter says that one is a filter.
	GitCommands []string
	HasFilter   bool
}

// shown is the layout of a whole copy with none of the operator's ignored files, which Path makes.
const shown workspace.Layout = "shown"

// openTask is a task's record, within one operation.
type openTask struct {
	*operation
	Task
	record
}

func (p *Project) recordFile(name string) string { return p.file("tasks", name+".json") }

func (op *operation) open(t Task) (*openTask, error) {
	opened := &openTask{operation: op, Task: t}
	if err := readJSON(op.recordFile(t.Name), &opened.record); err != nil {
		return nil, err
	}
	if opened.Snapshot.Commit == "" {
		opened.Prefix = op.prefix
	}
	return opened, nil
}

func (t Task) read(ctx context.Context, do func(*openTask) error) error {
	return t.Project.read(ctx, t.opening(do))
}

func (t Task) modify(ctx context.Context, do func(*openTask) error) error {
	return t.Project.modify(ctx, t.opening(do))
}

func (t Task) opening(do func(*openTask) error) func(*operation) error {
	return func(op *operation) error {
		opened, err := op.open(t)
		if err != nil {
			return err
		}
		return do(opened)
	}
}

// IsRecorded reports whether the task has ever been prepared. It needs no git.
func (t Task) IsRecorded() bool { return exists(t.Project.recordFile(t.Name)) }

// write stores the record.
func (t *openTask) write() error { return writeJSON(t.recordFile(t.Name), t.record) }

// checkTop refuses to apply stored paths once they would name other files.
func (t *openTask) checkTop() error {
	if t.Prefix == t.prefix {
		return nil
	}
	return api.Errorf(api.Conflict, "the project was %q in its repository when the task ran, and is now %q: put the repository back, or take the changes from `oyakata diff`",
		t.Prefix+"/", t.prefix+"/")
}

// folder is where the copy's runs write.
func (t *openTask) folder() string { return filepath.Join(t.Dir, fmt.Sprint("tree-", t.Number)) }

// beside names a file that belongs to the copy, and that no run can write unless it is given it.
func (t *openTask) beside(names ...string) string {
	return filepath.Join(t.folder()+".parts", filepath.Join(names...))
}

// refs names the folder of the copy's refs in the store.
func (t *openTask) refs() string { return t.refsOfCopy(t.Number) }

func (t Task) refsOfCopy(number int) string { return fmt.Sprint(refRoot, t.Name, "-", number) }

const refRoot = "refs/oyakata/"

// readJSON leaves v as it is if there is no file.
func readJSON(file string, v any) error {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(data, v)
	}
	if err != nil {
		return phrase.Errorf("read %s: %w", file, err)
	}
	return nil
}

// writeJSON returns once the file is on the disk, with its name.
func writeJSON(file string, v any) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	if err := atomicfile.WriteJSON(file, v, atomicfile.Synced); err != nil {
		return err
	}
	return atomicfile.SyncFolder(filepath.Dir(file))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
