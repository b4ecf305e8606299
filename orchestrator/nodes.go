package orchestrator

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/text"
	"oyakata/policy"
	"oyakata/workers"
)

// eventBacklog is how many events wait to be passed on to the cluster before any is dropped.
const eventBacklog = 4096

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

// SetNodes replaces the list of nodes, and starts whatever can then run.
func (o *Orchestrator) SetNodes(nodes []workers.Node) {
	o.configuring.Lock()
	s := *o.settings.Load()
	changed := len(s.Cluster.Nodes)+len(nodes) > 0
	s.Cluster.Nodes = nodes
	o.settings.Store(&s)
	o.configuring.Unlock()
	if !changed {
		return
	}
	if err := o.commit(func(tx *transaction) error { return tx.Emit(api.EventNodes, nil) }); err != nil {
		o.schedule() // which tries again if the board cannot be written for a while
	}
}

// Nodes describes every node that has been invited.
func (o *Orchestrator) Nodes(caller api.Caller) ([]api.Node, error) {
	if err := o.authorize(caller, policy.Monitor, "list nodes"); err != nil {
		return nil, err
	}
	return o.settings.Load().describeNodes(o.board.View, caller.Language)
}

func (s *Settings) describeNodes(board bulletin.View, language string) ([]api.Node, error) {
	all := []api.Node{}
	if len(s.Cluster.Nodes) == 0 {
		return all, nil
	}
	load, err := board.Load()
	for _, n := range s.Cluster.Nodes {
		shown := api.Node{Name: n.Name, State: "offline", Locality: s.localityOf(n.Name), Workers: []string{}, Concurrency: n.Concurrency, Version: n.Version, Problem: n.Problem.In(language)}
		if !n.Seen.IsZero() {
			shown.LastSeen = new(n.Seen)
		}
		switch {
		case n.Listener:
			shown.State = "events"
		case n.Online:
			shown.State = "online"
		case shown.Problem != "":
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

// ManageNode runs change, which invites or removes a node, if the caller may, and records that
// with its detail. verb names the act for a refusal.
func (o *Orchestrator) ManageNode(caller api.Caller, verb phrase.Fixed, detail phrase.Phrase, change func() error) error {
	if err := o.authorize(caller, policy.Administer, verb); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	row := api.AuditRow{Action: api.AuditNode, DetailWords: detail}
	// The change has been made, whether or not this succeeds.
	_ = o.commitWithRetry("record a change of nodes", 0, func(tx *transaction) error { return tx.audit(caller, nil, row) })
	return nil
}

// RunsOn reports whether a token is that of a worker whose attempt is open on a node. A withheld task's
// token opens withheld text, so it holds only while the node counts as local.
func (o *Orchestrator) RunsOn(token, node string) bool {
	caller, err := o.Authenticate(token)
	if err != nil || caller.Role != api.Worker {
		return false
	}
	a, _ := o.board.OpenAttempt(caller.TaskID)
	return a != nil && a.Node == node && (o.settings.Load().localityOf(node) == api.Local || readerOf(o.board.View, caller).WithheldFor == "")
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
	secrets, err := workers.SecretFiles(o.opts.Root, o.settings.Load().Env, o.settings.Load().Grants)
	if err != nil {
		return workers.Folders{}, err
	}
	f := workers.Folders{Shared: !t.HasCopy(), Hidden: strings.Join(p.Hide, "\x00")}
	f.Sends = func(path string) bool {
		file := filepath.Join(o.opts.Root, path)
		return !rules.Hides(t.DataClass, path) && !sandbox.Within(file, string(o.opts.State)) && !slices.Contains(secrets, file)
	}
	f.Takes = f.Sends
	if len(p.Own) > 0 {
		f.Own = func(path string) bool { return f.Sends(path) && rules.Classified(path) }
	}
	if t.WithheldFor != "" {
		writable := policy.Rules{Root: rules.Root, Home: rules.Home, Classes: []policy.Class{{Paths: p.Writable}}}
		f.Output = o.opts.State.Output(id)
		f.Takes = func(path string) bool { return f.Sends(path) && writable.Classified(path) }
	}
	return f, nil
}

// Late records the ending of an attempt that was taken for lost. The task shows it only while that
// attempt is its latest and still awaits review, and its state never changes: that is for a person
// or the master to decide.
func (o *Orchestrator) Late(id int64, n int, out workers.Outcome) error {
	return o.commit(func(tx *transaction) error {
		t, err := tx.Task(id)
		if api.CodeOf(err) == api.NotFound {
			return nil
		}
		if err != nil {
			return err
		}
		attempts, err := tx.Attempts(id)
		i := slices.IndexFunc(attempts, func(a bulletin.Attempt) bool { return a.N == n })
		switch {
		case err != nil || i < 0 || !attempts[i].Late.IsZero():
			return err
		case attempts[i].Ending == "":
			return phrase.Errorf("its loss has not been recorded yet")
		}
		return tx.recordLateEnding(t, &attempts[i], out)
	})
}

func (tx *transaction) recordLateEnding(t *bulletin.Task, a *bulletin.Attempt, out workers.Outcome) (err error) {
	how := cmp.Or(string(out.Reason), "done")
	if out.Stopped {
		how = "stopped"
	}
	news := phrase.EndedLate.With(a.N, a.Node, how)
	switch {
	case t.Attempts != a.N || t.State != api.NeedsReview:
	case tx.withheldFor(t) != "": // the result must stay the one that the operator may have read for a release
		t.Failure = phrase.SeeAttempts.With(news)
		err = tx.Save(t)
	default:
		t.Failure, t.ExitCode, t.Session = phrase.Paragraphs(news, out.Failure), out.ExitCode, cmp.Or(out.Session, t.Session)
		err = tx.Save(t)
		if out.Result != "" && a.Ending == string(api.ReasonLost) {
			err = errors.Join(err, tx.SetResult(t.ID, out.Result))
		}
	}
	if out.Usage.Tokens() > a.Usage.Tokens() {
		err = errors.Join(err, tx.recordUsage(a, out.Usage))
	}
	asItRan := *t
	asItRan.Worker, asItRan.Node = a.Worker, a.Node
	note := tx.noteToMaster(phrase.Sprintf("task %d: %s", t.ID, news), "")
	tx.afterCommit(func() { tx.o.master.logNotice(note.Words) })
	account := phrase.Paragraphs(phrase.Fixed(how).Words(), out.Failure, phrase.Text(text.Clip(out.Result, api.MaxMessage)))
	return errors.Join(err,
		tx.SetLate(*a, account),
		tx.audit(api.Caller{}, &asItRan, api.AuditRow{Action: api.AuditFinish, Model: text.Line(out.Model, api.MaxTitle), DetailWords: news}),
		tx.Post(note, t, true),
		tx.Emit(api.EventLate, t))
}
