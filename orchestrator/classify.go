package orchestrator

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/policy"
	"oyakata/workers"
)

func labelOf(t *bulletin.Task) policy.Label {
	return policy.Label{Classes: t.DataClass, Rule: t.ClassRule}
}

// classify gives t the classes that its request and any further words show, and those of the tasks
// whose results it will be told. assign then judges them.
func (c *change) classify(t *bulletin.Task, r bulletin.Request, words ...string) error {
	label := c.Policy.Classify(labelOf(t), r.Files, slices.Concat(words, []string{r.Prompt, t.Title, t.Key}, slices.Sorted(maps.Values(r.Options)))...)
	for _, id := range t.DependsOn {
		needed, err := c.Task(id)
		if err != nil {
			return err
		}
		if t.Worker != api.Ticket && !needed.Released && needed.DataClass != policy.Public {
			label, t.Sealed = label.With(needed.DataClass, fmt.Sprint("depends on task ", id)), policy.Union(t.Sealed, needed.Sealed)
		}
	}
	t.DataClass, t.ClassRule = label.Classes, label.Rule
	return nil
}

// reassign is assign for a task that is on the board, whose classes may have grown since: by the
// configuration, by a dependency, or by the words that it is now to be told.
func (c *change) reassign(caller api.Caller, t *bulletin.Task, worker, access string, words ...string) (w workers.Worker, err error) {
	var request bulletin.Request
	if c.Policy.Inspects() {
		if request, err = c.Request(t.ID); err != nil {
			return w, err
		}
	}
	grown := *t
	grown.Worker = workerName(worker)
	if err := c.classify(&grown, request, words...); err != nil {
		return w, err
	}
	grown.Worker = t.Worker
	if w, err = c.assign(caller, &grown, worker, access); err == nil {
		*t = grown
	}
	return w, err
}

// route decides whether w may take t, and seals t if its classes call for that.
func (s *Settings) route(caller api.Caller, t *bulletin.Task, w workers.Worker) error {
	label, err := s.Policy.Route(labelOf(t), w.Name, w.Locality, w.Kind == api.Ticket || caller.Role == api.Operator && w.Kind == workers.Shell)
	if err != nil {
		return s.aboutNode(w, err)
	}
	sealed := policy.Union(t.Sealed, s.Policy.Sealed(label.Classes))
	switch {
	case sealed == "":
	case w.Locality != api.Local:
		return policy.Refuse(label, w.Name, "this would give worker %s, which is not local, what was withheld as %s: delegate a new task", w.Name, sealed)
	case t.Tree > 0:
		return policy.Refuse(label, w.Name, "task %d has a worktree, which cloud agents can read, so it cannot take %s data (rule: %s): delegate a new task", t.ID, sealed, label.Rule)
	default: // its output folder stands in for a worktree
		t.Workspace = api.Shared
	}
	t.DataClass, t.ClassRule, t.Sealed = label.Classes, label.Rule, sealed
	return nil
}

// aboutNode adds to a refusal how a node comes to count as local.
func (s *Settings) aboutNode(w workers.Worker, err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok && w.Node != "" && s.localityOf(w.Node) != api.Local {
		refusal.Message += fmt.Sprintf(". Node %s counts as cloud unless the hub's AGENT.yaml sets cluster.nodes.%[1]s.locality to local", w.Node)
	}
	return err
}

// checkWords refuses words that would give a task a class that it does not have.
func (c *change) checkWords(t *bulletin.Task, words string) error {
	label := c.Policy.Classify(labelOf(t), nil, words)
	if label.Classes == t.DataClass || label.Classes == policy.Public {
		return nil
	}
	if _, err := c.Policy.Route(label, t.Worker, t.Locality, false); err != nil {
		return err
	}
	return policy.Refuse(label, t.Worker, "this is %s data (rule: %s), and task %d is not being run as that: delegate a new task, or reply once it has ended", label.Classes, label.Rule, t.ID)
}

// confinement is what an attempt of t is kept from, or nil.
func (o *Orchestrator) confinement(s *Settings, t *bulletin.Task) *workers.Confinement {
	p := s.Policy.Confine(t.DataClass)
	c := &workers.Confinement{Isolated: s.Isolated, Own: p.Own, Writable: p.Writable, Offline: p.Offline || t.Sealed != ""}
	if t.Sealed != "" {
		c.Output = o.opts.State.Output(t.ID)
	}
	if !c.Isolated && !c.Offline {
		return nil
	}
	return c
}
