package node

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/runlog"
	"oyakata/internal/statedir"
	"oyakata/policy"
	"oyakata/workers"
)

const (
	// glance is how often a growing log is passed on, in pieces of logPieceSize.
	glance       = 200 * time.Millisecond
	logPieceSize = 256 << 10
)

// job is one run on a node.
type job struct {
	*node
	received
	dir string

	progress atomic.Pointer[workers.Progress]
	told     workers.Progress
	copied   map[int64]int64 // how much the hub has of each of the log's files
}

func (j *job) attempt() int {
	n, _ := strconv.Atoi(append(strings.Split(j.Run, "-"), "", "")[2])
	return n
}

func (j *job) file(name string) string { return filepath.Join(j.dir, name) }

func (j *job) inTask(name string) string { return j.path("tasks", j.Task, name) }

// persist tries until do succeeds, or fails for good, or ctx ends.
func persist(ctx context.Context, do func() error) error {
	for ; ctx.Err() == nil; sleep(ctx, beat/2) {
		if err := do(); !isTransient(err) {
			return cmp.Or(ctx.Err(), err)
		}
	}
	return ctx.Err()
}

// attend sees the run through to the hub's having its ending. Each step is safe to come to again.
func (j *job) attend(ctx context.Context, task *taskLock) {
	var e ending
	for load(j.file(endingFile), &e) != nil {
		task.Lock()
		err := j.work(ctx)
		if task.Unlock(); ctx.Err() != nil {
			return
		}
		if err != nil && !statedir.Temporary(err) {
			workers.Kill(j.dir, "abandoned")
			e = ending{Run: j.Run}
			e.spoil(fmt.Errorf("node %s could not see it through, and stopped it; its files are in %s there: %w", j.Invitation.Name, j.inTask(""), err))
			break
		}
		if err != nil {
			j.Log.Error().Err(err).Str("run", j.Run).Msg("cannot record a run; will try again")
			sleep(ctx, patience)
		}
	}
	// The log first, so that it is whole when the task ends.
	if persist(ctx, func() error { return j.copyLog(ctx) }) != nil {
		return
	}
	for _, c := range e.Changes {
		err := persist(ctx, func() error { return j.upload(ctx, j.channel, backObject(c.Folder, j.Run), j.file(c.Folder+".bundle")) })
		if err != nil {
			e.Changes = nil
			e.spoil(fmt.Errorf("its changes could not be sent, and are in %s on node %s: %w", j.inTask(c.Folder), j.Invitation.Name, err))
		}
	}
	for ; ctx.Err() == nil; sleep(ctx, beat/2) {
		if j.publish(ctx, j.channel, endings, j.Run, e) == nil {
			_ = os.WriteFile(j.file(reportedFile), nil, 0o600) // otherwise it is only sent twice
			j.Log.Info().Str("run", j.Run).Msg(cmp.Or(string(e.Outcome.Reason), "done"))
			return
		}
	}
}

func (e *ending) spoil(err error) {
	e.Outcome.Reason, e.Outcome.Failure = cmp.Or(e.Outcome.Reason, api.ReasonError), phrase.Paragraphs(phrase.Of(err), e.Outcome.Failure)
}

// work runs the worker, and writes the ending.
func (j *job) work(ctx context.Context) error {
	a := cmp.Or(j.Assignment, &assignment{}) // one that was stopped before it came has none
	var unprepared error
	if !exists(j.file(preparedFile)) && !workers.Begun(j.dir) {
		j.Log.Info().Str("run", j.Run).Str("worker", a.Delegation.Worker).Msg("starting")
		if unprepared = persist(ctx, func() error { return j.prepare(ctx) }); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	w := workers.Worker{}
	if i := slices.IndexFunc(j.Offer.Workers, func(w workers.Worker) bool { return w.Name == a.Delegation.Worker }); i >= 0 {
		w = j.Offer.Workers[i]
	}
	copying, stop := context.WithCancel(ctx)
	var copier sync.WaitGroup
	copier.Go(func() {
		for sleep(copying, glance); copying.Err() == nil; sleep(copying, glance) {
			_ = j.copyLog(copying) // the next look goes on from where this one came to
		}
	})
	run := workers.Run{Dir: j.dir, Phase: a.Phase, Kind: a.Kind, Boot: j.Boot, Earlier: a.Earlier, Unpriced: w.BaseURL != ""}
	outcome, err := j.runner.Run(ctx, run, func() (workers.Launch, error) {
		if unprepared != nil {
			return workers.Launch{}, fmt.Errorf("node %s could not set its files up: %w", j.Invitation.Name, unprepared)
		}
		return j.describe(w)
	}, func(p workers.Progress) { j.progress.Store(&p) })
	stop()
	if copier.Wait(); err != nil {
		return err
	}
	if err := os.MkdirAll(j.dir, 0o700); err != nil { // the run is lost if this was removed, and the hub must hear so
		return err
	}
	e := ending{Run: j.Run, Outcome: outcome}
	for _, s := range a.Folders {
		if !exists(j.file(preparedFile)) && outcome.ExitCode == nil { // nothing ran
			break
		}
		if err := j.collect(ctx, s, &e); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			e.spoil(fmt.Errorf("its changes could not be packed, and are in %s on node %s: %w", j.inTask(s.Folder), j.Invitation.Name, err))
		}
	}
	return save(j.file(endingFile), e)
}

// describe makes the node's own workers.Launch of the assignment.
func (j *job) describe(w workers.Worker) (workers.Launch, error) {
	a, work, url := j.Assignment, j.inTask(workFolder), "http://"+j.self.Address
	switch {
	case a.Phase.Script != "" && !exists(work):
		return workers.Launch{}, fmt.Errorf("node %s no longer has the task's folder", j.Invitation.Name)
	case a.Phase.Script != "":
	case w.Kind != a.Kind:
		return workers.Launch{}, fmt.Errorf("node %s no longer offers worker %s", j.Invitation.Name, a.Delegation.Worker)
	case a.Confine != nil && a.Confine.Offline && w.Locality != api.Local:
		return workers.Launch{}, fmt.Errorf("worker %s on node %s is no longer local", a.Delegation.Worker, j.Invitation.Name)
	}
	job := workers.Launch{Job: a.Job, Host: workers.Host{
		Worker: w, Root: work, State: j.Dir, WorkDir: work, Private: j.inTask("private"), Env: j.Env, Bin: j.Bin, HubURL: url, Limits: j.Limits,
	}}
	job.Delegation.Access = policy.Lower(a.Delegation.Access, cmp.Or(w.Access, a.Delegation.Access))
	job.Vars = append(slices.Clone(a.Vars), "OYAKATA_NODE="+j.Invitation.Name)
	if a.Confine != nil {
		c := *a.Confine
		if job.Confine = &c; c.Isolated && !j.Offer.Sandbox && (c.Offline || len(c.Own) > 0) {
			return job, fmt.Errorf("node %s has no sandbox for classified work: install bubblewrap there", j.Invitation.Name)
		}
		if exists(j.File) {
			job.Hide = []string{j.File}
		}
		if c.Isolated = c.Isolated && j.Offer.Sandbox; c.Output == "" {
			job.Tree = work
		} else {
			c.Output = j.inTask(outputFolder)
			job.Context = strings.ReplaceAll(job.Context, a.Confine.Output, c.Output)
		}
	}
	return job, nil
}

// copyLog sends the hub what it lacks of the log, and the latest step.
func (j *job) copyLog(ctx context.Context) error {
	for {
		piece := logPiece{Run: j.Run, Progress: *cmp.Or(j.progress.Load(), &j.told)}
		piece.Files, piece.File, piece.Data = runlog.Uncopied(j.dir, j.copied, logPieceSize)
		if piece.Offset = j.copied[piece.File]; len(piece.Data) == 0 && piece.Progress == j.told {
			return nil
		}
		if _, err := j.ask(ctx, logs, piece); err != nil {
			return transient{err}
		}
		j.copied[piece.File], j.told = piece.Offset+int64(len(piece.Data)), piece.Progress
	}
}
