package orchestrator

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/policy"
	"oyakata/workers"
)

// A place is a worker on one machine: this one, or a node. A task names a worker, and runs at any of
// its places that the caller and the task's classes allow, unless it is pinned to one as worker@node.

// places returns a worker's places, this machine's first.
func (s *Settings) places(name string) (all []workers.Worker) {
	for _, n := range s.Cluster.Nodes {
		for _, w := range n.Workers {
			if w.Name != name || name == api.Ticket || isTicket(w.Kind) {
				continue
			}
			w.Node = n.Name
			w.ForMaster = slices.Contains(s.Cluster.Available, name) || s.Cluster.Available == nil && !isScript(w.Kind)
			if w.Locality != api.Local || s.localityOf(n.Name) != api.Local {
				w.Locality = api.Cloud
			}
			w.LocalOnFiles = w.LocalOnFiles && s.localityOf(n.Name) == api.Local
			all = append(all, w)
		}
	}
	if w, known := s.Workers[name]; known && (!w.Absent || all == nil) {
		return slices.Insert(all, 0, w)
	}
	return all
}

// asAssigned returns w, which is a place of t's worker, with the locality that t's files gave it.
func asAssigned(w workers.Worker, t *bulletin.Task) workers.Worker {
	if w.LocalOnFiles {
		w.Locality = t.Locality
	}
	return w
}

// workerAt returns a worker on a node, or with no node on this machine. One that has gone is the zero Worker.
func (s *Settings) workerAt(name, node string) workers.Worker {
	if node == "" {
		return s.Workers[name]
	}
	for _, w := range s.places(name) {
		if w.Node == node {
			return w
		}
	}
	return workers.Worker{}
}

func (s *Settings) node(name string) workers.Node {
	if i := slices.IndexFunc(s.Cluster.Nodes, func(n workers.Node) bool { return n.Name == name }); i >= 0 {
		return s.Cluster.Nodes[i]
	}
	return workers.Node{}
}

// localityOf goes only by the hub's configuration. A node cannot declare itself local.
func (s *Settings) localityOf(node string) api.Locality {
	if slices.Contains(s.Cluster.Local, node) {
		return api.Local
	}
	return api.Cloud
}

// workerNames lists the workers of every machine.
func (s *Settings) workerNames() []string {
	names := slices.Collect(maps.Keys(s.Workers))
	for _, n := range s.Cluster.Nodes {
		for _, w := range n.Workers {
			names = append(names, w.Name)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return s.places(name) == nil })
}

func (s *Settings) offeredTo(caller api.Caller) []string {
	return slices.DeleteFunc(s.workerNames(), func(name string) bool {
		return caller.Role != api.Operator && !slices.ContainsFunc(s.places(name), func(w workers.Worker) bool { return w.ForMaster })
	})
}

// splitWorker reads worker or worker@node.
func splitWorker(written string) (name, pin string) {
	name, pin, _ = strings.Cut(strings.ToLower(written), "@")
	return strings.TrimSpace(name), strings.TrimSpace(pin)
}

// addressOf is t's worker as it was asked for.
func addressOf(t *bulletin.Task) string { return strings.TrimSuffix(t.Worker+"@"+t.Pin, "@") }

// candidates returns the places at which the worker of an address could take t. A conversation
// stays on the machine that has it.
func (s *Settings) candidates(caller api.Caller, t *bulletin.Task, address string) ([]workers.Worker, error) {
	name, pin := splitWorker(address)
	all := s.places(name)
	bound := name == t.Worker && t.Attempts > 0 && (t.Session != "" || t.FollowUp != "" || t.State == api.Running || t.State == api.Waiting)
	if bound {
		pin = cmp.Or(t.Node, api.HubNode)
	}
	if w, known := s.Workers[name]; known && pin == api.HubNode {
		return []workers.Worker{w}, nil
	}
	var machines []string
	for _, w := range all {
		machines = append(machines, cmp.Or(w.Node, api.HubNode))
		if pin != "" && w.Node == pin {
			return []workers.Worker{w}, nil
		}
	}
	switch {
	case bound && t.Node != "":
		return nil, api.Errorf(api.Conflict, "task %d ran on node %s, which no longer offers worker %s: retry it, which starts afresh", t.ID, t.Node, name)
	case name == "":
		return nil, api.Errorf(api.Invalid, "name a worker, one of: %s", strings.Join(s.offeredTo(caller), ", "))
	case all == nil:
		return nil, api.Errorf(api.Invalid, "unknown worker %s", text.Choose(name, s.offeredTo(caller)))
	case pin != "":
		return nil, api.Errorf(api.Invalid, "worker %s is not on %.40q: it is on %s", name, pin, strings.Join(machines, ", "))
	}
	return all, nil
}

// assign gives t to a worker at an access level, and returns the first of its places that the caller
// and the data's class allow, or the first refusal. An empty access is the worker's own. files are those
// that t names.
func (tx *transaction) assign(caller api.Caller, t *bulletin.Task, address, access string, files ...string) (workers.Worker, error) {
	all, refusal := tx.candidates(caller, t, address)
	if tx.capacity != nil {
		tx.capacity.sortByRoom(all)
	}
	for _, w := range all {
		w = w.ForFiles(files)
		trial := *t
		err := tx.assignTo(caller, &trial, w, access)
		if err == nil {
			err = tx.checkBudgetHolds(w, trial.Model)
		}
		if err == nil {
			*t = trial
			_, t.Pin = splitWorker(address)
			return w, nil
		}
		refusal = cmp.Or(refusal, err)
	}
	return workers.Worker{}, refusal
}

// checkBudgetHolds refuses a worker whose cost could not be counted against a dollar budget.
func (tx *transaction) checkBudgetHolds(w workers.Worker, model string) error {
	if traits := workers.TraitsOf(w.Kind); tx.BudgetUSD == 0 || w.Free() || w.Price != nil || traits.InPlace || traits.Ticket {
		return nil
	}
	ranUnpriced, err := tx.HasRunUnpriced(w.Name, model, startOfDay(tx.Now))
	if err != nil || w.CanPrice(model) && !ranUnpriced {
		return err
	}
	return api.Errorf(api.Invalid, "%s", w.UnpricedAdvice())
}

// assignTo gives t to one place, or says why that may not take it. After an error t may have changed, so
// the caller passes a copy.
func (s *Settings) assignTo(caller api.Caller, t *bulletin.Task, w workers.Worker, access string) error {
	var offered []string
	if !w.ForMaster && caller.Role != api.Operator {
		offered = s.offeredTo(caller)
	}
	access, err := policy.Access(caller, policy.Grant{Worker: w.Name, Access: w.Access, ForMaster: w.ForMaster}, access, offered)
	if err != nil {
		return err
	}
	if err := s.route(caller, t, w); err != nil {
		return err
	}
	access, err = accessAfterHandover(t, w, access)
	if err != nil {
		return err
	}
	if err := s.checkNode(t, w, access); err != nil {
		return err
	}
	if t.Worker != w.Name && w.CheckModel(t.Model) != nil { // it was chosen for another worker
		t.Model = ""
	}
	if err := w.CheckModel(t.Model); err != nil {
		return err
	}
	if _, known := s.Checks[t.Check]; t.Check != "" && !known {
		return api.Errorf(api.Invalid, "unknown check %s (a check is named under checks: in AGENT.yaml)", text.Choose(t.Check, slices.Sorted(maps.Keys(s.Checks))))
	}
	if t.Kind != "" && isTicket(t.Kind) != isTicket(w.Kind) && (t.Check != "" || t.Review != nil || t.Workspace == api.Worktree) {
		return api.Errorf(api.Conflict, "task %d has a worktree or a check, so it cannot become a master ticket: delegate a new one", t.ID)
	}
	if isTicket(w.Kind) {
		t.Workspace = api.Shared
	}
	if err := s.checkSandbox(w, access); err != nil {
		return err
	}
	if t.Worker != w.Name || t.Kind != w.Kind {
		t.Session = ""
	}
	t.Author, t.Worker, t.Kind, t.Locality, t.Access = caller.Role, w.Name, w.Kind, w.Locality, access
	return nil
}

// checkSandbox refuses at once, and before any file is copied, what this machine could not hold to its access.
func (s *Settings) checkSandbox(w workers.Worker, access string) error {
	switch traits := workers.TraitsOf(w.Kind); {
	case w.Node != "" || access == "full" || traits.Ticket || traits.RunsNoCommands:
	case s.support().Sandbox():
		return workers.CheckHomeIsOutside(s.Policy.Root, s.Env)
	case traits.InPlace:
		return api.Errorf(api.Refused, "only a sandbox can hold worker %s to %s access, and %v", w.Name, access, s.support().NoSandbox)
	}
	return nil
}

// checkNode refuses what a node could not do as this machine would.
func (s *Settings) checkNode(t *bulletin.Task, w workers.Worker, access string) error {
	if w.Node == "" {
		return nil
	}
	switch p := s.Policy.Confine(t.DataClass); {
	case policy.Lower(access, w.Access) != access:
		return api.Errorf(api.Refused, "node %s limits worker %s to %s access: ask for that, or change the node's AGENT.yaml", w.Node, w.Name, w.Access)
	case s.Isolated && !s.node(w.Node).Sandbox && (p.Offline || t.WithheldFor != "" || len(p.Own) > 0):
		return policy.Refuse(labelOf(t), w.Name, "node %s has no sandbox for %s data: install bubblewrap there, and join again", w.Node, t.DataClass)
	case len(p.Own) > 0 && t.Workspace == api.Auto && t.Tree == 0: // a copy would lack the files that it is for
		t.Workspace = api.Shared
	case len(p.Own) > 0 && t.HasCopy():
		return api.Errorf(api.Conflict, "a private copy holds no %s files, so they cannot be sent to node %s: use the shared workspace", t.DataClass, w.Node)
	}
	return nil
}

// highestAccess is the highest level at which any place of a worker is configured, if it has one.
func (s *Settings) highestAccess(address string) (most string) {
	name, pin := splitWorker(address)
	for _, w := range s.places(name) {
		if (pin == "" || pin == cmp.Or(w.Node, api.HubNode)) && (most == "" || policy.Lower(most, w.Access) == most) {
			most = w.Access
		}
	}
	return most
}

// accessFor returns t's access, lowered to what the caller may now give its worker.
func (s *Settings) accessFor(caller api.Caller, t *bulletin.Task) string {
	if caller.Role == api.Operator {
		return t.Access
	}
	return policy.Lower(t.Access, cmp.Or(s.highestAccess(addressOf(t)), t.Access))
}
