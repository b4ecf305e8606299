// Package workers runs the phases of a job, each under a shim, and turns their output into steps, usage
// and an outcome. What differs between kinds of worker is behind Driver. This package imports no
// driver, so a program must also import package registry.
package workers

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// The kinds that are named outside their drivers.
const (
	// Shell also runs every phase that is a script, such as a check.
	Shell = "shell"
	// Command is the kind of a worker for which AGENT.yaml gives a command and no kind.
	Command = "command"
)

// maxOptions bounds the options of one task.
const maxOptions = 32

// Worker is one named worker, as the operator configured it.
type Worker struct {
	Name          string
	Kind          string
	Model         string
	Models        []string // that a task may choose in its place
	Price         *Price   // nil if the operator states none
	Fallback      []string // the workers that take its tasks while it is held
	BaseURL       string
	Access        string
	AllowCommands []string
	Network       bool     // it may reach any host
	Hosts         []string // what else its sandbox may reach: host, host:port or *.domain
	Command       []string
	Env           map[string]string
	Locality      api.Locality
	Concurrency   int           // 0: only the global limit
	Timeout       time.Duration // 0: the global one
	Language      string        // the project's, if it states one
	// Settings is what its driver's ReadSettings returned, or nil. It never leaves its machine.
	Settings any `json:"-"`

	ForMaster bool   // the master may delegate to it
	Node      string // where it is; empty for this machine
	Absent    bool   // it could not run here, so a node's worker of its name takes its place
	// Endpoint names its model server. Workers with the same one, and no Concurrency, take turns.
	Endpoint string
	// HasSandbox says that its machine can confine it, so that below full it runs in a sandbox.
	HasSandbox bool
	// OwnModel says that its model runs on this machine, even if it sends other things elsewhere.
	OwnModel bool
	// LocalOnFiles says that it is local on a task that names files, though not on others.
	LocalOnFiles bool
}

// ForFiles returns w as it counts on a task that names these files.
func (w Worker) ForFiles(files []string) Worker {
	if w.LocalOnFiles && len(files) > 0 {
		w.Locality = api.Local
	}
	return w
}

// Driver returns the driver of w's kind.
func (w Worker) Driver() Driver { return DriverOf(w.Kind) }

// Free reports whether w stands outside the daily budget.
func (w Worker) Free() bool { return w.Driver().Free(w) }

// Destination is where w's prompts go, as far as the configuration says.
func (w Worker) Destination() phrase.Phrase { return w.Driver().Destination(w) }

// Abilities says in a phrase what w can do at its configured access.
func (w Worker) Abilities() phrase.Phrase { return w.Driver().Abilities(w) }

// AtAccess is for a Diagnosis. It puts w's access before a description.
func (w Worker) AtAccess(description phrase.Phrase) phrase.Phrase {
	return phrase.Sprintf("%s access: %s", w.Access, description)
}

// SandboxedAbilities is for a driver's Abilities. It says what an agent can do in a sandbox at w's access.
func (w Worker) SandboxedAbilities() phrase.Phrase {
	abilities := phrase.Fixed("reads files and runs any command, in a sandbox that keeps no changes")
	if w.Access == "edit" {
		abilities = "reads and edits files and runs any command, in a sandbox"
	}
	switch {
	case w.Network:
		return phrase.Sprintf("%s; can use the network", abilities)
	case len(w.Hosts) > 0:
		return phrase.Sprintf("%s; of the network it reaches only %s", abilities, strings.Join(w.Hosts, ", "))
	}
	return phrase.Sprintf("%s; cannot use the network", abilities)
}

// Program returns the file that runs w, given the operator's environment and the project's folder,
// or an api.MissingTool that says how to get it. It returns "" for a node's worker, since a node
// offers only what it has.
func (w Worker) Program(env []string, root string) (string, error) {
	if w.Node != "" {
		return "", nil
	}
	return w.Driver().Program(w, Machine{Env: env, Root: root})
}

// FindProgram is for a driver's Program. It looks for name on w's PATH or, if name has a slash, from
// the project's folder. remedy says what to do if it is not there.
func (w Worker) FindProgram(name string, remedy phrase.Phrase, m Machine) (path string, err error) {
	switch {
	case !strings.Contains(name, "/"):
		path, err = environ.LookPath(w.Environ(m.Env), name)
	case filepath.IsAbs(name):
		path, err = exec.LookPath(name)
	default:
		path, err = exec.LookPath(filepath.Join(m.Root, name))
	}
	if err != nil {
		return "", api.Errorf(api.MissingTool, "worker %s needs %s, which was not found: %s", w.Name, name, remedy)
	}
	return path, nil
}

// CheckOptions refuses options that w's kind would not act on.
func (w Worker) CheckOptions(options map[string]string) error {
	if len(options) > maxOptions {
		return api.Errorf(api.Invalid, "there are %d options; the limit is %d", len(options), maxOptions)
	}
	return w.Driver().CheckOptions(w, options)
}

// CheckModel refuses a model that the operator has not listed for w. "" is w's own.
func (w Worker) CheckModel(model string) error {
	switch {
	case model == "" || model == w.Model || slices.Contains(w.Models, model):
		return nil
	case !slices.Contains(w.Driver().Keys(), "models"):
		return api.Errorf(api.Invalid, "worker %s has no model to choose: leave the model out", w.Name)
	case len(w.Models) == 0:
		return api.Errorf(api.Invalid, "worker %s lists no models to choose among: the operator adds them in AGENT.yaml, as workers.%[1]s.models", w.Name)
	}
	return api.Errorf(api.Invalid, "worker %s has no model %s", w.Name, text.Choose(model, w.Models))
}

// Examine finds out for doctor whether w could run on this machine. Its error says what to do if not.
func (w Worker) Examine(ctx context.Context, m Machine) (Diagnosis, error) {
	if _, err := w.Driver().Program(w, m); err != nil {
		return Diagnosis{}, err
	}
	diagnosis, err := w.Driver().Examine(ctx, w, m)
	diagnosis.Caveats = append(diagnosis.Caveats, w.unsetReferences(m.Env)...)
	return diagnosis, err
}

// Anchored returns w with the paths in its settings made absolute, given what Program returned. On a
// node it runs in a copy of the hub's project, whose files must not stand in for the node's own.
func (w Worker) Anchored(program, root string) Worker {
	if len(w.Command) > 0 {
		w.Command = slices.Concat([]string{program}, w.Command[1:])
	}
	w.Driver().Anchor(&w, root)
	return w
}
