// Package config reads AGENT.yaml.
package config

import (
	"time"

	"oyakata/hooks"
	"oyakata/workers"
)

// Config is a validated AGENT.yaml with its defaults filled in. Names (workers, kinds, checks,
// classes, enumerations) are in lower case.
type Config struct {
	Path   string // empty when the project has no file
	Source []byte // the file as it was read

	Master           Master
	AvailableWorkers []string // nil when the key is absent
	Goal             string
	Notes            string
	Workers          map[string]Worker // only those under workers:
	Limits           Limits
	Workspace        string // auto, shared or worktree; empty when not stated
	Setup            string // the script that runs in each new copy
	Sandbox          Sandbox
	Checks           map[string]string
	Check            string // the name of the one for tasks that change files and name none
	Fix              int    // rounds of mending, for tasks that state none
	Recovery         Recovery
	Hooks            []hooks.Command
	Cluster          *Cluster
	MenuKey          string // such as ctrl+c
	Language         string // en or ja; empty means the locale's
	Security         Security
}

// Master says what `start` runs.
type Master struct {
	Name     string   // a vendor's kind, shell, auto, or command
	Command  []string // when Name is command
	BaseURL  string
	Model    string
	Locality string // local or cloud; empty when not stated
}

// Worker is one entry under workers:. Zero values mean "not stated".
type Worker struct {
	Kind          string // always set
	Model         string
	Models        []string // that a task may choose
	Price         *workers.Price
	Fallback      []string
	BaseURL       string
	Access        string // read, edit or full
	AllowCommands []string
	Network       bool     // network: true
	Hosts         []string // network, if it is a list
	Concurrency   int
	Timeout       time.Duration
	Locality      string
	Env           map[string]string
	Command       []string
	// Settings is what the kind's driver has read of its own keys.
	Settings any
}

// Sandbox lists the paths that every sandbox shows beyond its defaults, as the file writes them.
type Sandbox struct{ Read, Write []string }

// Limits bound every task. A zero budget means none.
type Limits struct {
	Concurrency       int
	Timeout           time.Duration
	Stall             time.Duration // 0 turns the watch for stalls off
	Memory            int64
	Processes         int
	LogSize           int64
	DailyBudgetTokens int64
	DailyBudgetUSD    float64
}

// Recovery says what follows each kind of bad ending: notify_master, retry or escalate_to_human.
type Recovery struct {
	Actions         map[string]string // by reason; has every reason that can be configured
	Retries         int
	OutageRetries   int           // after resource_exhausted
	Backoff         time.Duration // before the first retry
	QuestionTimeout time.Duration // until an unanswered question goes to the operator
	// PermissionTimeout is how long a permission request waits. With 0, none is made.
	PermissionTimeout time.Duration
}

// Cluster opens the hub to worker nodes.
type Cluster struct {
	Listen      string
	URL         string
	Credentials string
	Lease       time.Duration // how long a node may be silent before its tasks are lost
	LocalNodes  []string
}

// Security is security_policy.
type Security struct {
	Classes       []Class
	Isolation     string // auto, required or off
	RetentionDays int
	LogLevel      string // debug, info, warn or error
}

// Class is one kind of data and who may handle it.
type Class struct {
	Type           string
	AllowedWorkers []string
	Paths          []string
	Detect         []string
	Patterns       []string
	LocalOnly      bool
	Withhold       bool
}
