package terminal

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"oyakata/internal/api"
	"oyakata/workers/agentcli"
)

// stage is a waker on a fake clock, with a master that does as the test says.
type stage struct {
	updates         chan api.Notices
	activityChanged chan struct{}

	mu       sync.Mutex
	activity agentcli.Activity
	deaf     bool
	events   []string
	count    int
}

func staged(t *testing.T, want string, play func(*stage)) {
	synctest.Test(t, func(t *testing.T) {
		s, began := &stage{updates: make(chan api.Notices), activityChanged: make(chan struct{}, 1), activity: agentcli.Idle}, time.Now()
		note := func(what string) { s.events = append(s.events, fmt.Sprintf("%v %s", time.Since(began), what)) }
		w := &waker{grace: startupGrace, pending: func(string) {},
			activity: func() agentcli.Activity { s.mu.Lock(); defer s.mu.Unlock(); return s.activity },
			wake: func(_ context.Context, text string) bool {
				s.mu.Lock()
				defer s.mu.Unlock()
				if !s.deaf {
					note(fmt.Sprint("wake ", strings.Count(text, "task ")))
				}
				return !s.deaf
			},
			alert: func(count int, ring bool) {
				if ring || count != s.count {
					note(fmt.Sprint("show ", count, map[bool]string{true: " ring"}[ring]))
				}
				s.count = count
			}}
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { w.run(ctx, s.updates, s.activityChanged) })
		play(s)
		time.Sleep(time.Hour)
		stop()
		running.Wait()
		if strings.Join(s.events, ", ") != want {
			t.Errorf("got  %s\nwant %s", strings.Join(s.events, ", "), want)
		}
	})
}

func (s *stage) unread(n int, then time.Duration) {
	var notices api.Notices
	for id := range int64(n) {
		notices.Tasks = append(notices.Tasks, api.Notice{TaskID: id + 1, State: api.Done})
	}
	s.updates <- notices
	time.Sleep(then)
}

func (s *stage) become(activity agentcli.Activity, deaf bool, then time.Duration) {
	s.mu.Lock()
	s.activity, s.deaf = activity, deaf
	s.mu.Unlock()
	notify(s.activityChanged)
	time.Sleep(then)
}

func TestNoticesThatComeTogetherMakeOneWakeUp(t *testing.T) {
	staged(t, "1.3s wake 10", func(s *stage) {
		for n := range 10 {
			s.unread(n+1, 100*time.Millisecond)
		}
		time.Sleep(time.Second)
		s.unread(0, 0)
	})
}

func TestAnIgnoredWakeUpIsRepeatedTwiceAndThenTheOperators(t *testing.T) {
	staged(t, "400ms wake 1, 30.4s wake 1, 1m0.4s wake 1, 1m30.4s show 1 ring, 10m0s show 0", func(s *stage) {
		s.unread(1, 10*time.Minute)
		s.unread(0, 0)
	})
}

func TestABusyMasterIsWokenOnlyForWhatItsTurnLeftUnread(t *testing.T) {
	staged(t, "2m0.4s wake 1", func(s *stage) {
		s.become(agentcli.Busy, false, 0)
		s.unread(2, time.Minute)
		s.unread(1, time.Minute)
		s.become(agentcli.Idle, false, time.Second)
		s.unread(0, 0)
	})
}

func TestNoSecondWakeUpQueuesBehindOneThatHasNotBegun(t *testing.T) {
	staged(t, "400ms wake 1", func(s *stage) {
		s.unread(1, 5*time.Second)
		s.unread(2, 5*time.Second)
		s.become(agentcli.Busy, false, time.Second)
		s.unread(0, 0)
	})
}

func TestNothingIsSentWhileADialogIsOpen(t *testing.T) {
	staged(t, "400ms show 1 ring, 5m0s wake 1, 5m1s show 0", func(s *stage) {
		s.become(agentcli.Dialog, false, 0)
		s.unread(1, 5*time.Minute)
		s.become(agentcli.Idle, false, time.Second)
		s.unread(0, 0)
	})
}

func TestWhenNothingCanBeTypedTheOperatorIsToldAndTheMasterLater(t *testing.T) {
	staged(t, "400ms show 1 ring, 1m0s wake 1, 1m1s show 0", func(s *stage) {
		s.become(agentcli.Idle, true, 0)
		s.unread(1, time.Minute)
		s.become(agentcli.Idle, false, time.Second)
		s.unread(0, 0)
	})
}

func TestAnEscalationRingsOnce(t *testing.T) {
	staged(t, "0s show 1 ring", func(s *stage) {
		for range 2 {
			s.updates <- api.Notices{Escalated: []api.Notice{{TaskID: 1, State: api.NeedsReview}}}
		}
	})
}
