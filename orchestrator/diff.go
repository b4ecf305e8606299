package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/internal/workspace"
	"oyakata/internal/workspace/patch"
	"oyakata/policy"
)

// maxDiff bounds what is kept in memory of one patch.
const maxDiff = 32 << 20

// listedFiles bounds the list with which a folded diff opens.
const listedFiles = 60

// Diff returns part of the patch that accepting a task brings, or brought; or that releasing it would. A
// worker may read that of a task which its own follows or reviews.
func (o *Orchestrator) Diff(ctx context.Context, caller api.Caller, id int64, q api.DiffQuery) (page api.DiffPage, err error) {
	if !o.isGivenWorkOf(caller, id) {
		if err := o.authorize(caller, policy.Monitor, "read diffs, other than those of the tasks that its own follows"); err != nil {
			return page, err
		}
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
	space, err := o.workspaceToRead(caller, t)
	if err != nil {
		return page, err
	}
	all, files, fingerprint, err := o.readPatch(ctx, t, space, q)
	if err != nil {
		return page, err
	}
	page.Attempt = t.Attempts
	if q.Stat {
		page.Files = files
	}
	if q.Cursor == "" {
		page.ChangesHash, err = o.changesHash(t, fingerprint)
		if err != nil {
			return page, err
		}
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

// workspaceToRead returns where a caller finds t's changes. Released files are shown against those that they
// replaced, which were never released, and so only to a caller from whom nothing is withheld.
func (o *Orchestrator) workspaceToRead(caller api.Caller, t *bulletin.Task) (workspace.Workspace, error) {
	space := o.workspaceOf(t)
	if output, ok := space.(workspace.Output); ok && t.Released && !t.ToRelease() && readerOf(o.board.View, caller).SeesAll() {
		return output.Released()
	}
	return space, nil
}

// isGivenWorkOf reports whether the caller is a worker whose task depends on, is built on or reviews another.
func (o *Orchestrator) isGivenWorkOf(caller api.Caller, id int64) bool {
	if caller.Role != api.Worker {
		return false
	}
	own, err := o.board.Task(caller.TaskID)
	return err == nil && (own.ReviewOf == id || slices.Contains(own.DependsOn, id) ||
		slices.ContainsFunc(own.BuiltOn, func(used bulletin.Run) bool { return used.Task == id }))
}

// readPatch returns all of the text that q asks for of t's changes, with the files in it.
func (o *Orchestrator) readPatch(ctx context.Context, t *bulletin.Task, space workspace.Workspace, q api.DiffQuery) (all string, files []api.FileStat, fingerprint string, err error) {
	kept := &limitedBuffer{room: maxDiff}
	filter := &patch.Filter{Out: kept, File: q.File, Fold: q.Folded}
	if q.Stat {
		filter.Out = io.Discard
	}
	if filter.Paths, err = o.pathsInPatch(ctx, q.Paths); err != nil {
		return "", nil, "", err
	}
	if fingerprint, err = space.Diff(ctx, !t.State.Ended() || t.KeptOut(), filter); err != nil {
		return "", nil, "", err
	}
	files, err = filter.Close()
	all = kept.text.String()
	if kept.room < 0 {
		all += "\n[… cut at " + text.Size(maxDiff) + "; the files are under `oyakata path " + strconv.FormatInt(t.ID, 10) + "` …]\n"
	}
	switch {
	case len(files) == 0 && len(q.Paths) > 0:
		err = api.Errorf(api.NotFound, "task %d changes nothing in %s: ask for its list of files", t.ID, text.Files(q.Paths))
	case q.Stat:
		all = patch.List(files, len(files))
	case q.Folded && len(files) > 0:
		all = patch.List(files, listedFiles) + "\n" + all
	}
	return all, files, fingerprint, err
}

// pathsInPatch returns how a patch may name some paths of the project, which may lie in a larger repository.
func (o *Orchestrator) pathsInPatch(ctx context.Context, paths []string) (names []string, err error) {
	if len(paths) > api.MaxList {
		return nil, api.Errorf(api.Invalid, "there are %d paths; the limit is %d: name their folder instead", len(paths), api.MaxList)
	}
	if len(paths) == 0 {
		return nil, nil
	}
	prefix, _ := o.copies.Prefix(ctx) // without git there is none
	for _, name := range paths {
		if relative, err := filepath.Rel(o.opts.Root, name); err == nil { // it is absolute
			name = relative
		}
		names = append(names, path.Clean(name), path.Join(prefix, name))
	}
	return names, nil
}

// diffForBrief returns up to size bytes of t's folded diff, or "" if it has none.
func (o *Orchestrator) diffForBrief(t *bulletin.Task, size int) string {
	if t.Changes == workspace.None {
		return ""
	}
	all, _, _, err := o.readPatch(o.ctx, t, o.workspaceOf(t), api.DiffQuery{Folded: true})
	if err != nil || len(all) > size {
		all = text.Head(all, size) + fmt.Sprintf("\n[… get_diff or `oyakata diff %d` has the rest …]", t.ID)
	}
	return strings.ToValidUTF8(all, "\uFFFD")
}

// limitedBuffer keeps the first of what is written to it.
type limitedBuffer struct {
	text strings.Builder
	room int
}

func (c *limitedBuffer) Write(p []byte) (int, error) {
	c.text.Write(p[:max(0, min(len(p), c.room))])
	c.room -= len(p)
	return len(p), nil
}
