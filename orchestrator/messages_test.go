package orchestrator

import (
	"testing"

	"oyakata/internal/api"
	"oyakata/workers"
)

func TestAWorkerIsToldOfMoreMessagesThoughDigestsWereLeftOut(t *testing.T) {
	s := newScheduler(t, Settings{}, node("n", 1, workers.Worker{Name: "w"}))
	s.give("w")
	err := s.commit(func(tx *transaction) error {
		for i := range pageOfMessages + 1 {
			m := api.Message{Kind: api.KindNote, Text: "x"}
			if i < 10 {
				m.Kind = api.KindFiles
			}
			if err := tx.Post(&m, nil, false); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, more := range []bool{true, false} {
		page, err := s.ReadBoard(api.Caller{Role: api.Worker, TaskID: 1}, api.BoardQuery{})
		if err != nil || len(page.Messages) == 0 || page.More != more {
			t.Fatalf("got %d messages with more=%v, %v; want more=%v", len(page.Messages), page.More, err, more)
		}
	}
}
