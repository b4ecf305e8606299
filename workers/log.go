package workers

import (
	"cmp"
	"context"
	"strings"
	"time"

	"oyakata/internal/runlog"
	"oyakata/internal/text"
)

const (
	// maxShownLine bounds what one line of an event stream becomes, so that it fits in any page.
	maxShownLine = 3000
	// maxLookBack bounds the search for the last lines.
	maxLookBack = 16 << 20
)

// Log is the output of one run.
type Log struct {
	Dir  string
	Kind string
	Over bool // nothing more will be written
	Raw  bool // give the worker's own stdout, byte for byte
	// Zone is that of the times that are shown. Nil means this machine's.
	Zone *time.Location
	// Remark, if set, gives the words of each line of stderr, which are then shown after their time. It is for a
	// log that oyakata writes itself.
	Remark func(line string) string
}

// Page is part of a log. Unless it is raw, its text is plain.
type Page struct {
	Text string
	Next int64 // the offset at which to go on
	More bool
}

// From returns the page at offset: about size bytes, and never empty unless the log ends there.
func (l Log) From(offset int64, size int) (Page, error) {
	page := Page{Next: offset}
	var all strings.Builder
	err := l.render(offset, func(shown string, end int64) bool {
		page.More = all.Len() > 0 && all.Len()+len(shown) > size
		if page.More {
			return false
		}
		all.WriteString(shown)
		page.Next = end
		return true
	})
	page.Text = all.String()
	return page, err
}

// Tail returns the last lines, or as much of their end as fits in size bytes.
func (l Log) Tail(lines, size int) (Page, error) {
	for window := int64(32 << 10); ; window *= 8 {
		from := runlog.Back(l.Dir, window)
		page := Page{Next: from}
		var kept []byte
		err := l.render(from, func(shown string, end int64) bool {
			kept = append(kept, shown...)
			if len(kept) > 4*size {
				kept = kept[:copy(kept, kept[len(kept)-2*size:])]
			}
			page.Next = end
			return true
		})
		all := string(kept)
		// One line more than is wanted, since the first may be a remnant.
		if err != nil || from == 0 || len(all) > size || strings.Count(all, "\n") > lines || window >= maxLookBack {
			wanted := text.LastLines(all, lines)
			page.Text = text.Tail(wanted, size)
			if _, rest, _ := strings.Cut(page.Text, "\n"); page.Text != wanted && rest != "" {
				page.Text = rest // begins at a line
			}
			return page, err
		}
	}
}

// Before returns about size bytes of the log that end at an offset, and the offset at which they begin.
func (l Log) Before(end int64, size int) (page Page, start int64, err error) {
	start = runlog.BackFrom(l.Dir, end, int64(size))
	var all strings.Builder
	page.Next = start
	if start < end {
		err = l.render(start, func(shown string, next int64) bool {
			all.WriteString(shown)
			page.Next = next
			return next < end
		})
	}
	page.Text = all.String()
	return page, start, err
}

// Search calls found with each line that has words, in either case, and the offset of the record in
// which it begins, until that returns false or ctx ends.
func (l Log) Search(ctx context.Context, words string, found func(line string, offset int64) bool) error {
	words = strings.ToLower(words)
	var offset int64
	carried := "" // the end of a line that goes on, in case the words straddle two records
	return l.render(0, func(shown string, end int64) bool {
		for line := range strings.Lines(carried + shown) {
			carried = ""
			if strings.Contains(strings.ToLower(line), words) {
				if !found(line, offset) {
					return false
				}
			} else if !strings.HasSuffix(line, "\n") {
				carried = text.Tail(line, len(words))
			}
		}
		offset = end
		return ctx.Err() == nil
	})
}

// render calls emit at each point from which reading could go on, with the text since the last.
func (l Log) render(offset int64, emit func(shown string, end int64) bool) error {
	if parser := DriverOf(l.Kind).NewParser(); parser != nil && !l.Raw {
		return l.renderSteps(parser, offset, emit)
	}
	return runlog.Read(l.Dir, offset, func(r runlog.Record) bool {
		shown := string(r.Data)
		switch {
		case r.Cut:
			shown = "\n" + cutMark(r)
		case r.Stderr && l.Remark != nil:
			shown = l.timeOf(r).Format(time.TimeOnly) + " " + l.Remark(shown) + "\n"
		case r.Stderr && l.Raw:
			shown = ""
		case !r.Partial:
			shown += "\n"
		}
		if !l.Raw {
			shown = text.Plain(shown)
		}
		return emit(shown, r.End)
	})
}

func (l Log) timeOf(r runlog.Record) time.Time { return r.Time.In(cmp.Or(l.Zone, time.Local)) }

var labels = map[StepKind]string{
	StepNote: "note  ", StepSay: "says  ", StepTool: "call  ",
	StepOutput: "got   ", StepError: "ERROR ", StepRetry: "note  ",
}

// stepWriter lays steps out under their time and kind.
type stepWriter struct {
	strings.Builder
	open bool // streamed text has been left without its newline
}

func (w *stepWriter) write(at time.Time, steps []Step) {
	const indent = "\n                "
	var out strings.Builder
	for _, step := range steps {
		if w.open && !step.Fragment {
			out.WriteString("\n")
		}
		if !w.open || !step.Fragment {
			out.WriteString(at.Format(time.TimeOnly) + " " + labels[step.Kind] + " ")
		}
		body := text.Plain(text.Clip(step.Text, maxShownLine/2))
		w.open = step.Fragment
		if w.open {
			out.WriteString(strings.ReplaceAll(body, "\n", indent))
		} else {
			out.WriteString(strings.ReplaceAll(strings.TrimRight(body, "\n"), "\n", indent) + "\n")
		}
	}
	w.WriteString(text.Clip(out.String(), maxShownLine))
}

func (l Log) renderSteps(parser Parser, offset int64, emit func(string, int64) bool) error {
	var lines lineJoiner
	var w stepWriter
	var last runlog.Record
	more := true
	err := runlog.Read(l.Dir, offset, func(r runlog.Record) bool {
		last = r
		if r.Cut {
			w.WriteString(cutMark(r))
		}
		if line, whole := lines.add(r); whole {
			w.write(l.timeOf(r), parser.Line(line, r.Stderr))
		}
		if len(lines.pending) == 0 {
			more = emit(text.Clip(w.String(), 2*maxShownLine), r.End)
			w.Reset()
		}
		return more
	})
	if rest := lines.rest(); more && l.Over && len(rest) > 0 {
		w.write(l.timeOf(last), parser.Line(rest, false))
		emit(text.Clip(w.String(), 2*maxShownLine), last.End)
	}
	return err
}

// HasOutput reports whether the run in dir has written anything.
func HasOutput(dir string) bool { return runlog.Back(dir, 0) > 0 }
