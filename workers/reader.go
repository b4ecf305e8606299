package workers

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/runlog"
	"oyakata/internal/text"
)

const (
	// StepLength is the most characters in a step.
	StepLength = 160
	// maxLine bounds one line of an agent's event stream.
	maxLine = 8 << 20
)

// reader turns one run's log into progress and a result. It is not safe for concurrent use.
type reader interface {
	// catchUp reads what has been written so far. giveUp asks for the run to be stopped.
	catchUp() (p Progress, giveUp bool)
	// finish reads the rest of the log of a run that has ended.
	finish() (parsedOutput, error)
}

// parsedOutput is what a run's output says, whatever its exit status.
type parsedOutput struct {
	Progress
	result    string
	succeeded bool
	failure   *Failure
	// stopCause is the failure for which the reader last asked to stop the run, if it ever did.
	stopCause *Failure
	// resetAt is when the latest usage limit passes, or zero.
	resetAt time.Time
	// incomplete says that part of the log has been removed, so that result cannot be trusted.
	incomplete bool
}

func newReader(run Run) reader {
	if parser := DriverOf(run.Kind).NewParser(); parser != nil && !run.Attached {
		return &eventReader{run: run, parser: parser, watch: failureWatch{run: run}}
	}
	return programReader(run.Dir)
}

// programReader reads the folder of a run whose stdout is its result.
type programReader string

func (dir programReader) catchUp() (Progress, bool) {
	var last []byte
	_ = runlog.Read(string(dir), runlog.Back(string(dir), 8<<10), func(r runlog.Record) bool {
		if len(bytes.TrimSpace(r.Data)) > 0 {
			last = append(last[:0], r.Data...)
		}
		return true
	})
	return Progress{Step: text.Line(text.LastLines(strings.TrimSpace(text.Plain(string(last))), 1), StepLength)}, false
}

// finish returns stdout as the result. Of one that is too long, it keeps the first and the last half.
func (dir programReader) finish() (parsedOutput, error) {
	const half = api.MaxResult/2 - 256 // leaves room for the marks
	var head strings.Builder
	var tail []byte
	dropped := false
	if runlog.Back(string(dir), half) > 0 { // growing to this size would leave several times as much garbage
		head.Grow(2*half + 256)
		tail = make([]byte, 0, half+half/4+4096)
	}
	add := func(data []byte) {
		n := min(len(data), half-head.Len())
		head.Write(data[:n])
		tail = append(tail, data[n:]...)
		if len(tail) > half+half/4 {
			tail, dropped = tail[:copy(tail, tail[len(tail)-half:])], true
		}
	}
	err := runlog.Read(string(dir), 0, func(r runlog.Record) bool {
		switch {
		case r.Cut:
			add([]byte("\n" + cutMark(r)))
		case !r.Stderr && r.Partial:
			add(r.Data)
		case !r.Stderr:
			add(r.Data)
			add([]byte{'\n'})
		}
		return true
	})
	if dropped || len(tail) > half {
		head.WriteString("\n[… cut: a result holds 4 MiB; the log has more …]\n")
		tail = tail[len(tail)-half:]
	}
	head.Write(tail)
	result := strings.TrimRight(strings.ToValidUTF8(head.String(), "\uFFFD"), "\r\n")
	return parsedOutput{result: result, succeeded: true}, err
}

func cutMark(r runlog.Record) string {
	return fmt.Sprintf("[… %d bytes of log cut to keep within log_size …]\n", r.End-r.Start)
}

// eventReader feeds a driver's parser, as the log grows.
type eventReader struct {
	run       Run
	parser    Parser
	lines     lineJoiner
	offset    int64
	step      string
	streaming bool      // step is streamed text that may go on
	loggedAt  time.Time // of the latest record
	watch     failureWatch
}

func (e *eventReader) read() error {
	return runlog.Read(e.run.Dir, e.offset, func(r runlog.Record) bool {
		e.offset = r.End
		if !r.Cut {
			e.loggedAt = r.Time
		}
		if line, whole := e.lines.add(r); whole {
			e.parse(line, r.Stderr)
		}
		return true
	})
}

func (e *eventReader) parse(line []byte, stderr bool) {
	before := e.parser.Report()
	e.updateStep(e.parser.Line(line, stderr))
	e.watch.observe(before, e.parser.Report(), e.loggedAt)
}

// updateStep keeps the latest step that says what the worker is doing.
func (e *eventReader) updateStep(steps []Step) {
	for _, step := range steps {
		switch {
		case step.Fragment && e.streaming:
			e.step = text.Head(e.step+step.Text, 4*StepLength)
		case step.Kind == StepOutput, step.Kind == StepNote && e.step != "":
			e.streaming = false
		default:
			e.step, e.streaming = strings.Clone(text.Head(step.Text, 4*StepLength)), step.Fragment
		}
	}
}

func (e *eventReader) progress(r Report) Progress {
	return Progress{
		Step: text.Line(e.step, StepLength), Session: r.Session, Model: r.Model, Usage: e.run.Pricing.usageOf(r, e.run.Earlier),
		Answered: r.Answered, Repeating: text.Line(r.Repeating, StepLength),
	}
}

func (e *eventReader) catchUp() (Progress, bool) {
	_ = e.read() // finish reports a log that cannot be read
	report := e.parser.Report()
	return e.progress(report), e.watch.shouldStop(report)
}

func (e *eventReader) finish() (parsedOutput, error) {
	err := e.read()
	if line := e.lines.rest(); len(line) > 0 {
		e.parse(line, false)
	}
	report := e.parser.Report().withRecorded(e.run)
	result := report.Answer
	if len(report.Denied) > 0 {
		result += "\n\n[These calls were denied at this worker's access, so the work may be incomplete: " +
			text.Line(strings.Join(report.Denied, "; "), 1000) + "]"
	}
	return parsedOutput{
		Progress:  e.progress(report),
		result:    text.Clip(strings.TrimSpace(result), api.MaxResult-256),
		succeeded: report.Succeeded,
		failure:   e.watch.ending(report),
		stopCause: e.watch.stopCause,
		resetAt:   e.watch.resetAt,
	}, err
}

// lineJoiner puts stdout's records back together as lines. Each record of stderr counts as one.
type lineJoiner struct {
	pending  []byte
	skipping bool
}

// add returns a line, valid until the next call, if r completes one.
func (j *lineJoiner) add(r runlog.Record) (line []byte, whole bool) {
	switch {
	case r.Cut:
		*j = lineJoiner{}
	case r.Stderr:
		return r.Data, true
	case j.skipping:
		j.skipping = r.Partial
	case len(j.pending)+len(r.Data) > maxLine:
		*j = lineJoiner{skipping: r.Partial}
		return []byte("[a line of over 8 MiB was not read]"), true
	case r.Partial:
		j.pending = append(j.pending, r.Data...)
	case len(j.pending) == 0:
		return r.Data, true
	default:
		return append(j.rest(), r.Data...), true
	}
	return nil, false
}

// rest returns and forgets the line that is still unfinished.
func (j *lineJoiner) rest() []byte {
	line := j.pending
	j.pending = nil
	return line
}
