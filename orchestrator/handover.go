package orchestrator

import (
	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/workers"
)

// accessAfterHandover returns the access at which w may run a task that was written for another kind
// of worker, as after `retry -w` or a change of AGENT.yaml. It refuses, whoever asks, if w would run
// the prompt as a script or could do more than the task was allowed.
func accessAfterHandover(t *bulletin.Task, w workers.Worker, access string) (string, error) {
	switch {
	case t.Kind == "" || t.Kind == w.Kind:
	case w.Kind == workers.Shell:
		return "", api.Errorf(api.Refused, "task %d was last given to worker %s, and worker %s would run its prompt as a script: delegate a script as a new task", t.ID, t.Worker, w.Name)
	case ignoresAccess(w.Kind) && !ignoresAccess(t.Kind) && t.Access != "full":
		return "", api.Errorf(api.Refused, "task %d has %s access, and nothing holds worker %s to that: choose an agent, or delegate a new task", t.ID, t.Access, w.Name)
	case t.Kind == workers.Hermes: // it changes none of the project's files, whatever the task's access
		return "read", nil
	}
	return access, nil
}

func ignoresAccess(kind string) bool { return kind == workers.Shell || kind == workers.Command }
