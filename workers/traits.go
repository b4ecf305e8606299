package workers

import "oyakata/internal/api"

// Traits are what the rest of the program may know of a kind of worker.
type Traits struct {
	// Script says that the prompt is a program. It is never run again unasked, and reads no brief.
	Script bool
	// Ticket says that nothing runs: the master does the task itself.
	Ticket bool
	// IgnoresAccess says that nothing holds the worker to its task's access.
	IgnoresAccess bool
	// ChangesNoFiles says that it leaves the project as it is, at any access.
	ChangesNoFiles bool
	// BuiltIn says that it is our own code, whose tools keep to a task's confinement by themselves.
	BuiltIn bool
	// MayBeBuiltLater says that its program need not exist yet, since an earlier task may build it.
	MayBeBuiltLater bool
}

// TraitsOf returns the traits of a kind. One that is unknown has none.
func TraitsOf(kind string) Traits {
	return map[string]Traits{
		Shell: {Script: true, IgnoresAccess: true}, Command: {IgnoresAccess: true, MayBeBuiltLater: true},
		Gemma: {BuiltIn: true}, Hermes: {BuiltIn: true, ChangesNoFiles: true}, api.Ticket: {Ticket: true},
	}[kind]
}
