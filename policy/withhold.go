package policy

import (
	"slices"

	"oyakata/internal/api"
)

// Sealed returns those of a set of classes whose tasks' text is withheld.
func (r Rules) Sealed(set string) (sealed string) {
	for _, c := range r.Classes {
		if c.withheld() && has(set, c.Name) {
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
	if t.Withheld = sealed != "" && !t.Released; r.Sees(sealed) {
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

// Confinement is what a task, or the master, is kept from. Paths are the classes' patterns.
type Confinement struct {
	Hide    []string // the other classes' paths
	Own     []string // its own classes' paths
	Offline bool     // it has a local-only class, and so no network
	// Writable is where it may write if it is sealed. What it writes there stays withheld, and keeps
	// every one of its classes.
	Writable []string
}

// Confine returns the confinement of whoever has a set of classes.
func (r Rules) Confine(set string) (c Confinement) {
	for _, class := range r.Classes {
		own := has(set, class.Name)
		switch c.Offline = c.Offline || own && class.LocalOnly; {
		case class.Name == Public:
		case !own:
			c.Hide = append(c.Hide, class.Paths...)
		case class.withheld():
			c.Writable = append(c.Writable, slices.DeleteFunc(slices.Clone(class.Paths), func(pattern string) bool { return !r.allCover(set, pattern) })...)
			fallthrough
		default:
			c.Own = append(c.Own, class.Paths...)
		}
	}
	return c
}

// allCover reports whether what a pattern names belongs to each of a set of classes.
func (r Rules) allCover(set, pattern string) bool {
	return !slices.ContainsFunc(r.Classes, func(c Class) bool {
		return has(set, c.Name) && !slices.Contains(c.Paths, pattern) && !r.holds(c, pattern)
	})
}

func (r Rules) holds(c Class, path string) bool {
	return slices.ContainsFunc(c.everyPath(), func(pattern string) bool { return place{r.Root, r.Home}.covers(pattern, path) })
}

// Hides reports whether a path belongs to a class that is not one of a set.
func (r Rules) Hides(set, path string) bool {
	return slices.ContainsFunc(r.Classes, func(c Class) bool { return c.Name != Public && !has(set, c.Name) && r.holds(c, path) })
}

// OfCloudMaster returns the classes whose files a cloud master may see.
func (r Rules) OfCloudMaster() (set string) {
	for _, c := range r.Classes {
		if !c.LocalOnly && slices.Contains(c.Workers, api.Ticket) {
			set = Union(set, c.Name)
		}
	}
	return set
}

// Classified reports whether a path is some class's, other than the public one's.
func (r Rules) Classified(path string) bool {
	return slices.ContainsFunc(r.Classes, func(c Class) bool { return c.Name != Public && r.holds(c, path) })
}
