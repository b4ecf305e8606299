package home

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func TestApply(t *testing.T) {
	for typed, want := range map[string]string{
		"queries=5 sources=2":           "5 3 1 3 2 2",
		"loops=0":                       "3 3 0 0 3 8",
		"loops=４ strategy=Iterative":    "3 4 1 3 3 8",
		"loops=2 max_validation=5":      "3 3 2 5 3 8",
		"min_validation=5":              "3 3 5 5 3 8",
		"min_sources=5 max_sources=4":   "min_sources (5) is more than max_sources (4)",
		"queries=2 query_count=2":       "the same option",
		"queries=4 retry=11":            "from 0 to 10",
		"langauge=en":                   "did you mean language?",
		"api=localhost:11434 queries=9": "full address",
	} {
		options := map[string]string{}
		for pair := range strings.FieldsSeq(typed) {
			key, value, _ := strings.Cut(pair, "=")
			options[key] = value
		}
		s := Defaults()
		err := s.Apply(options)
		got := fmt.Sprint(s.Queries, s.Searches, s.MinLoops, s.MaxLoops, s.MinSources, s.MaxSources)
		if err != nil {
			got = err.Error()
			if !reflect.DeepEqual(s, Defaults()) {
				t.Errorf("%s: a refusal changed the settings", typed)
			}
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", typed, got, want)
		}
	}
}

func awkwardText() *rapid.Generator[string] {
	parts := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"\n", "\r", "\u2028", "\u0085", "\ufeff", "\u3000", "\t", `"`, `\`, "“", "：", " #", "---", "status: done", " task_id=other ", "\x1b$B", "😀",
	}))
	return rapid.Map(rapid.SliceOfN(parts, 0, 8), func(s []string) string { return strings.Join(s, "") })
}

func TestAnyPromptSurvivesATaskFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		prompt := strings.TrimSpace("q" + strings.ReplaceAll(awkwardText().Draw(t, "prompt"), "\x00", ""))
		raw, err := marshal(Task{Prompt: prompt, Status: scheduled})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := parseTask("x", "x", raw); err != nil || got.Prompt != prompt {
			t.Fatalf("got %q, %v from\n%s", got.Prompt, err, raw)
		}
	})
}

func TestNoTextForgesALogLine(t *testing.T) {
	h := Home(t.TempDir())
	log, err := h.logger("mine", Defaults())
	if err != nil {
		t.Fatal(err)
	}
	tail := NewTail(h.path("log"), time.Now(), func(Line) bool { return true })
	rapid.Check(t, func(t *rapid.T) {
		s := awkwardText().Draw(t, "text")
		log.With("task_id", "other", "component", s).Warn(s, s, s)
		lines, err := tail.Read()
		if err != nil {
			t.Fatal(err)
		}
		if len(lines) != 1 || lines[0].TaskID != "mine" || lines[0].LevelName != "WARNING" || strings.ContainsAny(lines[0].Text, "\r\x1b\u2028\u0085") {
			t.Fatalf("got %+v", lines)
		}
	})
}

func TestResumeGivesTheLastSettingsWithoutPasswords(t *testing.T) {
	h := Home(t.TempDir())
	s := Defaults()
	s.APIBase = "http://me:hunter2@localhost:1234/v1"
	run, err := h.StartRun("q", s)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := h.Resume(run.ID, s); !errors.As(err, new(*InputError)) {
		t.Fatalf("reopening a live run: %v", err)
	}
	if err := run.Fail(context.Canceled); err != nil {
		t.Fatal(err)
	}
	if s, err = h.SettingsToResume(run.ID, Defaults()); err != nil {
		t.Fatal(err)
	}
	if run, err = h.Resume(run.ID, s); err != nil || run.Prompt != "q" || run.Settings.APIBase != "http://localhost:1234/v1" {
		t.Fatalf("got %+v, %v", run, err)
	}
	if err := errors.Join(run.Finish(Outcome{Report: "text"}), run.Fail(errors.New("late"))); err != nil {
		t.Fatal(err)
	}
	if _, err := h.Resume(run.ID, s); err == nil || !strings.Contains(err.Error(), "is finished") {
		t.Fatalf("reopening a finished run: %v", err)
	}
	if dir := h.RunDir("/../../x"); filepath.Dir(dir) != h.path("history") {
		t.Fatalf("%s is outside the history", dir)
	}
}

func TestAResumedRunLogsWhereItsSavedSettingsSay(t *testing.T) {
	h, s := Home(t.TempDir()), Defaults()
	run, err := h.StartRun("q", s)
	if err != nil || run.Fail(context.Canceled) != nil {
		t.Fatal("cannot interrupt a run", err)
	}
	s.LogDir = "moved"
	if run, err = h.Resume(run.ID, s); err != nil || run.Fail(context.Canceled) != nil {
		t.Fatal("cannot resume the run", err)
	}
	saved, err := h.SettingsToResume(run.ID, Defaults())
	if err != nil {
		t.Fatal(err)
	}
	dir, _ := h.LogDirs(saved)
	lines, err := NewTail(dir, time.Now(), func(l Line) bool { return strings.Contains(l.Text, "resumed") }).Read()
	if err != nil || len(lines) != 1 || dir != h.path("moved") {
		t.Fatalf("got %+v, %v in %s", lines, err, dir)
	}
}

func TestASearchAddressStaysWithItsBackEnd(t *testing.T) {
	const address = "http://localhost:8888"
	config := func(backends, url string) Settings {
		s := Defaults()
		s.Backends, s.SearchURL = strings.Fields(backends), url
		return s
	}
	for _, c := range []struct{ configured, chosen, want string }{
		{"searxng", "tavily", ""},
		{"tavily searxng", "tavily", ""},
		{"tavily", "brave,tavily", ""},
		{"tavily", "tavily,brave", address},
		{"duckduckgo", "brave,searxng", address},
		{"searxng", "", address},
	} {
		s := config(c.configured, address)
		if err := s.UseSearch(c.chosen, ""); err != nil || s.SearchURL != c.want {
			t.Errorf("%+v: got %q, %v", c, s.SearchURL, err)
		}
	}

	// A run begins with the default config.yaml, which has changed by the time that it is resumed.
	h := Home(t.TempDir())
	for _, c := range []struct {
		run, now Settings
		want     string
	}{
		{Defaults(), config("searxng", address), "[searxng] " + address},
		{config("tavily", ""), config("searxng", address), "[tavily] "},
		{config("duckduckgo", address), config("brave", ""), "[brave] "},
		{config("tavily", address), config("brave", ""), "[tavily] " + address},
	} {
		run, err := h.StartRun("q", c.run)
		if err != nil {
			t.Fatal(err)
		}
		err = run.Fail(context.Canceled)
		s, readErr := h.SettingsToResume(run.ID, c.now)
		if got := fmt.Sprint(s.Backends, " ", s.SearchURL); got != c.want || err != nil || readErr != nil {
			t.Errorf("got %q, %v, %v; want %q", got, err, readErr, c.want)
		}
	}
}
