package orchestrator

import (
	"os"
	"path/filepath"
	"time"

	"oyakata/internal/wait"
	"oyakata/workers"
)

// Making a task's folders and files can take a quarter of the time in which it starts. So one task's are
// made ahead of need, as one shim is. Nothing depends on this: whatever is missing is made as usual.

// spareDelay keeps the next spare folder from competing with the start of a task.
const spareDelay = 20 * time.Millisecond

func (o *Orchestrator) makeSpareFolder() {
	state := o.opts.State
	if wait.Sleep(o.ctx, spareDelay) == nil {
		firstRun := filepath.Join(state.SpareTask(), filepath.Base(state.Attempt(0, 1)))
		o.hasSpareFolder.Store(workers.PermitAhead(firstRun) == nil)
	}
}

// useSpareFolder gives the spare folder to a task, and reports whether it could. It cannot if that is not
// ready, or the task has a folder.
func (o *Orchestrator) useSpareFolder(id int64) bool {
	if !o.hasSpareFolder.Swap(false) {
		return false
	}
	defer o.jobs.Go(o.makeSpareFolder)
	return os.Rename(o.opts.State.SpareTask(), o.opts.State.Task(id)) == nil
}
