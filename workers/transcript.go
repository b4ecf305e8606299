package workers

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/text"
)

// A sandboxed worker can write its transcripts, so all that is read of them is bounded.
const (
	maxTranscriptEntries = 200_000   // of the folders that are searched
	maxTranscriptBytes   = 256 << 20 // in all, taken from the ends of the files
	maxReplies           = 100_000
	maxReplyTokens       = 10_000_000
	maxName              = 200 // of a model or a reply
)

// recordedFile, in a run's folder, keeps what its transcripts said when it ended.
const recordedFile = "recorded.json"

// Transcripts says where a CLI saves its conversations: in the folder Below of the folder Root. No link is
// followed under Root, so that must be a folder that a confined worker cannot replace.
type Transcripts struct{ Root, Below string }

// TranscriptFormat says how to find the tokens of a conversation in a CLI's own files, which have one record a line.
type TranscriptFormat struct {
	// Pattern returns a path.Match pattern for the conversation's files, relative to the folder of Transcripts.
	Pattern func(session string) string
	// Reply reads one line, and reports whether it records a reply of the model.
	Reply func(line []byte) (Reply, bool)
}

// Reply is one answer of a model, as a CLI has recorded it.
type Reply struct {
	ID   string // a reply that is recorded more than once counts once; "" is never the same as another
	Time time.Time
	ModelUsage
}

// plainSession matches an id that is safe in a pattern.
var plainSession = text.Regexp(`^[\w-]{8,100}$`)

// recordedUsage returns, by model, the tokens that the CLI recorded from the launch of a run that has ended. Those
// of the conversation's earlier runs are older. Every call for a run gives the same answer.
func recordedUsage(run Run, session string) (shares []ModelUsage) {
	format := DriverOf(run.Kind).TranscriptFormat()
	if format == nil || !plainSession().MatchString(session) || readRecord(run.Dir, recordedFile, &shares) {
		return shares
	}
	notes := readLaunchNotes(run.Dir)
	root, err := os.OpenRoot(notes.Transcripts.Root)
	if err != nil {
		return nil // the CLI has saved nothing
	}
	defer func() { _ = root.Close() }()
	t := transcriptReader{
		root: root, format: format, since: notes.Time.Truncate(time.Millisecond), seen: map[string]bool{},
		entriesLeft: maxTranscriptEntries, bytesLeft: maxTranscriptBytes,
	}
	t.search(".", strings.Split(path.Join(notes.Transcripts.Below, format.Pattern(session)), "/"))
	_ = writeRecord(run.Dir, recordedFile, t.shares) // otherwise a later hub reads the transcripts again
	return t.shares
}

// transcriptReader adds up the replies in one conversation's files. It passes over whatever it cannot read.
type transcriptReader struct {
	root        *os.Root
	format      *TranscriptFormat
	since       time.Time
	entriesLeft int
	bytesLeft   int64
	seen        map[string]bool
	shares      []ModelUsage
}

// open does not wait for a writer, should the name be that of a pipe.
func (t *transcriptReader) open(name string) (*os.File, error) {
	return t.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// search reads the ordinary files under dir that match a pattern, which has one part for each level.
func (t *transcriptReader) search(dir string, pattern []string) {
	if t.entriesLeft <= 0 {
		return
	}
	folder, err := t.open(dir)
	if err != nil {
		return
	}
	entries, _ := folder.ReadDir(t.entriesLeft)
	_ = folder.Close()
	t.entriesLeft -= len(entries)
	for _, entry := range entries {
		switch matches, _ := path.Match(pattern[0], entry.Name()); {
		case !matches:
		case len(pattern) > 1 && entry.IsDir():
			t.search(path.Join(dir, entry.Name()), pattern[1:])
		case len(pattern) == 1 && entry.Type().IsRegular():
			t.readFile(path.Join(dir, entry.Name()))
		}
	}
}

func (t *transcriptReader) readFile(name string) {
	file, err := t.open(name)
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return
	}
	size := min(info.Size(), t.bytesLeft)
	if size == 0 {
		return
	}
	t.bytesLeft -= size
	lines := bufio.NewReaderSize(io.NewSectionReader(file, info.Size()-size, size), int(min(size+1, maxLine)))
	for len(t.seen) < maxReplies {
		line, err := lines.ReadSlice('\n') // the pieces of a longer line are no records
		if reply, ok := t.format.Reply(line); ok {
			t.add(reply)
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

func (t *transcriptReader) add(reply Reply) {
	if id := strings.Clone(text.Head(reply.ID, maxName)); id != "" {
		if t.seen[id] {
			return
		}
		t.seen[id] = true
	}
	if reply.Time.Before(t.since) {
		return
	}
	bound := func(tokens int64) int64 { return min(max(tokens, 0), maxReplyTokens) }
	u := reply.Usage
	t.shares = AddUsage(t.shares, reply.Model, api.Usage{
		InputTokens: bound(u.InputTokens), OutputTokens: bound(u.OutputTokens), CachedTokens: bound(u.CachedTokens),
	})
}

// withRecorded completes the report of a run that has ended from its transcripts. The CLI's stream is trusted
// first, since the worker cannot change it. The transcripts stand in for it if it gave no tokens, or if it gave the
// conversation's, from which a stopped run's last reply may be missing.
func (r Report) withRecorded(run Run) Report {
	if len(r.ByModel) > 0 {
		return r
	}
	shares := recordedUsage(run, r.Session)
	if len(shares) == 0 {
		return r
	}
	var total api.Usage
	for _, share := range shares {
		total = total.Plus(share.Usage)
	}
	r.Model = cmp.Or(r.Model, run.Pricing.model, shares[len(shares)-1].Model)
	subtracted := r.Cumulative.Tokens && run.Earlier.Tokens() > 0
	if r.Usage.Tokens() == 0 || subtracted && total.Tokens() > r.UsageAfter(run.Earlier).Tokens() {
		r.Usage, r.ByModel, r.Cumulative.Tokens, r.Answered = total, shares, false, true
	}
	return r
}
