package node

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/runlog"
	"oyakata/internal/text"
	"oyakata/internal/workspace/parcel"
	"oyakata/workers"
)

// placed is a run that a node has named.
type placed struct {
	record
	dir     string
	task    int64
	attempt int
}

// find returns a run, if it is one that was given to this node.
func (h *Hub) find(node, run string) (p placed, ok bool) {
	parts := strings.Split(run, "-")
	if len(parts) < 3 {
		return p, false
	}
	if _, err := fmt.Sscan(parts[0]+" "+parts[2], &p.task, &p.attempt); err != nil {
		return p, false
	}
	if p.dir = h.state.Attempt(p.task, p.attempt); len(parts) > 3 {
		p.dir = h.state.Check(p.task, p.attempt)
	}
	return p, load(filepath.Join(p.dir, recordFile), &p.record) == nil && p.Run == run && p.Node == node
}

// logged copies a piece of a run's log. A piece that is no use is acknowledged too, so that the node goes on.
func (h *Hub) logged(_ *session, m member, msg *nats.Msg) {
	var piece logPiece
	if m.open(logs, msg.Data, &piece) != nil {
		return
	}
	if p, ok := h.find(m.node, piece.Run); ok && !exists(filepath.Join(p.dir, outcomeFile)) {
		if err := runlog.Mirror(p.dir, piece.Files, piece.File, piece.Offset, piece.Data); err != nil {
			h.log.Error().Err(err).Int64("task_id", p.task).Msg("cannot keep a node's log")
		}
		h.watch(p.dir, false, func(w *watcher) { w.progress = bounded(piece.Progress) })
	}
	_ = msg.Respond(nil)
}

// bounded holds what a node says to what a local run could.
func bounded(p workers.Progress) workers.Progress {
	p.Step, p.Session, p.Model = text.Line(p.Step, workers.StepLength), text.Head(p.Session, 300), text.Head(p.Model, 300)
	u := &p.Usage
	u.InputTokens, u.OutputTokens, u.CachedTokens, u.CostUSD = max(u.InputTokens, 0), max(u.OutputTokens, 0), max(u.CachedTokens, 0), max(u.CostUSD, 0)
	return p
}

// ended puts an ending, and its changes, on disk. A second copy changes nothing.
func (h *Hub) ended(ctx context.Context, s *session, c channel, e ending) error {
	p, ok := h.find(c.node, e.Run)
	if !ok || exists(filepath.Join(p.dir, endingFile)) {
		return nil
	}
	out := &e.Outcome
	out.Progress, out.Result = bounded(out.Progress), text.Clip(out.Result, api.MaxResult)
	if words := out.Failure.String(); len(words) > api.MaxMessage {
		out.Failure = phrase.Text(text.Clip(words, api.MaxMessage))
	}
	e.Changes = slices.DeleteFunc(e.Changes[:min(len(e.Changes), 2)], func(c change) bool {
		return c.Folder != workFolder && c.Folder != outputFolder || !parcel.IsID(c.To) || !slices.Contains(p.Objects, outObject(c.From, p.Run))
	})
	for _, change := range e.Changes {
		// If it is missing for good, unpack says so.
		if err := s.download(ctx, c, backObject(change.Folder, e.Run), filepath.Join(p.dir, change.Folder+".bundle")); isTransient(err) {
			return err
		}
	}
	h.ending.Lock()
	late := exists(filepath.Join(p.dir, lostFile))
	if !late {
		defer h.ending.Unlock()
		defer h.watch(p.dir, false, func(*watcher) {})
		return save(filepath.Join(p.dir, endingFile), e)
	}
	h.ending.Unlock()
	out.Failure = phrase.Paragraphs(out.Failure, phrase.Text(h.unpack(ctx, p.dir, p.task, p.record, e, false)))
	if err := h.owner.Late(p.task, p.attempt, *out); err != nil {
		return err
	}
	defer h.clear(ctx, p.dir, p.record, e)
	return save(filepath.Join(p.dir, endingFile), e)
}
