// Package web serves the orchestrator's operations as REST, and its events over a WebSocket.
package web

import (
	"net/http"
	"time"

	"oyakata/internal/api"
	"oyakata/orchestrator"
)

const defaultWait = time.Minute

// Hub is the process around the orchestrator.
type Hub interface {
	Status(api.Caller) (api.Status, error)
	Reload(api.Caller, api.Reload) (api.Changes, error)
	Stop(api.Caller) error
}

type server struct {
	o   *orchestrator.Orchestrator
	hub Hub
}

// New returns the routes under /api/v1. They must be served behind Guard.
func New(o *orchestrator.Orchestrator, hub Hub) http.Handler {
	s := server{o, hub}
	mux := http.NewServeMux()
	for path, op := range s.monitoring() {
		mux.Handle("GET /api/v1/"+path, op)
	}
	for path, op := range s.operations() {
		mux.Handle("POST /api/v1/"+path, s.recorded(op))
	}
	mux.HandleFunc("GET /api/v1/events", s.events)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, api.Errorf(api.NotFound, "this hub (version %s) has no %s %.80s", api.Version(), r.Method, r.URL.Path))
	})
	return mux
}

// later is what an operation returns.
type later = func() (any, error)

func (s server) monitoring() map[string]operation {
	return map[string]operation{
		"ping":    func(*request) later { return func() (any, error) { return struct{}{}, nil } },
		"status":  func(r *request) later { return func() (any, error) { return s.hub.Status(r.caller) } },
		"workers": func(r *request) later { return func() (any, error) { return s.o.Workers(r.caller) } },
		"brief":   func(r *request) later { return func() (any, error) { return asText(s.o.Brief(r.caller)) } },
		"tasks": func(r *request) later {
			q := api.TaskQuery{
				IDs: r.ids(), State: api.State(r.text("state")), All: r.flag("all"),
				Before: r.number("before", 0), Limit: int(r.number("limit", 0)), Latest: int(r.number("latest", 0)),
			}
			return s.delivering(r, func() (api.TaskList, error) { return s.o.Tasks(r.caller, q) })
		},
		"wait": func(r *request) later {
			w := api.Wait{IDs: r.ids(), All: r.flag("all"), Timeout: r.seconds("timeout_sec", defaultWait)}
			return s.delivering(r, func() (api.TaskList, error) { return s.o.Wait(r.Context(), r.caller, w) })
		},
		"tasks/{id}": func(r *request) later {
			id := r.id()
			return func() (any, error) {
				t, err := s.o.Task(r.caller, id)
				s.o.Acknowledge(r.caller, []api.Task{t})
				return t, err
			}
		},
		"notices": func(r *request) later {
			after, timeout := r.text("after"), r.seconds("timeout_sec", 0)
			return func() (any, error) { return s.o.Notices(r.Context(), r.caller, after, timeout) }
		},
		"board": func(r *request) later {
			q := api.BoardQuery{Cursor: r.text("cursor"), TaskID: r.number("task_id", 0)}
			return func() (any, error) { return s.o.ReadBoard(r.caller, q) }
		},
		"audit": func(r *request) later {
			q := api.AuditQuery{
				TaskID: r.number("task_id", 0), Action: r.text("action"), Class: r.text("class"), Worker: r.text("worker"), Who: r.text("who"),
				Since: r.time("since"), Until: r.time("until"), Before: r.number("before", 0), Limit: int(r.number("limit", 0)),
			}
			return func() (any, error) { return s.o.AuditTrail(r.caller, q) }
		},
		"audit/verify": func(r *request) later { return func() (any, error) { return s.o.VerifyAudit(r.caller) } },
		"tasks/{id}/diff": func(r *request) later {
			id, q := r.id(), r.logQuery()
			return func() (any, error) { return s.o.Diff(r.Context(), r.caller, id, q) }
		},
		"tasks/{id}/log": func(r *request) later {
			id, q := r.id(), r.logQuery()
			return func() (any, error) { return s.o.Log(r.Context(), r.caller, id, q) }
		},
	}
}

func (s server) operations() map[string]operation {
	return map[string]operation{
		"tasks":  posted(s.o.Delegate),
		"master": posted(func(c api.Caller, m api.MasterReport) (struct{}, error) { return struct{}{}, s.o.ReportMaster(c, m) }),
		"plans":  posted(s.o.Submit),
		"board":  posted(s.o.Post),
		"board/{id}/withdraw": func(r *request) later {
			id := r.id()
			return func() (any, error) { return struct{}{}, s.o.Withdraw(r.caller, id) }
		},
		"ask": func(r *request) later {
			q := body[api.Question](r)
			return func() (any, error) { return s.o.Ask(r.Context(), r.caller, q) }
		},
		"tasks/{id}/reply": postedToTask(s.o.Reply),
		"gc":               posted(s.o.Collect),
		"reload":           posted(s.hub.Reload),
		"tokens":           posted(func(c api.Caller, t api.TokenRequest) (api.Text, error) { return asText(s.o.Token(c, t)) }),
		"stop":             posted(func(c api.Caller, none struct{}) (struct{}, error) { return none, s.hub.Stop(c) }),
		"cancel": func(r *request) later {
			c := body[api.Cancellation](r)
			return func() (any, error) {
				tasks, err := s.o.Cancel(r.Context(), r.caller, c)
				return api.TaskList{Tasks: tasks}, err
			}
		},
		"tasks/{id}/cancel": func(r *request) later {
			id := r.id()
			return func() (any, error) {
				tasks, err := s.o.Cancel(r.Context(), r.caller, api.Cancellation{IDs: []int64{id}})
				if err != nil {
					return nil, err
				}
				return tasks[0], nil
			}
		},
		"tasks/{id}/release": postedToTask(s.o.Release),
		"tasks/{id}/retry":   postedToTask(s.o.Retry),
		"tasks/{id}/accept":  postedToTask(func(c api.Caller, id int64, _ struct{}) (api.Task, error) { return s.o.Accept(c, id) }),
	}
}

// recorded puts an operation in the master's log, if the master asked for it.
func (s server) recorded(op operation) operation {
	return func(r *request) later {
		do := op(r)
		return func() (any, error) {
			answer, err := do()
			s.o.RecordCall(r.caller, "POST "+r.URL.Path, err)
			return answer, err
		}
	}
}

func posted[In, Out any](do func(api.Caller, In) (Out, error)) operation {
	return func(r *request) later {
		in := body[In](r)
		return func() (any, error) { return do(r.caller, in) }
	}
}

func postedToTask[In any](do func(api.Caller, int64, In) (api.Task, error)) operation {
	return func(r *request) later {
		id, in := r.id(), body[In](r)
		return func() (any, error) { return do(r.caller, id, in) }
	}
}

func (s server) delivering(r *request, list func() (api.TaskList, error)) later {
	return func() (any, error) {
		found, err := list()
		if r.Context().Err() == nil && !found.Unheard {
			s.o.Acknowledge(r.caller, found.Tasks)
		}
		return found, err
	}
}

func asText(s string, err error) (api.Text, error) { return api.Text{Text: s}, err }
