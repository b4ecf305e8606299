package command_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"oyakata/workers/hermes/internal/home"
)

func TestLogFollowsARunPastMidnightUntilItEnds(t *testing.T) {
	r := englishRig(t)
	other := r.id(0, "run", "earlier")
	started, release := make(chan string), make(chan struct{})
	r.during = func(ctx context.Context, run *home.Run) error {
		run.Log.Info("", "component", "browser", "query_idx", 0)
		started <- run.ID
		<-release
		return run.Log.Handler().Handle(ctx, slog.NewRecord(time.Now().AddDate(0, 0, 1), slog.LevelInfo, "tomorrow", 0))
	}
	run := r.start("run", "q")
	id := <-started
	follower := r.start("log")
	r.await(follower, " [INFO] [BROWSER] task_id="+id+" query_idx=0\n")
	close(release)
	equal(r, follower.wait()+run.wait(), 0)
	r.has(follower.out.String(), "[RUN] tomorrow task_id="+id, "status=done")
	r.lacks(follower.out.String(), other)
	if len(r.files("log/hermes-????????.log")) < 2 {
		t.Fatal("the next day has no file of its own")
	}
	r.has(r.ok("log"), id, "status=done")
	r.lacks(r.ok("log", "--task-id", other), id)
}

func TestDebugFiltersAndShowsEachLineOnce(t *testing.T) {
	r := englishRig(t)
	r.during = func(_ context.Context, run *home.Run) error {
		run.Log.Debug("detail")
		run.Log.Warn("twice")
		run.Log.Warn("twice")
		run.Log.Error("bad")
		return nil
	}
	r.ok("run", "q")
	r.lacks(r.ok("log"), "detail")
	for flag, want := range map[string]int{"--all": 6, "--info": 5, "--warning": 3, "--error": 1, "--lines=2": 2} {
		equal(r, strings.Count(r.ok("debug", "--no-follow", flag), "\n"), want)
	}
	equal(r, decode[home.Line](r, r.ok("debug", "--no-follow", "--error", "--json")).LevelName, "ERROR")
	r.write("log/hermes-20200101.log", "2020-01-01T00:00:00+09:00 [INFO] [RUN] task_id=2020-0001 only=here\n")
	follower := r.start("debug")
	r.await(follower, "status=done")
	id := r.id(0, "run", "q")
	r.await(follower, id+" status=done")
	follower.cancel()
	equal(r, follower.wait(), 130)
	out := follower.out.String()
	equal(r, strings.Count(out, "\n"), 13)
	equal(r, strings.Index(out, "2020-01-01"), 0)
}
