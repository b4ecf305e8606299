package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"oyakata/internal/api"
	"oyakata/internal/text"
)

const (
	latestListed = 4
	tasksPerPage = 40
	defaultWait  = 2 * time.Minute
	// maxWait is under the five minutes after which the CLIs drop a call.
	maxWait          = 4 * time.Minute
	progressInterval = 5 * time.Second
	// idsInCursor is the most ids that one cursor lists.
	idsInCursor = 120
)

// A cursor of get_tasks holds all that is needed to go on, in one of these forms.
const (
	resultCursor = "result:%d:%d" // a task, and the offset in its result
	listCursor   = "before:%d:%s" // an id, and the state asked for or "any"
	idsCursor    = "ids:"         // then the ids still to show, with commas
)

type listArguments struct {
	IDs    []api.ID  `json:"ids,omitempty"`
	State  api.State `json:"state,omitempty"`
	Cursor string    `json:"cursor,omitempty" jsonschema:"From a result that was cut, to go on"`
}

func (s *Server) getTasks(c call, a listArguments) (result, error) {
	q := api.TaskQuery{IDs: api.Integers(a.IDs), State: a.State, Latest: latestListed, Limit: tasksPerPage}
	var id int64
	var offset int
	switch {
	case a.Cursor == "":
	case scanCursor(a.Cursor, resultCursor, &id, &offset):
		return s.resultPage(c, id, offset, withoutPrompts)
	case scanCursor(a.Cursor, listCursor, &q.Before, &q.State):
		if q.State == "any" {
			q.State = ""
		}
	case strings.HasPrefix(a.Cursor, idsCursor):
		q.IDs = nil
		for word := range strings.SplitSeq(a.Cursor[len(idsCursor):], ",") {
			id, _ := strconv.ParseInt(word, 10, 64) // 0 is no task, and is reported as such
			q.IDs = append(q.IDs, id)
		}
	default:
		return nil, badCursor(a.Cursor)
	}
	if len(q.IDs) > 0 {
		q.Limit = 0
	}
	list, err := s.o.Tasks(c.caller, q)
	if err != nil {
		return nil, err
	}
	if len(q.IDs) > 0 {
		return s.namedTasks(c, list.Tasks, withPrompts)
	}
	var r result
	var shown []api.Task
	if q.State == "" {
		r, shown = overview(list.Tasks)
		s.acknowledge(c, shown)
	} else {
		r, shown = s.deliver(c, list.Tasks)
	}
	if len(shown) < len(list.Tasks) || list.Before != 0 {
		r["cursor"] = fmt.Sprintf(listCursor, shown[len(shown)-1].ID, cmp.Or(q.State, "any"))
	}
	return r, nil
}

// scanCursor reports whether a cursor has this format, and stores its parts.
func scanCursor(cursor, format string, into ...any) bool {
	_, err := fmt.Sscanf(cursor, format, into...)
	return err == nil
}

func badCursor(cursor string) error {
	return api.Errorf(api.Invalid, "%.40q is not a cursor of get_tasks: pass the one from the last result, or none to start again", cursor)
}

// acknowledge marks tasks as read, unless the caller may have stopped listening.
func (s *Server) acknowledge(c call, tasks []api.Task) {
	if c.ctx.Err() == nil && !c.unheard {
		s.o.Acknowledge(c.caller, tasks)
	}
}

// deliver returns a result with as many of the tasks as fit, and those tasks as it has them. It marks them as read.
func (s *Server) deliver(c call, tasks []api.Task) (result, []api.Task) {
	shown := fit(tasks)
	s.acknowledge(c, shown)
	r := withRaces(result{"tasks": shown}, tasks[:len(shown)])
	if len(tasks) > 1 && slices.ContainsFunc(shown, func(t api.Task) bool { return t.ResultCut }) {
		r["note"] = "Where result_cut is set, call get_tasks with that one id to read on."
	}
	return r, shown
}

// Whether tasks come with their prompts. They do only if they were asked for by id.
const (
	withPrompts    = true
	withoutPrompts = false
)

// namedTasks delivers tasks that were chosen by id or by a wait. Its cursor lists the ids of those
// that did not fit.
func (s *Server) namedTasks(c call, tasks []api.Task, prompts bool) (result, error) {
	if len(tasks) == 1 {
		return s.resultPage(c, tasks[0].ID, 0, prompts)
	}
	for i := 0; prompts && i < min(len(tasks), tasksPerPage); i++ {
		whole, err := s.o.Task(c.caller, tasks[i].ID)
		if err != nil {
			return nil, err
		}
		tasks[i].Prompt = text.Clip(whole.Prompt, maxContent)
	}
	r, shown := s.deliver(c, tasks)
	if rest := tasks[len(shown):]; len(rest) > 0 {
		var ids []string
		for _, t := range rest[:min(len(rest), idsInCursor)] {
			ids = append(ids, strconv.FormatInt(t.ID, 10))
		}
		r["cursor"] = idsCursor + strings.Join(ids, ",")
		r["not_shown"] = len(rest)
	}
	return r, nil
}

func (s *Server) resultPage(c call, id int64, offset int, prompt bool) (result, error) {
	t, err := s.o.Task(c.caller, id)
	if err != nil {
		return nil, err
	}
	if offset < 0 || offset > len(t.Result) {
		return nil, badCursor(fmt.Sprintf(resultCursor, id, offset))
	}
	t.Result = t.Result[offset:]
	if !prompt {
		t.Prompt = ""
	}
	r, shown := s.deliver(c, []api.Task{t})
	if shown[0].ResultCut {
		r["cursor"] = fmt.Sprintf(resultCursor, id, offset+len(shown[0].Result))
		r["note"] = "The result goes on: call get_tasks with this cursor."
	}
	return r, nil
}

type waitArguments struct {
	IDs        []api.ID `json:"ids,omitempty"`
	All        bool     `json:"all,omitempty" jsonschema:"Wait for every one, not just the first"`
	TimeoutSec *float64 `json:"timeout_sec,omitempty" jsonschema:"Default 120, at most 240"`
}

func (s *Server) wait(c call, a waitArguments) (result, error) {
	w := api.Wait{IDs: api.Integers(a.IDs), All: a.All, Timeout: defaultWait}
	if a.TimeoutSec != nil {
		w.Timeout = time.Duration(min(max(*a.TimeoutSec, 0), maxWait.Seconds()) * float64(time.Second))
	}
	defer c.showProgress("waiting for workers")()
	list, err := s.o.Wait(c.ctx, c.caller, w)
	if err != nil {
		return nil, err
	}
	c.unheard = list.Unheard
	r, err := s.namedTasks(c, list.Tasks, withoutPrompts)
	if err == nil && list.TimedOut {
		r["timed_out"] = true
	}
	if err == nil && list.Interrupted {
		r["interrupted"] = true
		r["note"] = "Returned early: there is a new prompt for you, or a message on the board. The tasks go on."
	}
	return r, err
}

// showProgress keeps a blocking call alive until stop is called. The first notification also sends
// the response's headers, without which some CLIs give up after a minute; so a client that asked
// for no progress gets a notification that it will ignore.
func (c call) showProgress(message string) (stop func()) {
	ctx, cancel := context.WithCancel(c.ctx)
	var sender sync.WaitGroup
	sender.Go(func() {
		for n, pause := 1, time.Second; ; n, pause = n+1, progressInterval {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			method, params := "notifications/oyakata/alive", map[string]any{}
			if meta := c.request.Params.Meta; meta != nil && meta.ProgressToken != nil {
				method, params = "notifications/progress", map[string]any{"progressToken": meta.ProgressToken, "progress": n, "message": message}
			}
			_ = server.ServerFromContext(ctx).SendNotificationToClient(ctx, method, params)
		}
	})
	return func() {
		cancel()
		sender.Wait()
	}
}

type logArguments struct {
	TaskID *api.ID `json:"task_id"` // a pointer, because 0 is the master
	Tail   api.ID  `json:"tail,omitempty" jsonschema:"Only this many last lines"`
	Cursor string  `json:"cursor,omitempty" jsonschema:"From a result that was cut, to go on"`
}

// readPage calls read, halving the page's size until the result fits. JSON escapes make text longer,
// by a factor that is known only once it has been read.
func readPage(a logArguments, read func(id int64, q api.LogQuery) (result, error)) (result, error) {
	if a.TaskID == nil {
		return nil, api.Errorf(api.Invalid, "task_id is required")
	}
	for q := (api.LogQuery{Cursor: a.Cursor, Tail: int(a.Tail), Size: maxContent - maxContent/8}); ; q.Size /= 2 {
		r, err := read(int64(*a.TaskID), q)
		if err != nil || size(r) <= maxResult-100 || q.Size < maxContent/16 {
			return r, err
		}
	}
}

func (s *Server) getLog(c call, a logArguments) (result, error) {
	return readPage(a, func(id int64, q api.LogQuery) (result, error) {
		page, err := s.o.Log(c.ctx, c.caller, id, q)
		// A page exceeds the size asked for only if it is a single step, which is clipped.
		r := result{"task_id": id, "state": page.State, "log": text.Clip(page.Log, max(q.Size, maxContent/2))}
		if page.More || !page.State.Ended() {
			r["cursor"], r["more"] = page.Cursor, page.More
		}
		return r, err
	})
}

type diffArguments struct {
	logArguments
	Paths []string `json:"paths,omitempty" jsonschema:"Only these files or folders"`
}

func (s *Server) getDiff(c call, a diffArguments) (result, error) {
	return readPage(a.logArguments, func(id int64, q api.LogQuery) (result, error) {
		page, err := s.o.Diff(c.ctx, c.caller, id, api.DiffQuery{LogQuery: q, Paths: a.Paths, Folded: true})
		r := result{"task_id": id, "diff": page.Diff}
		if page.ChangesHash != "" {
			r["changes_hash"] = page.ChangesHash
		}
		if page.More {
			r["cursor"], r["more"] = page.Cursor, true
		}
		return r, err
	})
}
