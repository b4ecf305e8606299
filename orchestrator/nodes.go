package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/policy"
	"oyakata/workers"
)

// eventBacklog is how many events wait to be passed on to the cluster before any is dropped.
const eventBacklog = 4096

// runner runs attempts somewhere. *workers.Runner says what its methods promise.
type runner interface {
	Run(ctx context.Context, run workers.Run, job func() (workers.Launch, error), report func(workers.Progress)) (workers.Outcome, error)
	Stop(dir, why string) error
	Pause(dir string, paused bool)
}

// Remote runs attempts on nodes, and offers events to those who listen there.
type Remote interface {
	runner
	Publish(api.Event)
}

// Cluster is what the settings say of other machines.
type Cluster struct {
	Enabled   bool
	Local     []string // the nodes that count as local
	Available []string // the workers that the master may use on them; nil is all but shell
	// Nodes is read by Open. From then on only SetNodes changes it.
	Nodes []workers.Node
}

func (o *Orchestrator) runnerOf(a bulletin.Attempt) runner {
	if a.Node != "" {
		return o.opts.Remote
	}
	return &o.runner
}

// SetNodes replaces the list of nodes, and starts whatever can then run.
func (o *Orchestrator) SetNodes(nodes []workers.Node) {
	o.configuring.Lock()
	s := *o.settings.Load()
	changed := len(s.Cluster.Nodes)+len(nodes) > 0
	s.Cluster.Nodes = nodes
	o.settings.Store(&s)
	o.configuring.Unlock()
	if changed && o.commit(func(c *change) error { return c.Emit(api.EventNodes, nil) }) != nil {
		o.schedule()
	}
}

// Nodes describes every node that has been invited.
func (o *Orchestrator) Nodes(caller api.Caller) ([]api.Node, error) {
	if err := o.allow(caller, policy.Monitor, "list nodes"); err != nil {
		return nil, err
	}
	return o.describeNodes(o.settings.Load())
}

func (o *Orchestrator) describeNodes(s *Settings) ([]api.Node, error) {
	all := []api.Node{}
	if len(s.Cluster.Nodes) == 0 {
		return all, nil
	}
	load, err := o.board.Load()
	for _, n := range s.Cluster.Nodes {
		shown := api.Node{Name: n.Name, State: "offline", Locality: s.localityOf(n.Name), Workers: []string{}, Concurrency: n.Concurrency, Version: n.Version, Problem: n.Problem}
		if !n.Seen.IsZero() {
			shown.LastSeen = new(n.Seen)
		}
		switch {
		case n.Listener:
			shown.State = "events"
		case n.Online:
			shown.State = "online"
		case n.Problem != "":
			shown.State = "refused"
		case n.Seen.IsZero():
			shown.State = "invited"
		}
		for _, w := range n.Workers {
			shown.Workers = append(shown.Workers, w.Name)
		}
		for slot, count := range load {
			if slot.Node == n.Name {
				shown.Running += count
			}
		}
		all = append(all, shown)
	}
	return all, err
}

// ManageNode runs change, which invites or removes a node, if the caller may, and records that.
func (o *Orchestrator) ManageNode(caller api.Caller, verb, name string, change func() error) error {
	if err := o.allow(caller, policy.Administer, verb+" nodes"); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	_ = o.persist("record a change of nodes", 0, func() error { return o.auditNode(caller, verb+" "+strings.ToLower(name)) })
	return nil
}

func (o *Orchestrator) auditNode(caller api.Caller, detail string) error {
	return o.commit(func(c *change) error {
		return c.audit(caller, nil, api.AuditRow{Action: api.AuditNode, Detail: detail})
	})
}

// RunsOn reports whether a token is that of a worker whose attempt is open on a node. A withheld task's
// token opens withheld text, so it holds only while the node counts as local.
func (o *Orchestrator) RunsOn(token, node string) bool {
	caller, err := o.Authenticate(token)
	if err != nil || caller.Role != api.Worker {
		return false
	}
	a, _ := o.board.OpenAttempt(caller.TaskID)
	return a != nil && a.Node == node && (o.settings.Load().localityOf(node) == api.Local || readerOf(o.board.View, caller).Sealed == "")
}

// Folders says which of a task's files go to a node, and which of its changes are taken back. It
// holds whatever the isolation, since nothing on the hub could hide a file that has been sent.
func (o *Orchestrator) Folders(id int64) (workers.Folders, error) {
	t, err := o.board.Task(id)
	if err != nil {
		return workers.Folders{}, err
	}
	rules := o.settings.Load().Policy
	p := rules.Confine(t.DataClass)
	state, _ := filepath.EvalSymlinks(string(o.opts.State))
	f := workers.Folders{Shared: t.Workspace != api.Worktree, Hidden: strings.Join(p.Hide, "\x00")}
	f.Sends = func(path string) bool {
		return !rules.Hides(t.DataClass, path) && !strings.HasPrefix(filepath.Join(o.opts.Root, path)+"/", state+"/")
	}
	if f.Takes = f.Sends; len(p.Own) > 0 {
		f.Own = func(path string) bool { return f.Sends(path) && rules.Classified(path) }
	}
	if t.Sealed != "" {
		writable := policy.Rules{Root: rules.Root, Home: rules.Home, Classes: []policy.Class{{Paths: p.Writable}}}
		f.Output, f.Takes = o.opts.State.Output(id), func(path string) bool { return f.Sends(path) && writable.Classified(path) }
	}
	return f, nil
}

// Late records the ending of an attempt that was taken for lost. The task shows it only while that
// attempt is its latest and still awaits review, and its state never changes: that is for a person
// or the master to decide.
func (o *Orchestrator) Late(id int64, n int, out workers.Outcome) error {
	return o.commit(func(c *change) error {
		t, err := c.Task(id)
		attempts, listErr := c.Attempts(id)
		i := slices.IndexFunc(attempts, func(a bulletin.Attempt) bool { return a.N == n })
		switch {
		case api.CodeOf(err) == api.NotFound, err == nil && listErr == nil && (i < 0 || attempts[i].Late != ""):
			return nil
		case err != nil || listErr != nil:
			return cmp.Or(err, listErr)
		case attempts[i].Ending == "":
			return errors.New("its loss has not been recorded yet")
		}
		a, ending := &attempts[i], cmp.Or(string(out.Reason), "done")
		if out.Stopped {
			ending = "stopped"
		}
		news := fmt.Sprintf("attempt %d, which was taken for lost, has since ended on node %s (%s)", n, a.Node, ending)
		switch {
		case t.Attempts != n || t.State != api.NeedsReview:
		case c.sealed(t) != "": // a release, made or about to be, is of what the operator has read
			t.Error = news + ": the dashboard has it, under the task's attempts"
			err = c.Save(t)
		default:
			t.Error, t.ExitCode, t.Session = strings.TrimSpace(news+"\n"+out.Failure.String()), out.ExitCode, cmp.Or(out.Session, t.Session)
			if err = c.Save(t); out.Result != "" && a.Ending == string(api.ReasonLost) {
				err = errors.Join(err, c.SetResult(id, out.Result))
			}
		}
		if out.Usage.Tokens() > a.Usage.Tokens() {
			err = errors.Join(err, c.RecordUsage(a, out.Usage, c.workerAt(a.Worker, a.Node).Free()))
		}
		then := *t
		then.Worker, then.Node = a.Worker, a.Node
		c.now(func() { c.master.note("notice", fmt.Sprintf("task %d: %s", id, news)) })
		note := &api.Message{Kind: api.KindNote, From: "oyakata", To: api.TheMaster, Text: fmt.Sprintf("task %d: %s", id, news)}
		return errors.Join(err,
			c.SetLate(*a, strings.Join(slices.DeleteFunc([]string{ending, out.Failure.String(), text.Clip(out.Result, api.MaxMessage)}, func(s string) bool { return s == "" }), "\n")),
			c.audit(api.Caller{}, &then, api.AuditRow{Action: api.AuditFinish, Model: text.Line(out.Model, api.MaxTitle), Detail: news}),
			c.Post(note, t, true), c.Emit(api.EventLate, t))
	})
}
