package orchestrator

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/policy"
)

// maxDiff bounds what is kept in memory of one patch.
const maxDiff = 32 << 20

// Diff returns part of the patch that accepting a task brings, or brought; or that releasing it would.
func (o *Orchestrator) Diff(ctx context.Context, caller api.Caller, id int64, q api.LogQuery) (page api.DiffPage, err error) {
	if err := o.authorize(caller, policy.Monitor, "read diffs"); err != nil {
		return page, err
	}
	t, err := o.board.Task(id)
	if err != nil {
		return page, err
	}
	if err := o.checkReadable(caller, id, "diff"); err != nil {
		return page, err
	}
	offset, err := strconv.Atoi(cmp.Or(q.Cursor, "0"))
	if err != nil || offset < 0 || q.Tail < 0 || q.Size < 0 {
		return page, api.Errorf(api.Invalid, "give the cursor from the last page, a positive tail, or neither")
	}
	patch := &limitedBuffer{room: maxDiff}
	fingerprint, err := o.workspaceOf(t).Diff(ctx, !t.State.Ended() || t.Unmerged(), patch)
	if err != nil {
		return page, err
	}
	page.Attempt = t.Attempts
	if q.Cursor == "" {
		page.ChangesHash, err = o.changesHash(t, fingerprint)
		if err != nil {
			return page, err
		}
	}
	all := patch.kept.String()
	if patch.room < 0 {
		all += "\n[… cut at " + text.Size(maxDiff) + "; the files are under `oyakata path " + strconv.FormatInt(id, 10) + "` …]\n"
	}
	size := cmp.Or(q.Size, 2*maxDiff)
	if q.Tail > 0 {
		offset = len(all) - len(text.Tail(text.LastLines(all, q.Tail), size))
	}
	part := text.Head(all[min(offset, len(all)):], size)
	page.Cursor, page.More = strconv.Itoa(offset+len(part)), offset+len(part) < len(all)
	if q.Raw {
		page.Raw = []byte(part)
	} else {
		page.Diff = strings.ToValidUTF8(part, "\uFFFD")
	}
	return page, nil
}

// limitedBuffer keeps the first of what is written to it.
type limitedBuffer struct {
	kept strings.Builder
	room int
}

func (c *limitedBuffer) Write(p []byte) (int, error) {
	c.kept.Write(p[:max(0, min(len(p), c.room))])
	c.room -= len(p)
	return len(p), nil
}
