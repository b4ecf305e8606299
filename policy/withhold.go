package policy

import (
	"slices"

	"oyakata/internal/api"
)

// Withheld returns those classes of a set whose tasks' text is withheld.
func (r Rules) Withheld(set string) (withheld string) {
	for _, c := range r.Classes {
		if c.withheld() && hasClass(set, c.Name) {
			withheld = Union(withheld, c.Name)
		}
	}
	return withheld
}

// Withholds reports whether any class is withheld.
func (r Rules) Withholds() bool { return slices.ContainsFunc(r.Classes, Class.withheld) }

// Reader is a caller who asks to read something. The zero value sees nothing that is withheld.
type Reader struct {
	api.Caller
	WithheldFor string // for a worker, the classes for which its own task is withheld
}

// Sees reports whether r may read what is withheld for a set of classes. A local worker's own task
// must be withheld for all of them, or its result would carry the text out.
func (r Reader) Sees(withheldFor string) bool {
	switch {
	case withheldFor == "" || r.Role == api.Operator:
		return true
	case r.Locality != api.Local:
		return false
	}
	return r.Role != api.Worker || Union(r.WithheldFor, withheldFor) == r.WithheldFor
}

// SeesAll reports whether r may read whatever is withheld.
func (r Reader) SeesAll() bool {
	return r.Role == api.Operator || r.Locality == api.Local && r.Role != api.Worker
}

// Writer names a caller as the author of a prompt, in the form that is stored and given to Withhold.
func Writer(c api.Caller) string { return string(c.Role) + " " + string(c.Locality) }

// Withhold returns a task as r may see it. Of a task that is withheld from r, that is its state, what r
// wrote and what the operator has released. writer is Writer of whoever delegated it.
func (r Reader) Withhold(t api.Task, withheldFor, writer string) api.Task {
	t.Withheld = withheldFor != "" && !t.Released
	if r.Sees(withheldFor) {
		return t
	}
	// This starts from nothing, so that a field added later is withheld until it is named here.
	shown := api.Task{
		ID: t.ID, Title: api.WithheldText, Worker: t.Worker, State: t.State, Reason: t.Reason, Attempts: t.Attempts, Kind: t.Kind, Traits: t.Traits, Node: t.Node,
		Locality: t.Locality, Access: t.Access, Workspace: t.Workspace, Check: t.Check, CheckResult: t.CheckResult, Held: t.Held, Escalated: t.Escalated,
		DataClass: t.DataClass, DependsOn: t.DependsOn, AcceptedBy: t.AcceptedBy, TraceID: t.TraceID, Usage: t.Usage,
		ResumeAt: t.ResumeAt, CreatedAt: t.CreatedAt, StartedAt: t.StartedAt, FinishedAt: t.FinishedAt,
		Withheld: t.Withheld, Released: t.Released, ToRelease: t.ToRelease, Screened: true,
	}
	if writer == Writer(r.Caller) {
		shown.Title, shown.Prompt, shown.Key = t.Title, t.Prompt, t.Key
	}
	if t.Released {
		shown.Result, shown.ResultCut, shown.Error, shown.ExitCode = t.Result, t.ResultCut, t.Error, t.ExitCode
	}
	return shown
}
