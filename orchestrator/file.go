package orchestrator

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/workspace"
)

// filePageSize is how many bytes of a file one call returns.
const filePageSize = 4 << 20

// File returns part of one of a task's files, named as its diff names it. It is for what a diff cannot
// show, and for the operator alone.
func (o *Orchestrator) File(ctx context.Context, caller api.Caller, id int64, name, cursor string) (page api.FilePage, err error) {
	if err := o.Administer(caller, "download a task's files"); err != nil {
		return page, err
	}
	offset, err := strconv.ParseInt(cmp.Or(cursor, "0"), 10, 64)
	if err != nil || offset < 0 {
		return page, api.Errorf(api.Invalid, "give the cursor from the last page, or none")
	}
	unlock := o.locks.lock(id)
	defer unlock()
	t, err := o.board.Task(id)
	if err != nil {
		return page, err
	}
	file, err := o.openFile(ctx, caller, t, name)
	if err != nil {
		return page, api.Errorf(api.NotFound, "task %d's file %.200q cannot be read (%v): look under `oyakata path %d`", id, name, err, id)
	}
	defer file.Close()
	page.Raw, err = io.ReadAll(io.NewSectionReader(file, offset, filePageSize))
	page.Cursor, page.More = strconv.FormatInt(offset+int64(len(page.Raw)), 10), len(page.Raw) == filePageSize
	return page, err
}

// openFile opens a file of t's. No link leads it out of the task's folder.
func (o *Orchestrator) openFile(ctx context.Context, caller api.Caller, t *bulletin.Task, name string) (*os.File, error) {
	space, err := o.workspaceToRead(caller, t)
	if err != nil {
		return nil, err
	}
	if output, ok := space.(workspace.Output); ok {
		return output.Open(name)
	}
	dir, err := space.Path(ctx, !t.State.Ended())
	if err != nil {
		return nil, err
	}
	// A diff names files from the top of the repository, in which the project may be a folder.
	prefix, _ := o.copies.Prefix(ctx) // without git there is none
	root, err := os.OpenRoot(strings.TrimSuffix(dir, filepath.Join("/", prefix)))
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO must not block
}
