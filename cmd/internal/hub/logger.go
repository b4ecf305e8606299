package hub

import (
	"bytes"
	"io"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"gopkg.in/natefinch/lumberjack.v2"
)

const (
	logMegabytes = 10
	logBackups   = 3
	// logBacklog is how many bytes may wait for one destination. Lines beyond it are dropped.
	logBacklog = 1 << 20
	// logFlushTimeout is how long a process that is ending waits for its destinations.
	logFlushTimeout = time.Second
)

// newLogger returns a logger that never blocks. It writes JSON lines to the file at path, and plain
// ones to echo; either may be left out. Each has a queue of its own, so one that stalls costs the other
// nothing. flush writes what is queued, as far as the destinations take it, and ends the logging.
func newLogger(path string, echo io.Writer) (log zerolog.Logger, flush func()) {
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	var queues []*logQueue
	if path != "" {
		file := &lumberjack.Logger{Filename: path, MaxSize: logMegabytes, MaxBackups: logBackups}
		queues = append(queues, startLogQueue(file, func() { _ = file.Close() }))
	}
	if echo != nil {
		queues = append(queues, startLogQueue(zerolog.ConsoleWriter{Out: echo, NoColor: true, TimeFormat: time.TimeOnly}, func() {}))
	}
	var writers []io.Writer
	for _, q := range queues {
		writers = append(writers, q)
	}
	return zerolog.New(io.MultiWriter(writers...)).With().Timestamp().Logger(), func() {
		for _, q := range queues {
			q.close()
		}
		deadline := time.Now().Add(logFlushTimeout)
		for _, q := range queues {
			select {
			case <-q.drained:
			case <-time.After(time.Until(deadline)):
			}
		}
	}
}

// logQueue passes lines on to a destination that may stall.
type logQueue struct {
	drained chan struct{} // closed once the queue is closed and all of it is written

	mu      sync.Mutex
	changed *sync.Cond
	lines   [][]byte
	size    int // of lines, in bytes
	dropped int // lines that came after those
	closed  bool
}

// startLogQueue calls release after the last write to out. If out never returns from a write, the
// goroutine lasts as long as the process.
func startLogQueue(out io.Writer, release func()) *logQueue {
	q := &logQueue{drained: make(chan struct{})}
	q.changed = sync.NewCond(&q.mu)
	go func() {
		defer close(q.drained)
		defer release()
		q.drain(out)
	}()
	return q
}

// Write queues one line, or counts it as dropped. It neither blocks nor fails.
func (q *logQueue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size >= logBacklog {
		q.dropped++
	} else {
		q.lines = append(q.lines, bytes.Clone(line))
		q.size += len(line)
	}
	q.changed.Signal()
	return len(line), nil
}

func (q *logQueue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.changed.Signal()
}

// take waits for lines, and returns them with the number that were dropped after them.
func (q *logQueue) take() (lines [][]byte, dropped int, closed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.lines) == 0 && !q.closed {
		q.changed.Wait()
	}
	lines, dropped = q.lines, q.dropped
	q.lines, q.size, q.dropped = nil, 0, 0
	return lines, dropped, q.closed
}

// drain also counts the lines that out refuses, as on a full disk, and says so once it can.
func (q *logQueue) drain(out io.Writer) {
	missing := 0
	for {
		lines, dropped, closed := q.take()
		for _, line := range lines {
			if _, err := out.Write(line); err != nil {
				missing++
			}
		}
		missing += dropped
		if missing > 0 && reportDropped(out, missing) == nil {
			missing = 0
		}
		if closed {
			return
		}
	}
}

func reportDropped(out io.Writer, count int) error {
	var line bytes.Buffer
	log := zerolog.New(&line)
	log.Warn().Timestamp().Int("dropped", count).Msg("lines are missing from this log, because it stalled or could not be written")
	_, err := out.Write(line.Bytes())
	return err
}
