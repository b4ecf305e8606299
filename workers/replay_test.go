package workers

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"oyakata/internal/shim"
)

// replay gives a reader lines as if they had been logged at chosen times.
type replay struct {
	*eventReader
	t *testing.T
}

// capturedAt is when the samples of usage limits were captured.
var capturedAt = time.Date(2026, 12, 31, 2, 5, 41, 0, time.UTC)

func newReplay(t *testing.T, kind string, change ...func(*Run)) replay {
	run := Run{Dir: t.TempDir(), Kind: kind, Worker: "mine"}
	for _, apply := range change {
		apply(&run)
	}
	r := replay{newReader(run).(*eventReader), t}
	r.loggedAt = capturedAt
	r.launched(launchNotes{Zone: "UTC"})
	return r
}

func (r replay) launched(notes launchNotes) {
	if err := writeRecord(r.run.Dir, launchNotesFile, notes); err != nil {
		r.t.Fatal(err)
	}
}

// print logs lines on stdout, each this long after the one before.
func (r replay) print(interval time.Duration, lines ...string) {
	for _, line := range lines {
		r.loggedAt = r.loggedAt.Add(interval)
		r.parse([]byte(line), false)
	}
}

// play logs what the real CLI printed, and reports whether the reader at any point asked to stop it.
func (r replay) play(sample string, interval time.Duration) (stopped bool) {
	files, _ := filepath.Glob(filepath.Join(r.run.Kind, "testdata", "*", sample+".txt"))
	if len(files) != 1 {
		r.t.Fatalf("%s has %d samples named %s", r.run.Kind, len(files), sample)
	}
	data, err := os.ReadFile(files[0])
	if err != nil {
		r.t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		r.loggedAt = r.loggedAt.Add(interval)
		r.parse([]byte(strings.TrimSuffix(line[4:], "\n")), strings.HasPrefix(line, "err"))
		stopped = stopped || r.wantsStop()
	}
	return stopped
}

func (r replay) wantsStop() bool {
	_, stop := r.catchUp()
	return stop
}

func (r replay) outcome(exit shim.Exit) Outcome {
	parsed, err := r.finish()
	if err != nil {
		r.t.Fatal(err)
	}
	return outcomeOf(r.run, exit, parsed)
}

// The ways in which a replayed run ends.
var (
	exitedWell  = shim.Exit{Code: new(0)}
	exitedBadly = shim.Exit{Code: new(1)}
	wasGivenUp  = shim.Exit{Stop: stopGaveUp}
	wasCanceled = shim.Exit{Stop: "cancel"}
)

var vendors = []string{"gemini", "claude", "codex", "qwen"}
