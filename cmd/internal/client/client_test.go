package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
)

// countCalls returns how many requests a server has had, pings aside.
func countCalls(s *server) int {
	return len(slices.DeleteFunc(s.received(), func(request string) bool { return strings.Contains(request, "/ping ") }))
}

func TestOnlyWhatIsSafeToRepeatIsSentAgain(t *testing.T) {
	ctx := t.Context()
	read := func(c *client.Client) error { _, err := c.Task(ctx, 1); return err }
	cancel := func(c *client.Client) error { _, err := c.Cancel(ctx, api.Cancellation{IDs: []int64{1}}); return err }
	post := func(c *client.Client) error { _, err := c.Post(ctx, api.Post{Text: "once"}); return err }
	reply := func(c *client.Client) error { _, err := c.Reply(ctx, 1, api.Reply{Text: "once"}); return err }
	retry := func(c *client.Client) error { _, err := c.Retry(ctx, 1, api.Retry{}); return err }
	stopping := func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusServiceUnavailable, api.Unavailable)
	}
	refusing := func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusForbidden, api.Refused) }
	const unanswered = "may or may not have happened"

	for name, c := range map[string]struct {
		call    func(*client.Client) error
		first   http.HandlerFunc
		sent    int
		failure string
	}{
		"an unanswered read":         {read, hangUp, 2, ""},
		"an unanswered cancel":       {cancel, hangUp, 2, ""},
		"an unanswered post":         {post, hangUp, 1, unanswered},
		"an unanswered reply":        {reply, hangUp, 1, unanswered},
		"an unanswered retry":        {retry, hangUp, 1, unanswered},
		"a post to a stopping hub":   {post, stopping, 2, ""},
		"a refused read":             {read, refusing, 1, "the hub says refused"},
		"a read from another server": {read, http.NotFound, 1, "not a hub's"},
	} {
		caller, hub := newHub(t, inTurn(c.first, answering(struct{}{})))
		err := c.call(caller)
		if (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) {
			t.Errorf("%s: got %v, want %q", name, err, c.failure)
		}
		if sent := countCalls(hub); sent != c.sent {
			t.Errorf("%s was sent %d times, want %d", name, sent, c.sent)
		}
	}
}

func TestADelegationReachesTheNextHubWithTheSameKey(t *testing.T) {
	state, keys := newState(t), make(chan string, 3)
	recordKey := func(r *http.Request) {
		var d api.Delegation
		if err := json.NewDecoder(r.Body).Decode(&d); err != nil {
			t.Error(err)
		}
		keys <- d.Key
	}
	next := serve(t, func(w http.ResponseWriter, r *http.Request) {
		recordKey(r)
		answer(w, api.Task{ID: 5})
	})
	holdLock(t, state.HubLock())
	publish(t, state, serve(t, func(w http.ResponseWriter, r *http.Request) {
		recordKey(r)
		publish(t, state, next)
		hangUp(w, r)
	}))

	c := newClient(t, client.Options{State: state, NoStart: true})
	for range 2 {
		if task, err := c.Delegate(t.Context(), api.Delegation{Worker: "shell", Prompt: "true"}); err != nil || task.ID != 5 {
			t.Fatalf("got task %d, %v", task.ID, err)
		}
	}
	if lost, repeated, another := <-keys, <-keys, <-keys; !strings.HasPrefix(lost, api.AutoKey) || repeated != lost || another == lost {
		t.Errorf("the keys were %q, then %q for the same delegation, and %q for another", lost, repeated, another)
	}
}

func TestWaitOutlastsARestartAndTheHubsOwnTimeout(t *testing.T) {
	c, _ := newHub(t, inTurn(hangUp,
		answering(api.TaskList{TimedOut: true, Tasks: []api.Task{{ID: 1, State: api.Running}}}),
		answering(api.TaskList{Tasks: []api.Task{{ID: 1, State: api.Done}}})))
	list, err := c.Wait(t.Context(), []int64{1}, -1)
	if err != nil || list.TimedOut || len(list.Tasks) != 1 || list.Tasks[0].State != api.Done {
		t.Errorf("got %+v, %v", list, err)
	}
}

// twoEvents sends the two events after the one asked for, and then drops the connection.
func twoEvents(w http.ResponseWriter, r *http.Request) {
	after, _ := strconv.ParseInt(r.URL.Query().Get("after"), 10, 64)
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	for seq := after + 1; seq <= after+2; seq++ {
		_ = wsjson.Write(r.Context(), conn, api.Event{Seq: seq})
	}
}

func TestEventsResumeWithNoGapOrRepeat(t *testing.T) {
	c, _ := newHub(t, inTurn(twoEvents, hangUp, twoEvents))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var got []int64
	connections := 0
	err := c.Events(ctx, 10, func() { connections++ }, func(e api.Event) {
		got = append(got, e.Seq)
		if len(got) == 6 {
			stop()
		}
	})
	if !errors.Is(err, context.Canceled) || connections != 3 || !slices.Equal(got, []int64{11, 12, 13, 14, 15, 16}) {
		t.Errorf("got %v over %d connections, %v", got, connections, err)
	}
}

func TestEventsEndWhenTheyAreRefused(t *testing.T) {
	c, _ := newHub(t, func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusUnauthorized, api.Unauthorized) })
	if err := c.Events(t.Context(), 0, nil, func(api.Event) {}); api.CodeOf(err) != api.Unauthorized {
		t.Errorf("got %v", err)
	}
}
