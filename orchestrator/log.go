package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/statedir"
	"oyakata/internal/text"
	"oyakata/policy"
	"oyakata/workers"
)

const (
	defaultPage = 256 << 10
	maxPage     = 1 << 20
	// minPage holds several records, so that a page read backwards always has one that begins in it.
	minPage    = 16 << 10
	maxMatches = 200
)

// chapter is one run's part of a task's log.
type chapter struct {
	workers.Log
	heading string
}

// Log returns part of a task's readable log, which covers all of its attempts, or of the
// master's.
func (o *Orchestrator) Log(ctx context.Context, caller api.Caller, id int64, q api.LogQuery) (page api.LogPage, err error) {
	if err := o.allow(caller, policy.Monitor, "read logs"); err != nil {
		return page, err
	}
	if q.Tail < 0 || q.Size < 0 || q.Tail > 0 && q.Cursor != "" {
		return page, api.Errorf(api.Invalid, "give either a positive tail or a cursor")
	}
	if err := o.mayOpen(caller, id, "log"); err != nil {
		return page, err
	}
	q.Size = cmp.Or(min(q.Size, maxPage), defaultPage)
	_, err = o.until(ctx, min(q.Follow, maxWait), about([]int64{id}), func() (bool, error) {
		chapters, state, err := o.chapters(id, q.Raw)
		if err != nil {
			return false, err
		}
		switch {
		case q.Before != "":
			page, err = pageBefore(chapters, q)
		case q.Tail > 0:
			page, err = lastPage(chapters, q)
		default:
			page, err = pageAt(chapters, q)
		}
		page.State = state
		return page.Log != "" || state.Ended(), err
	})
	// Again, since a task can become withheld while its log is being followed.
	if refusal := o.mayOpen(caller, id, "log"); refusal != nil {
		return api.LogPage{}, refusal
	}
	if q.Raw {
		page.Raw, page.Log = []byte(page.Log), ""
	}
	return page, err
}

func (o *Orchestrator) chapters(id int64, raw bool) ([]chapter, api.State, error) {
	if id == api.MasterLog {
		state := api.Done
		if here, _ := statedir.Locked(o.opts.State.MasterLock()); here {
			state = api.Running
		}
		return []chapter{{Log: workers.Log{Dir: o.opts.State.MasterLog(), Raw: raw}}}, state, nil
	}
	t, err := o.board.Task(id)
	if err != nil {
		return nil, "", err
	}
	attempts, err := o.board.Attempts(id)
	var chapters []chapter
	for _, a := range attempts {
		c := chapter{Log: workers.Log{Dir: o.opts.State.Attempt(id, a.N), Kind: a.Kind, Raw: raw}}
		c.Over = a.N < t.Attempts || a.N == t.Attempts && t.State != api.Running && t.State != api.Waiting
		if a.N > 1 && !raw {
			c.heading = fmt.Sprintf("\n── attempt %d, on %s ──\n", a.N, a.Worker)
		}
		chapters = append(chapters, c)
		if dir := o.opts.State.Check(id, a.N); a.Check != "" && !raw && workers.HasOutput(dir) {
			chapters[len(chapters)-1].Over = true
			chapters = append(chapters, chapter{workers.Log{Dir: dir, Kind: workers.Shell, Over: c.Over}, "\n── check " + t.Check + " ──\n"})
		}
	}
	return chapters, t.State, err
}

func cursorAt(chapter int, offset int64) string { return fmt.Sprintf("%d.%d", chapter, offset) }

func parseCursor(cursor string, chapters []chapter) (at int, offset int64, err error) {
	if _, err := fmt.Sscanf(cmp.Or(cursor, "0.0"), "%d.%d", &at, &offset); err != nil || at < 0 || offset < 0 || at > max(len(chapters)-1, 0) {
		return 0, 0, api.Errorf(api.Invalid, "%.40q is not a cursor of this log: pass the one from the last page, or none to start again", cursor)
	}
	return at, offset, nil
}

// pageBefore reads backwards, so that a reader can scroll up through a log that it never holds whole.
func pageBefore(chapters []chapter, q api.LogQuery) (page api.LogPage, err error) {
	at, end := len(chapters)-1, int64(math.MaxInt64)
	if q.Before != "end" {
		if at, end, err = parseCursor(q.Before, chapters); err != nil {
			return page, err
		}
	}
	page.Cursor = cursorAt(0, 0)
	for i := min(at, len(chapters)-1); i >= 0; i, end = i-1, math.MaxInt64 {
		part, start, err := chapters[i].Before(end, max(q.Size-len(page.Log), minPage))
		if err != nil {
			return page, err
		}
		if page.Log = part.Text + page.Log; i == at {
			page.Cursor = cursorAt(i, part.Next)
		}
		if start > 0 {
			page.Start = cursorAt(i, start)
			break
		}
		page.Log = chapters[i].heading + page.Log
	}
	return page, nil
}

// SearchLog finds the lines of a task's log, or of the master's, that have some words.
func (o *Orchestrator) SearchLog(ctx context.Context, caller api.Caller, id int64, words string) (found api.LogMatches, err error) {
	if err := o.allow(caller, policy.Monitor, "read logs"); err != nil {
		return found, err
	}
	if words == "" || len(words) > api.MaxTitle {
		return found, api.Errorf(api.Invalid, "give between 1 and %d bytes to search for", api.MaxTitle)
	}
	chapters, _, err := o.chapters(id, false)
	found.Matches = []api.LogMatch{}
	for i := 0; i < len(chapters) && err == nil && !found.More; i++ {
		err = chapters[i].Search(ctx, words, func(line string, offset int64) bool {
			if found.More = len(found.Matches) == maxMatches; !found.More {
				found.Matches = append(found.Matches, api.LogMatch{Cursor: cursorAt(i, offset), Line: text.Line(line, 300)})
			}
			return !found.More
		})
	}
	if err = cmp.Or(o.mayOpen(caller, id, "log"), err); err != nil {
		return api.LogMatches{}, err
	}
	return found, nil
}

func pageAt(chapters []chapter, q api.LogQuery) (api.LogPage, error) {
	at, offset, err := parseCursor(q.Cursor, chapters)
	if err != nil {
		return api.LogPage{}, err
	}
	page := api.LogPage{Cursor: cursorAt(at, offset)}
	for i := at; i < len(chapters) && !page.More; i, offset = i+1, 0 {
		part, err := chapters[i].From(offset, q.Size-len(page.Log))
		if err != nil {
			return page, err
		}
		if i > at {
			part.Text = chapters[i].heading + part.Text
		}
		if page.Log != "" && len(page.Log)+len(part.Text) > q.Size {
			page.More = true
			break
		}
		page.Log, page.Cursor, page.More = page.Log+part.Text, cursorAt(i, part.Next), part.More
		if !chapters[i].Over {
			break
		}
	}
	return page, nil
}

func lastPage(chapters []chapter, q api.LogQuery) (api.LogPage, error) {
	page := api.LogPage{Cursor: cursorAt(0, 0)}
	for i, c := range slices.Backward(chapters) {
		lines, size := q.Tail-strings.Count(page.Log, "\n"), q.Size-len(page.Log)
		if lines <= 0 || size <= 0 {
			break
		}
		part, err := c.Tail(lines, size)
		if err != nil {
			return page, err
		}
		if i == len(chapters)-1 {
			page.Cursor = cursorAt(i, part.Next)
		}
		page.Log = part.Text + page.Log
		if strings.Count(part.Text, "\n") >= lines || len(part.Text)+len(c.heading) >= size-4 {
			break
		}
		page.Log = c.heading + page.Log
	}
	return page, nil
}
