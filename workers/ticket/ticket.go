// Package ticket is the driver of tasks that the master does itself. Nothing runs for them.
package ticket

import (
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/workers"
)

// Driver is the driver of the kind master.
type Driver struct{ workers.Defaults }

func (Driver) Kind() string             { return api.Ticket }
func (Driver) Traits() workers.Traits   { return workers.Traits{Ticket: true} }
func (Driver) Keys() []string           { return nil }
func (Driver) Free(workers.Worker) bool { return true }

func (Driver) Program(workers.Worker, workers.Machine) (string, error) { return "", nil }

func (Driver) Abilities(workers.Worker) phrase.Phrase {
	return phrase.Sprintf("a step that the master does itself, and closes with accept")
}

func (Driver) Command(workers.Invocation) (workers.Process, error) {
	return workers.Process{}, phrase.Errorf("a ticket runs nothing: the master does it")
}
