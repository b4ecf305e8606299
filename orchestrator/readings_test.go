package orchestrator

import (
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/workers"
)

func TestWhatTheMasterReadAsItWasInterruptedIsUnreadAgain(t *testing.T) {
	master := api.Caller{Role: api.Master, Locality: api.Local}
	interrupted, ended := api.MasterReport{Interrupted: true}, api.MasterReport{TurnEnded: true}
	for name, c := range map[string]struct {
		before, after []api.MasterReport
		age           time.Duration
		unread        int
	}{
		"just before the key":          {after: []api.MasterReport{interrupted}, unread: 2},
		"between the key and the end":  {before: []api.MasterReport{interrupted}, after: []api.MasterReport{ended}, unread: 2},
		"long before the key":          {after: []api.MasterReport{interrupted, ended}, age: 2 * time.Hour},
		"in a turn that ends normally": {after: []api.MasterReport{ended}},
		"in the next turn":             {before: []api.MasterReport{interrupted, ended}, after: []api.MasterReport{ended}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScheduler(t, Settings{}, node("n", 1, workers.Worker{Name: "w"}))
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			// A recent reading is dated in the future, so that a slow machine cannot age it.
			dateReadings := func() {
				for i := range s.master.readings.list {
					s.master.readings.list[i].at = time.Now().Add(time.Hour - c.age)
				}
			}
			s.give("w")
			check(s.commit(func(tx *transaction) error {
				check(tx.Notify(1))
				check(tx.Post(&api.Message{Kind: api.KindNote, Text: "no notice"}, nil, false))
				return tx.Post(&api.Message{Kind: api.KindNote, Text: "a notice"}, nil, true)
			}))
			for _, report := range c.before {
				check(s.ReportMaster(operator, report))
			}
			list, err := s.Tasks(master, api.TaskQuery{All: true})
			check(err)
			s.Acknowledge(master, list.Tasks)
			dateReadings()
			_, err = s.ReadBoard(master, api.BoardQuery{})
			dateReadings()
			check(err)
			if n, _ := s.Unread(master); n != 0 {
				t.Fatalf("%d are unread after reading", n)
			}
			for _, report := range c.after {
				check(s.ReportMaster(operator, report))
			}
			if n, _ := s.Unread(master); n != c.unread {
				t.Errorf("%d are unread, want %d", n, c.unread)
			}
		})
	}
}
