package orchestrator

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/policy"
	"oyakata/workers"
)

const titleFromPrompt = 80

// Delegate creates a task. With a key that has been used, it returns that task and creates nothing.
func (o *Orchestrator) Delegate(caller api.Caller, d api.Delegation) (api.Task, error) {
	if err := policy.Allow(caller, policy.Direct, "delegate"); err != nil {
		return api.Task{}, err
	}
	var t *bulletin.Task
	repeated := false
	err := o.commit(func(c *change) (err error) {
		if d.Key != "" {
			if t, err = c.TaskByKey(d.Key); t != nil || err != nil {
				repeated = !strings.HasPrefix(d.Key, api.AutoKey)
				return err
			}
		}
		t, err = o.add(c, caller, d)
		return err
	})
	if err != nil {
		return api.Task{}, o.noteRefusal(err)
	}
	task, err := o.show(t.ID)
	task.Repeated = repeated
	return task, err
}

func (o *Orchestrator) add(c *change, caller api.Caller, d api.Delegation) (*bulletin.Task, error) {
	if err := checkDelegation(d); err != nil {
		return nil, err
	}
	trace := make([]byte, 16)
	_, _ = rand.Read(trace) // never fails
	firstLine, _, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(d.Prompt, "\uFEFF")), "\n")
	t := &bulletin.Task{Timeout: time.Duration(d.TimeoutSec * float64(time.Second))}
	t.Key, t.TraceID, t.DataClass = d.Key, hex.EncodeToString(trace), d.DataClass
	t.Title = cmp.Or(text.Line(d.Title, api.MaxTitle), text.Line(workers.Redact(firstLine, c.Env), titleFromPrompt))
	if err := c.assign(caller, t, d.Worker, d.Access); err != nil {
		return nil, err
	}
	if err := o.checkRunnable(c, t, d.Options); err != nil {
		return nil, err
	}
	queued, err := c.Counts(api.Queued)
	if err != nil {
		return nil, err
	}
	if queued[api.Queued] >= api.MaxQueued {
		return nil, api.Errorf(api.Conflict, "the queue is full (%d tasks): wait for some to finish, or cancel some", api.MaxQueued)
	}
	return t, c.Add(t, bulletin.Request{Prompt: d.Prompt, Files: d.Files, Options: d.Options})
}

func checkDelegation(d api.Delegation) error {
	if err := api.CheckText("prompt", d.Prompt, api.MaxPrompt); err != nil {
		return err
	}
	switch {
	case utf8.RuneCountInString(d.Title) > api.MaxTitle || utf8.RuneCountInString(d.Key) > api.MaxTitle:
		return api.Errorf(api.Invalid, "a title or a key has at most %d characters", api.MaxTitle)
	case d.TimeoutSec != 0 && !(d.TimeoutSec >= 0.001 && d.TimeoutSec <= api.MaxTimeout.Seconds()):
		return api.Errorf(api.Invalid, "the timeout must be positive and at most %.0f seconds (7 days); leave it out for the default", api.MaxTimeout.Seconds())
	case len(d.Files) > api.MaxList:
		return api.Errorf(api.Invalid, "there are %d files; the limit is %d: name their folder instead", len(d.Files), api.MaxList)
	}
	for _, file := range d.Files {
		if file == "" || len(file) > 4096 || strings.ContainsAny(file, "\x00\n") {
			return api.Errorf(api.Invalid, "%.60q in files is not a path", file)
		}
	}
	return nil
}

// assign gives t to a worker at an access level, if the caller and the data's class allow that. An
// empty access is the worker's own.
func (s *Settings) assign(caller api.Caller, t *bulletin.Task, name, access string) error {
	w, known := s.Workers[strings.ToLower(strings.TrimSpace(name))]
	if !known && name == "" {
		return api.Errorf(api.Invalid, "name a worker, one of: %s", strings.Join(s.offeredTo(caller), ", "))
	}
	if !known {
		return api.Errorf(api.Invalid, "unknown worker %s", text.Choose(name, s.offeredTo(caller)))
	}
	access, err := policy.Access(caller, policy.Grant{Worker: w.Name, Access: w.Access, ForMaster: w.ForMaster}, access, s.offeredTo(caller))
	if err != nil {
		return err
	}
	class, err := policy.Route(s.Classes, t.DataClass, w.Name, w.Locality, caller.Role == api.Operator && w.Kind == workers.Shell)
	if err != nil {
		return err
	}
	if t.Worker != w.Name || t.Kind != w.Kind {
		t.Session = ""
	}
	t.Author, t.Worker, t.Kind, t.Locality, t.Access, t.DataClass = caller.Role, w.Name, w.Kind, w.Locality, access, class
	return nil
}

// ceiling is t's access, lowered to what the caller may now give its worker.
func (s *Settings) ceiling(caller api.Caller, t *bulletin.Task) string {
	if caller.Role == api.Operator {
		return t.Access
	}
	return policy.Lower(t.Access, s.Workers[t.Worker].Access)
}

// checkRunnable refuses at once what could only fail later.
func (o *Orchestrator) checkRunnable(c *change, t *bulletin.Task, options map[string]string) error {
	w := c.Workers[t.Worker]
	if _, err := w.Program(c.Env, o.opts.Root); err != nil && w.Kind != workers.Command { // an earlier task may build that
		return err
	}
	return w.CheckOptions(options)
}

func (s *Settings) offeredTo(caller api.Caller) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Workers)), func(name string) bool {
		return caller.Role != api.Operator && !s.Workers[name].ForMaster
	})
}

// noteRefusal puts a refusal on the event stream, and returns err.
func (o *Orchestrator) noteRefusal(err error) error {
	if api.CodeOf(err) == api.Refused {
		_ = o.commit(func(c *change) error { return c.Emit(api.EventRefused, nil) }) // the caller is told either way
	}
	return err
}
