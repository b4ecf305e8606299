package node

import (
	"context"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/runlog"
	"oyakata/internal/text"
	"oyakata/internal/workspace/parcel"
	"oyakata/workers"
)

// findRun returns the folder of a run that a node has named, if the run was given to that node.
func (h *Hub) findRun(node, run string) (*runFolder, bool) {
	name, ok := parseRunName(run)
	if !ok {
		return nil, false
	}
	f := &runFolder{name: name, dir: h.state.Attempt(name.task, name.attempt)}
	switch name.phase {
	case workers.PhaseSetup:
		f.dir = h.state.Setup(name.task, name.attempt)
	case workers.PhaseCheck:
		f.dir = h.state.Check(name.task, name.attempt)
	}
	return f, load(f.path(recordFile), &f.record) == nil && f.Run == run && f.Node == node
}

// handleLog copies a piece of a run's log. It acknowledges a piece that it has no use for too, so that
// the node goes on to the next.
func (h *Hub) handleLog(_ *session, m member, msg *nats.Msg) {
	var piece logPiece
	if m.decrypt(logs, msg.Data, &piece) != nil {
		return
	}
	if f, ok := h.findRun(m.node, piece.Run); ok && !f.has(outcomeFile) {
		if err := runlog.Mirror(f.dir, piece.Files, piece.File, piece.Offset, piece.Data); err != nil {
			h.log.Error().Err(err).Int64("task_id", f.name.task).Msg("cannot keep a node's log")
		}
		h.updateWatcher(f.dir, func(w *watcher) { w.progress = boundProgress(piece.Progress) })
	}
	_ = msg.Respond(nil)
}

// handleEnding puts an ending, and the bundles of its changes, on disk. A second copy changes nothing.
// The ending of a run that was taken for lost goes to the owner, and its changes are kept as patches.
func (h *Hub) handleEnding(ctx context.Context, s *session, c channel, e ending) error {
	f, ok := h.findRun(c.node, e.Run)
	if !ok || f.has(endingFile) {
		return nil
	}
	e.Outcome = boundObstacle(e.Outcome, time.Now())
	e.Outcome.Progress = boundProgress(e.Outcome.Progress)
	e.Outcome.Result = text.Clip(e.Outcome.Result, api.MaxResult)
	e.Outcome.LeftOut = boundNames(e.Outcome.LeftOut)
	e.Changes = slices.DeleteFunc(e.Changes[:min(len(e.Changes), 2)], func(c change) bool {
		knownFolder := c.Folder == workFolder || c.Folder == outputFolder
		return !knownFolder || !parcel.IsID(c.To) || !slices.Contains(f.Objects, sentObject(c.From, f.Run))
	})
	for _, change := range e.Changes {
		// If a bundle is missing for good, applyChanges reports that.
		if err := s.download(ctx, c, returnedObject(change.Folder, e.Run), f.path(change.Folder+".bundle")); isTransient(err) {
			return err
		}
	}
	if inTime, err := h.saveUnless(f, lostFile, endingFile, e); inTime {
		h.wakeWatcher(f.dir)
		return err
	}
	problems := h.applyChanges(ctx, f, &e, true)
	e.Outcome.Failure = phrase.Paragraphs(e.Outcome.Failure, problems)
	if err := h.owner.Late(f.name.task, f.name.attempt, e.Outcome); err != nil {
		return err
	}
	defer h.removeBundles(ctx, f, e)
	return save(f.path(endingFile), e)
}

// saveUnless saves v in a run's folder unless the file rival is there, and reports whether it tried.
// It settles the race between a run's ending and its being given up for lost.
func (h *Hub) saveUnless(f *runFolder, rival, file string, v any) (bool, error) {
	h.endingMu.Lock()
	defer h.endingMu.Unlock()
	if f.has(rival) {
		return false, nil
	}
	return true, save(f.path(file), v)
}
