// Package tasklog reads the logs of several runs as one, a page at a time.
package tasklog

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/workers"
)

const (
	// minPage holds several records, so that a page read backwards always has one that begins in it.
	minPage    = 16 << 10
	maxMatches = 200
)

// Part is one run's part of a Log.
type Part struct {
	workers.Log
	Attempt int
	Heading string
}

// Log is a task's runs, oldest first.
type Log []Part

// Page returns the page that q asks for. q.Size must be set.
func (l Log) Page(q api.LogQuery) (api.LogPage, error) {
	switch {
	case q.Before != "":
		return l.pageBefore(q)
	case q.Tail > 0:
		return l.lastPage(q)
	}
	return l.pageAt(q)
}

// Search finds the first lines that have some words.
func (l Log) Search(ctx context.Context, words string) (found api.LogMatches, err error) {
	found.Matches = []api.LogMatch{}
	for i := 0; i < len(l) && err == nil && !found.More; i++ {
		err = l[i].Search(ctx, words, func(line string, offset int64) bool {
			found.More = len(found.Matches) == maxMatches
			if !found.More {
				found.Matches = append(found.Matches, api.LogMatch{Cursor: cursorAt(i, offset), Line: text.Line(line, 300)})
			}
			return !found.More
		})
	}
	return found, err
}

// StartOf returns the cursor at which an attempt's part of the log begins, or "" if it has none.
func (l Log) StartOf(attempt int) string {
	i := slices.IndexFunc(l, func(p Part) bool { return p.Attempt == attempt })
	if i < 0 {
		return ""
	}
	return cursorAt(i, 0)
}

func cursorAt(part int, offset int64) string { return fmt.Sprintf("%d.%d", part, offset) }

func (l Log) parseCursor(cursor string) (at int, offset int64, err error) {
	if _, err := fmt.Sscanf(cmp.Or(cursor, "0.0"), "%d.%d", &at, &offset); err != nil || at < 0 || offset < 0 || at > max(len(l)-1, 0) {
		return 0, 0, api.Errorf(api.Invalid, "%.40q is not a cursor of this log: pass the one from the last page, or none to start again", cursor)
	}
	return at, offset, nil
}

// pageBefore reads backwards, so that a reader can scroll up through a log that it never holds whole.
func (l Log) pageBefore(q api.LogQuery) (page api.LogPage, err error) {
	at, end := len(l)-1, int64(math.MaxInt64)
	if q.Before != "end" {
		if at, end, err = l.parseCursor(q.Before); err != nil {
			return page, err
		}
	}
	page.Cursor = cursorAt(0, 0)
	for i := min(at, len(l)-1); i >= 0; i, end = i-1, math.MaxInt64 {
		part, start, err := l[i].Before(end, max(q.Size-len(page.Log), minPage))
		if err != nil {
			return page, err
		}
		page.Log = part.Text + page.Log
		if i == at {
			page.Cursor = cursorAt(i, part.Next)
		}
		if start > 0 {
			page.Start = cursorAt(i, start)
			break
		}
		page.Log = l[i].Heading + page.Log
	}
	return page, nil
}

func (l Log) pageAt(q api.LogQuery) (api.LogPage, error) {
	at, offset, err := l.parseCursor(q.Cursor)
	if err != nil {
		return api.LogPage{}, err
	}
	page := api.LogPage{Cursor: cursorAt(at, offset)}
	for i := at; i < len(l) && !page.More; i, offset = i+1, 0 {
		part, err := l[i].From(offset, q.Size-len(page.Log))
		if err != nil {
			return page, err
		}
		if i > at {
			part.Text = l[i].Heading + part.Text
		}
		if page.Log != "" && len(page.Log)+len(part.Text) > q.Size {
			page.More = true
			break
		}
		page.Log, page.Cursor, page.More = page.Log+part.Text, cursorAt(i, part.Next), part.More
		if !l[i].Over {
			break
		}
	}
	return page, nil
}

func (l Log) lastPage(q api.LogQuery) (api.LogPage, error) {
	page := api.LogPage{Cursor: cursorAt(0, 0)}
	for i, c := range slices.Backward(l) {
		lines, size := q.Tail-strings.Count(page.Log, "\n"), q.Size-len(page.Log)
		if lines <= 0 || size <= 0 {
			break
		}
		part, err := c.Tail(lines, size)
		if err != nil {
			return page, err
		}
		if i == len(l)-1 {
			page.Cursor = cursorAt(i, part.Next)
		}
		page.Log = part.Text + page.Log
		if strings.Count(part.Text, "\n") >= lines || len(part.Text)+len(c.Heading) >= size-4 {
			break
		}
		page.Log = c.Heading + page.Log
	}
	return page, nil
}
