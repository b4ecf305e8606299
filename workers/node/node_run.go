package node

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/runlog"
	"oyakata/internal/statedir"
	"oyakata/internal/workspace"
	"oyakata/policy"
	"oyakata/workers"
)

// A growing log is sent to the hub every logInterval, in pieces of up to logPieceSize.
const (
	logInterval  = 200 * time.Millisecond
	logPieceSize = 256 << 10
)

// localRun is one run, as the node that runs it sees it.
type localRun struct {
	storedOrder
	node *node
	dir  string
	// taskMu is shared by the runs of one task, so that one at a time uses the task's folder.
	taskMu *sync.Mutex

	progress     atomic.Pointer[workers.Progress]
	sentProgress workers.Progress
	sentLog      map[int64]int64 // how much the hub has of each of the log's files
}

func (r *localRun) attempt() int {
	name, _ := parseRunName(r.Run)
	return name.attempt
}

func (r *localRun) path(file string) string { return filepath.Join(r.dir, file) }

func (r *localRun) taskPath(name string) string { return r.node.path(tasksFolder, r.Task, name) }

// retry calls try until it succeeds, it fails with an error that is not transient, or ctx ends.
func retry(ctx context.Context, try func() error) error {
	for ; ctx.Err() == nil; sleep(ctx, retryInterval) {
		if err := try(); !isTransient(err) {
			return cmp.Or(ctx.Err(), err)
		}
	}
	return ctx.Err()
}

// runAndReport takes the run from wherever it is until JetStream has its ending, or ctx ends. Every
// step can be repeated, so a later process of the node can carry on.
func (r *localRun) runAndReport(ctx context.Context) {
	n := r.node
	var e ending
	for load(r.path(endingFile), &e) != nil {
		r.taskMu.Lock()
		err := r.runToEnding(ctx)
		r.taskMu.Unlock()
		if ctx.Err() != nil {
			return
		}
		if err != nil && !statedir.Temporary(err) {
			workers.Kill(r.dir, "abandoned")
			e = ending{Run: r.Run}
			fail(&e.Outcome, phrase.NodeAbandoned.With(n.Invitation.Name, r.taskPath(""), phrase.Of(err)))
			break
		}
		if err != nil {
			n.Log.Error().Err(err).Str("run", r.Run).Msg("cannot record a run; will try again")
			sleep(ctx, requestTimeout)
		}
	}
	// A hub of another protocol would discard an ending that it cannot read, so wait to be admitted.
	select {
	case <-n.admitted:
		r.report(ctx, e)
	case <-ctx.Done():
	}
}

// report sends the rest of the log, then the changes, then the ending. So the hub has all of the run
// by the time that it learns of the end.
func (r *localRun) report(ctx context.Context, e ending) {
	n := r.node
	if retry(ctx, func() error { return r.sendLog(ctx) }) != nil {
		return
	}
	for _, c := range e.Changes {
		err := retry(ctx, func() error {
			return n.upload(ctx, n.channel, returnedObject(c.Folder, r.Run), r.path(c.Folder+".bundle"))
		})
		if err != nil {
			e.Changes = nil
			fail(&e.Outcome, phrase.NodeChangesNotSent.With(r.taskPath(c.Folder), n.Invitation.Name, phrase.Of(err)))
		}
	}
	for ; ctx.Err() == nil; sleep(ctx, retryInterval) {
		if n.publish(ctx, n.channel, endings, r.Run, e) == nil {
			_ = os.WriteFile(r.path(reportedFile), nil, 0o600) // if this fails, the ending is only sent twice
			n.Log.Info().Str("run", r.Run).Msg(cmp.Or(string(e.Outcome.Reason), "done"))
			return
		}
	}
}

// runToEnding starts or follows the run, bundles its changes, and writes its ending.
func (r *localRun) runToEnding(ctx context.Context) error {
	n := r.node
	a := cmp.Or(r.Assignment, &assignment{}) // a run that was stopped before it arrived has none
	var worker workers.Worker
	if i := slices.IndexFunc(n.Offer.Workers, func(w workers.Worker) bool { return w.Name == a.Delegation.Worker }); i >= 0 {
		worker = n.Offer.Workers[i]
	}
	cannotStart := r.prepare(ctx, a)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	launch := func() (launch workers.Launch, err error) {
		if cannotStart == nil {
			launch, cannotStart = r.launch(worker.ForFiles(r.Assignment.Delegation.Files))
		}
		return launch, cannotStart
	}
	run := workers.Run{Dir: r.dir, Phase: a.Phase, Kind: a.Kind, Worker: a.Delegation.Worker, Boot: r.Boot, Earlier: a.Earlier, Pricing: worker.Pricing(a.Delegation.Model)}
	stopSendingLog := r.sendLogInBackground(ctx)
	outcome, err := n.runner.Run(ctx, run, launch, func(p workers.Progress) { r.progress.Store(&p) })
	stopSendingLog()
	if err != nil {
		return err
	}
	if cannotStart != nil && outcome.Reason == api.ReasonError && !outcome.Stopped && outcome.ExitCode == nil {
		outcome.Failure = phrase.Of(cannotStart) // the shim's record keeps only the words
	}
	if err := os.MkdirAll(r.dir, 0o700); err != nil { // the run is lost if this was removed, and the hub must hear so
		return err
	}
	e := ending{Run: r.Run, Outcome: outcome}
	if mayHaveRun := exists(r.path(preparedFile)) || outcome.ExitCode != nil; mayHaveRun {
		for _, sent := range a.Folders {
			err := r.bundleChanges(ctx, sent, &e)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err != nil {
				fail(&e.Outcome, phrase.NodeChangesNotPacked.With(r.taskPath(sent.Folder), n.Invitation.Name, phrase.Of(err)))
			}
		}
	}
	return save(r.path(endingFile), e)
}

// prepare gets the folders of a run that has yet to start ready. An error says why it must not start.
func (r *localRun) prepare(ctx context.Context, a *assignment) error {
	n := r.node
	switch {
	case workers.Begun(r.dir):
		return nil
	case a.Outdated:
		return failed(phrase.NodeOrderTooOld, n.Invitation.Name)
	case exists(r.path(preparedFile)):
		return nil
	}
	n.Log.Info().Str("run", r.Run).Str("worker", a.Delegation.Worker).Msg("starting")
	err := retry(ctx, func() error {
		if workers.Begun(r.dir) { // it has been stopped meanwhile
			return nil
		}
		return r.downloadFolders(ctx)
	})
	if err != nil {
		return failed(phrase.NodeSetUpFailed, n.Invitation.Name, phrase.Of(err))
	}
	return nil
}

// launch adds to the hub's job what belongs to this machine. It refuses a job that the node can no
// longer run as the hub meant it to be run.
func (r *localRun) launch(worker workers.Worker) (workers.Launch, error) {
	n, a := r.node, r.Assignment
	name, work := n.Invitation.Name, r.taskPath(workFolder)
	switch {
	case a.Phase.Script != "" && !exists(work):
		return workers.Launch{}, failed(phrase.NodeFolderGone, name)
	case a.Phase.Script != "": // it needs no worker
	case worker.Kind != a.Kind:
		return workers.Launch{}, failed(phrase.NodeWorkerGone, name, a.Delegation.Worker)
	case a.Confine != nil && a.Confine.Offline && worker.Locality != api.Local:
		return workers.Launch{}, failed(phrase.NodeNotLocal, a.Delegation.Worker, name)
	}
	launch := workers.Launch{Job: a.Job, Host: workers.Host{
		Worker: worker, Root: work, State: n.Dir, WorkDir: work, Private: r.taskPath("private"),
		Scratch: r.taskPath(scratchFolder), Support: n.Support, Grants: n.Grants,
		Env: n.Env, Bin: n.Bin, HubURL: "http://" + n.identity.Address, Limits: n.Limits,
	}}
	launch.Delegation.Access = policy.Lower(a.Delegation.Access, cmp.Or(worker.Access, a.Delegation.Access))
	launch.Vars = append(slices.Clone(a.Vars), "OYAKATA_NODE="+name)
	if a.Confine == nil || a.Confine.Output == "" {
		launch.View = workspace.View{Top: work, Folder: work}
	}
	if a.Confine == nil {
		return launch, nil
	}
	confine := *a.Confine
	if classified := confine.Offline || len(confine.Own) > 0; classified && confine.Isolated && !n.Offer.Sandbox {
		return workers.Launch{}, failed(phrase.NodeNoSandbox, name)
	}
	confine.Isolated = confine.Isolated && n.Offer.Sandbox
	if exists(n.File) {
		launch.Hide = []string{n.File}
	}
	if confine.Output != "" {
		confine.Output = r.taskPath(outputFolder)
		launch.Context = strings.ReplaceAll(launch.Context, a.Confine.Output, confine.Output)
	}
	launch.Confine = &confine
	return launch, nil
}

// sendLogInBackground keeps the hub's copy of the log up to date, until stop has returned.
func (r *localRun) sendLogInBackground(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var sender sync.WaitGroup
	sender.Go(func() {
		for sleep(ctx, logInterval) {
			_ = r.sendLog(ctx) // the next call carries on from where this one failed
		}
	})
	return func() {
		cancel()
		sender.Wait()
	}
}

// sendLog sends the hub what it lacks of the log, and the latest progress.
func (r *localRun) sendLog(ctx context.Context) error {
	for {
		piece := logPiece{Run: r.Run, Progress: *cmp.Or(r.progress.Load(), &r.sentProgress)}
		piece.Files, piece.File, piece.Data = runlog.Uncopied(r.dir, r.sentLog, logPieceSize)
		piece.Offset = r.sentLog[piece.File]
		if len(piece.Data) == 0 && piece.Progress == r.sentProgress {
			return nil
		}
		if _, err := r.node.request(ctx, logs, piece); err != nil {
			return transient{err}
		}
		r.sentLog[piece.File] = piece.Offset + int64(len(piece.Data))
		r.sentProgress = piece.Progress
	}
}
