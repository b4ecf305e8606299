// Package workers knows the kinds of worker: it turns a task into a command line, runs that under a
// shim, and turns the output into steps, usage and an outcome.
package workers

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"oyakata/internal/agentcli"
	"oyakata/internal/api"
	"oyakata/internal/shim"
	"oyakata/internal/text"
)

// The kinds that are not a vendor's CLI.
const (
	Shell   = "shell"
	Command = "command"
)

// Worker is one named worker, as the operator configured it.
type Worker struct {
	Name          string
	Kind          string
	Model         string
	BaseURL       string
	Access        string
	AllowCommands []string
	Network       bool
	Command       []string
	Env           map[string]string
	Locality      api.Locality
	Concurrency   int           // 0: only the global limit
	Timeout       time.Duration // 0: the global one
	ForMaster     bool
	Node          string // where it is; empty for this machine
	Absent        bool   // it could not run here, so a node's worker of its name takes its place

	// For the built-in agents.
	Provider string
	Context  int
	Encoding string
	Servers  map[string]api.MCPServer
	Research api.Research
	Language string
	// VetOptions judges a task's options, for a kind that gives them meanings.
	VetOptions func(map[string]string) error `json:"-"`
	// Endpoint names its model server. Workers with the same one, and no Concurrency, take turns.
	Endpoint string
	// OwnModel says that its model runs on this machine, wherever else its words go.
	OwnModel bool
}

// Free reports whether w stands outside the daily budget.
func (w Worker) Free() bool {
	return w.Kind == Shell || w.Kind == api.Ticket || w.Kind == Gemma && w.Locality == api.Local || w.Kind == Hermes && w.OwnModel
}

// Destination is where w's prompts go, as far as the configuration says.
func (w Worker) Destination() string {
	if cli, ok := agentcli.Lookup(w.Kind); ok && w.BaseURL == "" {
		return "the service that " + cli.Info().Title + " is set to use"
	}
	return cmp.Or(w.BaseURL, w.Endpoint)
}

// Abilities says in a phrase what w can do at its configured access.
func (w Worker) Abilities() string {
	if cli, ok := agentcli.Lookup(w.Kind); ok {
		return cli.Info().Title + "; " + cli.Abilities(w.permission(w.Access))
	}
	switch w.Kind {
	case Shell:
		return "runs the prompt as a sh script, with no model; its stdout is the result"
	case Gemma:
		return w.gemmaAbilities()
	case Hermes:
		return hermesAbilities
	case api.Ticket:
		return "a step that the master does itself, and closes with accept"
	case Command:
		return "gives the prompt to the operator's program " + filepath.Base(append(w.Command, "")[0])
	}
	return "nothing yet"
}

func (w Worker) permission(access string) agentcli.Permission {
	return agentcli.Permission{Access: access, AllowCommands: w.AllowCommands, Network: w.Network}
}

// Program returns the file that runs w, given the operator's environment and the project's folder,
// or an api.MissingTool that says how to get it.
func (w Worker) Program(env []string, root string) (string, error) {
	name, remedy := "", ""
	switch cli, vendor := agentcli.Lookup(w.Kind); {
	case w.Node != "": // it is offered only if it is there
		return "", nil
	case vendor:
		name, remedy = cli.Info().Program, "install it with `"+cli.Info().Install+"`, then run `oyakata reload`"
	case w.Kind == api.Ticket:
		return "", nil
	case w.Kind == Gemma, w.Kind == Hermes:
		return shim.Self()
	case w.Kind == Shell:
		return "/bin/sh", nil
	case w.Kind == Command:
		name, remedy = w.Command[0], "check workers."+w.Name+".command in AGENT.yaml, and that the file is executable"
	default:
		return "", api.Errorf(api.MissingTool, "this version of oyakata has no %s worker: use another", w.Kind)
	}
	candidates := []string{name}
	if !strings.Contains(name, "/") {
		candidates = nil
		for _, dir := range filepath.SplitList(lookup(w.Environ(env), "PATH")) {
			if filepath.IsAbs(dir) { // a relative entry would run whatever a worker has left there
				candidates = append(candidates, filepath.Join(dir, name))
			}
		}
	} else if !filepath.IsAbs(name) {
		candidates[0] = filepath.Join(root, name)
	}
	for _, path := range candidates {
		if info, err := os.Stat(path); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	return "", api.Errorf(api.MissingTool, "worker %s needs %s, which was not found: %s", w.Name, name, remedy)
}

var optionName = text.Regexp(`^[A-Za-z][A-Za-z0-9_]{0,63}$`)

// CheckOptions refuses options that w's kind would not act on.
func (w Worker) CheckOptions(options map[string]string) error {
	if len(options) > 32 {
		return api.Errorf(api.Invalid, "there are %d options; the limit is 32", len(options))
	}
	if w.VetOptions != nil {
		return w.VetOptions(options)
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		problem := ""
		switch value := options[name]; {
		case w.Kind != Shell && w.Kind != Command:
			problem = fmt.Sprintf("%s workers take no options; say it in the prompt, or set it in AGENT.yaml", w.Kind)
		case !optionName().MatchString(name):
			problem = "use letters, digits and underscores in its name"
		case len(value) > api.MaxMessage || strings.ContainsRune(value, 0):
			problem = fmt.Sprintf("its value must be text of at most %d bytes", api.MaxMessage)
		}
		if problem != "" {
			return api.Errorf(api.Invalid, "option %.64q: %s", name, problem)
		}
	}
	return nil
}
