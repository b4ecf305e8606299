package hookrun

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"oyakata/bulletin"
	"oyakata/hooks"
	"oyakata/internal/api"
	"oyakata/internal/statedir"
	"oyakata/internal/testkit/reexec"
)

func TestMain(m *testing.M) {
	reexec.RunIfAsked()
	os.Exit(m.Run())
}

type fixture struct {
	*Runner
	t        *testing.T
	commands []hooks.Command
}

func newFixture(t *testing.T, commands ...hooks.Command) *fixture {
	state := statedir.Dir(t.TempDir())
	board, err := bulletin.Open(state.Board(), func(api.Event) {})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = board.Close() })
	f := &fixture{t: t}
	f.Runner = &Runner{
		Board: board, Root: t.TempDir(), State: state, Log: zerolog.Nop(),
		Settings: func() ([]hooks.Command, []string) { return f.commands, []string{"PATH=/usr/bin:/bin"} },
		Payload:  func(e api.Event) ([]byte, error) { return fmt.Append(nil, e.Seq), nil },
	}
	f.reload(commands...)
	return f
}

func hook(on, run string) hooks.Command {
	return hooks.Command{On: strings.Fields(on), Run: run, Timeout: time.Minute}
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) reload(commands ...hooks.Command) {
	f.commands = commands
	f.check(f.Board.Update(func(tx *bulletin.Tx) error { return SetStart(tx, commands) }))
}

func (f *fixture) emit(types ...string) {
	f.check(f.Board.Update(func(tx *bulletin.Tx) (err error) {
		for _, eventType := range types {
			err = errors.Join(err, tx.Emit(eventType, nil))
		}
		return err
	}))
}

func (f *fixture) claim() []Run {
	runs, err := f.ClaimRuns()
	f.check(err)
	return runs
}

func (f *fixture) drain() {
	for runs := f.claim(); len(runs) > 0; runs = f.claim() {
		for _, run := range runs {
			f.check(f.Deliver(f.t.Context(), run))
			f.Release(run)
		}
	}
}

// waiting returns how many events each hook has yet to finish.
func (f *fixture) waiting() []int {
	backlog, err := Backlog(f.Board.View, f.commands)
	f.check(err)
	counts := make([]int, len(f.commands))
	for _, b := range backlog {
		counts[b.Hook] = b.Events
	}
	return counts
}

func (f *fixture) eventsKept() int {
	events, err := f.Board.Events(0, 100)
	f.check(err)
	return len(events)
}

func TestAReloadKeepsEachHooksPosition(t *testing.T) {
	const done = "task.done"
	a, b, c := hook(done, "a"), hook(done, "b"), hook("task.* board.posted", "c")
	for name, tc := range map[string]struct {
		after []hooks.Command
		want  []int
	}{
		"unchanged":                 {[]hooks.Command{a, b, c}, []int{3, 2, 1}},
		"reordered":                 {[]hooks.Command{c, b, a}, []int{1, 2, 3}},
		"added":                     {[]hooks.Command{hook(done, "new"), a, b, c}, []int{0, 3, 2, 1}},
		"removed":                   {[]hooks.Command{b, c}, []int{2, 1}},
		"another timeout":           {[]hooks.Command{{On: b.On, Run: "b", Timeout: time.Second}, a}, []int{2, 3}},
		"other events":              {[]hooks.Command{hook("*", "b"), a}, []int{2, 3}},
		"another command, moved":    {[]hooks.Command{hook("board.posted task.*", "C"), hook(done, "B"), a}, []int{1, 2, 3}},
		"two other commands":        {[]hooks.Command{hook(done, "A"), hook(done, "B")}, []int{3, 2}},
		"one of two alike is left":  {[]hooks.Command{hook(done, "which?")}, []int{3}},
		"one has become two alike":  {[]hooks.Command{a, hook(done, "this?"), hook(done, "that?")}, []int{3, 2, 2}},
		"other events and command":  {[]hooks.Command{a, b, hook("*", "C")}, []int{3, 2, 0}},
		"listed for a second time":  {[]hooks.Command{a, b, b}, []int{3, 2, 2}},
		"there are no hooks at all": {nil, []int{}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			for _, commands := range [][]hooks.Command{{a}, {a, b}, {a, b, c}} {
				f.reload(commands...)
				f.emit(done)
			}
			for range 2 {
				f.reload(tc.after...)
				cursors, err := f.Board.Cursors()
				f.check(err)
				if got := f.waiting(); !slices.Equal(got, tc.want) || len(cursors) != len(tc.after) {
					t.Errorf("%v are waiting, want %v; the cursors are %v", got, tc.want, cursors)
				}
			}
		})
	}
}

func TestTheSharedCursorOfEarlierVersionsCarriesOn(t *testing.T) {
	f := newFixture(t)
	f.emit("task.done", "task.done", "task.done")
	f.check(f.Board.Update(func(tx *bulletin.Tx) error { return tx.SetCursor("hooks", 1) }))
	commands := []hooks.Command{hook("task.done", "cat >> first"), hook("task.done", "cat >> second")}

	// The earlier hub has given event 2 to the second hook, in the folder that it would have used.
	event, err := f.Board.NextEvent(1, []string{"*"})
	f.check(err)
	dir := filepath.Join(f.State.Hooks(), fmt.Sprintf("2-%d-1", event.Time.UnixMilli()))
	f.check(commands[1].Deliver(t.Context(), hooks.Delivery{Dir: dir, WorkDir: f.Root, Env: []string{"PATH=/usr/bin:/bin"}, Event: []byte("earlier 2")}))

	f.reload(commands...)
	f.drain()
	for file, want := range map[string]string{"first": "2\n3\n", "second": "earlier 2\n3\n"} {
		if got, _ := os.ReadFile(filepath.Join(f.Root, file)); string(got) != want {
			t.Errorf("%s has %q, want %q", file, got, want)
		}
	}
	f.check(f.Board.Update(func(tx *bulletin.Tx) error { return tx.Prune(tx.Now) }))
	if kept := f.eventsKept(); kept != 0 {
		t.Errorf("%d delivered events are kept", kept)
	}
}

func TestAnEarlierVersionWithNoHooksLeavesNoBacklog(t *testing.T) {
	f := newFixture(t)
	f.emit("task.done")
	f.check(f.Board.Update(func(tx *bulletin.Tx) error { return tx.SetCursor("hooks", -1) }))
	f.reload(hook("*", "true"))
	f.emit("task.done")
	if got := f.waiting(); got[0] != 1 {
		t.Errorf("%v are waiting", got)
	}
}

func TestEventsAreKeptOnlyFromTheFirstThatAHookWants(t *testing.T) {
	f := newFixture(t, hook("task.late", "true"), hook("task.done", "true"))
	f.emit("files.changed", "files.changed", "task.done", "files.changed")
	if runs := f.claim(); len(runs) != 1 || runs[0].event.Seq != 3 || len(f.claim()) != 0 {
		t.Fatalf("got %+v", runs)
	}
	f.check(f.Board.Update(func(tx *bulletin.Tx) error { return tx.Prune(tx.Now) }))
	if kept := f.eventsKept(); kept != 2 {
		t.Errorf("%d events are kept", kept)
	}
}

func TestOnlyAHookOnStepsKeepsThem(t *testing.T) {
	for on, want := range map[string]int{"*": 1, "task.step": 5} {
		f := newFixture(t, hook(on, "true"))
		f.check(f.Board.Update(func(tx *bulletin.Tx) (err error) {
			for range 5 {
				err = errors.Join(err, tx.EmitStep(&bulletin.Task{}))
			}
			return err
		}))
		if kept := f.eventsKept(); kept != want {
			t.Errorf("a hook on %s keeps %d steps, want %d", on, kept, want)
		}
	}
}

func TestABacklogCountsMatchingEventsUntilTheyAreFinished(t *testing.T) {
	f := newFixture(t, hook("task.late", "true"), hook("task.*", "true"), hook("board.posted task.step", "true"))
	oldest := time.UnixMilli(1_000_000).UTC()
	f.check(f.Board.Update(func(tx *bulletin.Tx) error {
		tx.Now = oldest
		return tx.Emit("task.queued", nil)
	}))
	f.emit(slices.Repeat([]string{"task.done", "task.done", "task.step", "files.changed"}, 25_000)...)
	runs := f.claim()
	backlog, err := Backlog(f.Board.View, f.commands)
	f.check(err)
	if len(backlog) != 2 || backlog[0] != (api.HookBacklog{Hook: 1, Events: 50_001, Since: oldest}) || !backlog[1].Since.After(oldest) {
		t.Errorf("got %+v", backlog)
	}
	f.check(f.Deliver(t.Context(), runs[0]))
	if got := f.waiting(); !slices.Equal(got, []int{0, 50_000, 25_000}) {
		t.Errorf("%v are waiting", got)
	}
}
