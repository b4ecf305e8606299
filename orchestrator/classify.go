package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/policy"
	"oyakata/workers"
)

func labelOf(t *bulletin.Task) policy.Label {
	return policy.Label{Classes: t.DataClass, Rule: t.ClassRule}
}

// classify gives t the classes that its delegation and any further words show, and those of the tasks
// whose results it will be told. assign then judges them.
func (tx *transaction) classify(t *bulletin.Task, d api.Delegation, words ...string) error {
	label := tx.Policy.Classify(labelOf(t), d.Files, slices.Concat(words, []string{d.Prompt, t.Title, t.Key}, slices.Sorted(maps.Values(d.Options)))...)
	for _, id := range t.DependsOn {
		needed, err := tx.Task(id)
		if err != nil {
			return err
		}
		if t.Worker != api.Ticket && !needed.Released && needed.DataClass != policy.Public {
			label = label.With(needed.DataClass, fmt.Sprint("depends on task ", id))
			t.WithheldFor = policy.Union(t.WithheldFor, needed.WithheldFor)
		}
	}
	t.DataClass, t.ClassRule = label.Classes, label.Rule
	return nil
}

// reassign is assign for a task that is on the board, whose classes may have grown since: by the
// configuration, by a dependency, or by the words that it is now to be told.
func (tx *transaction) reassign(caller api.Caller, t *bulletin.Task, worker, access string, words ...string) (w workers.Worker, err error) {
	var delegation api.Delegation
	if tx.Policy.Inspects() || slices.ContainsFunc(tx.places(workerName(worker)), func(w workers.Worker) bool { return w.LocalOnFiles }) {
		if delegation, err = tx.Delegation(t.ID); err != nil {
			return w, err
		}
	}
	trial := *t
	trial.Worker = workerName(worker)
	if err := tx.classify(&trial, delegation, words...); err != nil {
		return w, err
	}
	trial.Worker = t.Worker
	w, err = tx.assign(caller, &trial, worker, access, delegation.Files...)
	if err == nil {
		*t = trial
	}
	return w, err
}

// route decides whether w may take t, and withholds t if its classes call for that.
func (s *Settings) route(caller api.Caller, t *bulletin.Task, w workers.Worker) error {
	label, err := s.Policy.Route(labelOf(t), w.Name, w.Locality, isTicket(w.Kind) || caller.Role == api.Operator && isScript(w.Kind))
	if err != nil {
		return s.withNodeAdvice(w, withFilesAdvice(w, err))
	}
	withheld := policy.Union(t.WithheldFor, s.Policy.Withheld(label.Classes))
	switch {
	case withheld == "":
	case w.Locality != api.Local:
		return policy.Refuse(label, w.Name, "this would give worker %s, which is not local, what was withheld as %s: delegate a new task", w.Name, withheld)
	case t.Tree > 0:
		return policy.Refuse(label, w.Name, "task %d has a private copy, whose changes cloud agents can read, so it cannot take %s data (rule: %s): delegate a new task", t.ID, withheld, label.Rule)
	default: // its output folder stands in for a copy
		t.Workspace = api.Shared
	}
	t.DataClass, t.ClassRule, t.WithheldFor = label.Classes, label.Rule, withheld
	return nil
}

// withFilesAdvice adds to a refusal that w would be local if the task named files.
func withFilesAdvice(w workers.Worker, err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok && w.LocalOnFiles && w.Locality != api.Local {
		refusal.Reword("%s. Worker %s searches the web, unless the task names files: it then reads only those, and is local", refusal.Words(), w.Name)
	}
	return err
}

// withNodeAdvice adds to a refusal how a node comes to count as local.
func (s *Settings) withNodeAdvice(w workers.Worker, err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok && w.Node != "" && s.localityOf(w.Node) != api.Local {
		refusal.Reword("%s. Node %s counts as cloud unless the hub's AGENT.yaml sets cluster.nodes.%[2]s.locality to local", refusal.Words(), w.Node)
	}
	return err
}

// checkAddsNoClass refuses words that would give a task a class that it does not have.
func (tx *transaction) checkAddsNoClass(t *bulletin.Task, words string) error {
	label := tx.Policy.Classify(labelOf(t), nil, words)
	if label.Classes == t.DataClass || label.Classes == policy.Public {
		return nil
	}
	if _, err := tx.Policy.Route(label, t.Worker, t.Locality, false); err != nil {
		return err
	}
	return policy.Refuse(label, t.Worker, "this is %s data (rule: %s), and task %d is not being run as that: delegate a new task, or reply once it has ended", label.Classes, label.Rule, t.ID)
}

// confinement returns what the data policy keeps an attempt of t from, or nil for nothing. output is
// t's output folder.
func (s *Settings) confinement(ctx context.Context, t *bulletin.Task, output string) *workers.Confinement {
	p := s.Policy.Confine(t.DataClass)
	c := &workers.Confinement{Isolated: s.Isolated, Own: p.Own, Linked: p.Linked, Writable: p.Writable, Offline: p.Offline || t.WithheldFor != ""}
	if !c.Isolated && !c.Offline && len(c.Own) == 0 {
		return nil
	}
	c.HideGit = s.Isolated && s.GitHoldsClassified(ctx)
	if t.WithheldFor != "" {
		c.Output = output
	}
	if t.Node != "" { // a path outside the project would name that machine's own files
		outside := func(pattern string) bool { return !filepath.IsLocal(pattern) || strings.HasPrefix(pattern, "~") }
		c.Linked = nil
		c.Own = slices.DeleteFunc(slices.Clone(c.Own), outside)
		c.Writable = slices.DeleteFunc(slices.Clone(c.Writable), outside)
	}
	return c
}
