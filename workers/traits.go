package workers

import "oyakata/internal/api"

// Traits are what the rest of the program may know of a kind of worker.
type Traits struct {
	// Script says that the prompt is a program. It is never run again unasked, and reads no brief.
	Script bool
	// Ticket says that nothing runs: the master does the task itself.
	Ticket bool
	// InPlace says that by default it works in the operator's own folder, at full access. It has no
	// permissions of its own, so only a sandbox can hold it to less.
	InPlace bool
	// RunsNoCommands says that it is our own code, and runs nothing that a model wrote. It needs a sandbox
	// only where the data policy isolates it.
	RunsNoCommands bool
	// ChangesNoFiles says that it leaves the project as it is, at any access.
	ChangesNoFiles bool
	// BuiltIn says that it is our own code, whose tools keep to a task's confinement by themselves.
	BuiltIn bool
	// KeepsHome says that its conversations may be anywhere in its home, so that a sandbox's home must last as
	// long as the task.
	KeepsHome bool
	// MayBeBuiltLater says that its program need not exist yet, since an earlier task may build it.
	MayBeBuiltLater bool
	// NeedsCommand says that no worker has the kind's own name, since each needs a command of the operator's.
	NeedsCommand bool
	// LocalWithItsModel says that it is local, without being declared so, if its model is on its machine.
	LocalWithItsModel bool
	// Attaches says that the operator can open one of its conversations in its own terminal interface.
	Attaches bool
	// SearchesWeb says that it sends words from its prompt to a search engine, even on a local-only task.
	SearchesWeb bool
	// OfflineOnFiles says that on a task that names files it reads only those, and reaches only its model.
	OfflineOnFiles bool
	// Cites says that its result is a report, with numbered findings and sources.
	Cites bool
}

// ForClients returns the traits that a task's and a worker's JSON have.
func (t Traits) ForClients() api.Traits {
	return api.Traits{Script: t.Script, Ticket: t.Ticket, Cites: t.Cites}
}

// TraitsOf returns the traits of a kind. One that is unknown has none.
func TraitsOf(kind string) Traits { return DriverOf(kind).Traits() }
