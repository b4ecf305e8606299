package policy

import (
	"slices"

	"oyakata/internal/api"
)

// Sealed returns those of a set of classes whose tasks' text is withheld.
func (r Rules) Sealed(set string) (sealed string) {
	for _, c := range r.Classes {
		if c.withheld() && hasClass(set, c.Name) {
			sealed = Union(sealed, c.Name)
		}
	}
	return sealed
}

// Withholds reports whether any class is withheld.
func (r Rules) Withholds() bool { return slices.ContainsFunc(r.Classes, Class.withheld) }

// Reader is a caller, as withholding sees one. The zero value sees nothing that is sealed.
type Reader struct {
	api.Caller
	Sealed string // for a worker, the set that its own task is sealed with
}

// Sees reports whether r may read what is sealed with a set of classes. A local worker must be
// sealed with them all itself, or its own result would carry the text out.
func (r Reader) Sees(sealed string) bool {
	switch {
	case sealed == "" || r.Role == api.Operator:
		return true
	case r.Locality != api.Local:
		return false
	}
	return r.Role != api.Worker || Union(r.Sealed, sealed) == r.Sealed
}

// Writer names a caller as the author of a prompt, in the form that is stored and given to Screen.
func Writer(c api.Caller) string { return string(c.Role) + " " + string(c.Locality) }

// Screen returns a sealed task as r may see it: its state, and what r wrote or the operator released.
// sealed is the task's set from Rules.Sealed, and writer is Writer of whoever delegated it.
func (r Reader) Screen(t api.Task, sealed, writer string) api.Task {
	t.Withheld = sealed != "" && !t.Released
	if r.Sees(sealed) {
		return t
	}
	// Built up from nothing, so that a field added later is withheld until it is named here.
	shown := api.Task{
		ID: t.ID, Title: api.WithheldText, Worker: t.Worker, State: t.State, Reason: t.Reason, Attempts: t.Attempts, Kind: t.Kind, Node: t.Node,
		Locality: t.Locality, Access: t.Access, Workspace: t.Workspace, Check: t.Check, Held: t.Held, Escalated: t.Escalated,
		DataClass: t.DataClass, DependsOn: t.DependsOn, AcceptedBy: t.AcceptedBy, TraceID: t.TraceID, Usage: t.Usage,
		CreatedAt: t.CreatedAt, StartedAt: t.StartedAt, FinishedAt: t.FinishedAt,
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
