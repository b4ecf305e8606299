// Package node runs attempts on other machines, over NATS and JetStream. It holds both sides: Hub is
// the hub's, and Join runs a node.
//
// The hub sends an order for each run, and the node sends back an ending. Both go through JetStream and
// may arrive twice, so each side keeps a folder for the run and decides from its files what is left to
// do. Greetings, logs and a worker's calls to the hub are requests, which are repeated until they are
// answered. All of these are encrypted with the node's secret, so other users of a shared NATS cluster
// can neither read nor forge them.
//
// The types in this file are both sent and stored, under their fields' names. What an earlier version
// stored must still open.
package node

import (
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/atomicfile"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/workspace"
	"oyakata/workers"
)

// protocol changes whenever a hub and a node of different versions could misread each other. The
// greeting and its answer must keep their form, so that the two can tell that they differ.
const protocol = 3

const (
	// heartbeat is how often a node greets its hub.
	heartbeat = time.Second
	// offlineAfter is how long a node may be silent before it counts as offline.
	offlineAfter   = 5 * time.Second
	requestTimeout = 5 * time.Second
	// retryInterval is the pause before something that failed on the network is tried again.
	retryInterval = heartbeat / 2
	// maxMessageSize is under NATS's usual 1 MiB. A longer message goes through the object store.
	maxMessageSize = 700 << 10
	maxBundleSize  = 1 << 30
)

// greeting is a node's heartbeat.
type greeting struct {
	Protocol int    `json:"protocol"`
	Version  string `json:"version"`
	// Instance identifies the node's state folder, whose records keep a run from being run twice.
	Instance string          `json:"instance"`
	Offer    json.RawMessage `json:"offer"`
	Runs     []string        `json:"runs"` // those whose endings the node has yet to send
}

// welcome answers a greeting, and its zero value admits the node. It is not encrypted, since it may
// have to say that the hub does not know the node's secret.
type welcome struct {
	Refusal string `json:"refusal,omitempty"` // why the node must exit
	Unknown bool   `json:"unknown,omitempty"` // the node was removed or never invited
	Wait    string `json:"wait,omitempty"`    // why it cannot join yet
}

// Offer is what a node can run.
type Offer struct {
	Concurrency int
	Sandbox     bool
	Workers     []workers.Worker
}

// runName is how a hub and a node name a run: TASK-TRACE-ATTEMPT, followed by -PHASE for any phase
// but the work. The start of the trace id tells the task from one that had its id on an earlier board.
type runName struct {
	task    int64
	trace   string
	attempt int
	phase   string
}

func nameOf(run workers.Run) runName {
	return runName{run.Task, run.Trace[:min(len(run.Trace), 8)], run.Attempt, run.Phase.Name}
}

func parseRunName(s string) (name runName, ok bool) {
	parts := append(strings.SplitN(s, "-", 4), workers.PhaseWork)
	if len(parts) < 4 {
		return name, false
	}
	task, taskErr := strconv.ParseInt(parts[0], 10, 64)
	attempt, attemptErr := strconv.Atoi(parts[2])
	return runName{task, parts[1], attempt, parts[3]}, taskErr == nil && attemptErr == nil
}

// taskFolder names the folder on the node that all of the task's runs share.
func (n runName) taskFolder() string { return strconv.FormatInt(n.task, 10) + "-" + n.trace }

func (n runName) String() string {
	name := n.taskFolder() + "-" + strconv.Itoa(n.attempt)
	if n.phase != workers.PhaseWork {
		name += "-" + n.phase
	}
	return name
}

// order is what the hub now wants of a run.
type order struct {
	Run        string
	Task       string      // names the folder that the task's runs share
	Instance   string      // of the node that it is meant for
	Assignment *assignment // nil in an order that only stops or pauses the run
	Stop       string      // why the run must stop, if it must
	Paused     bool
}

// assignment is one phase of a job, with the folders that it works in.
type assignment struct {
	workers.Job
	Phase   workers.Phase
	Folders []shipment

	// Outdated marks an assignment that was made under protocol 1. It holds enough to follow a run that
	// has started and to collect its changes, but not enough to start one.
	Outdated bool `json:",omitempty"`
}

// startsAfresh reports whether the phase must find nothing of the task's earlier runs. What a setup has
// written in ignored folders is for the work that follows it.
func (a *assignment) startsAfresh() bool {
	afterSetup := a.Phase.Name == workers.PhaseWork && slices.ContainsFunc(a.Phases, func(p workers.Phase) bool { return p.Name == workers.PhaseSetup })
	return !a.FollowUp && a.Resume == "" && !afterSetup
}

// UnmarshalJSON also reads an assignment of protocol 1, which may wait in a node's state folder or in
// JetStream across an upgrade.
func (a *assignment) UnmarshalJSON(data []byte) error {
	type current assignment // without this method
	read := struct {
		*current
		// Protocol 1 had these in place of Delegation and Phase.
		Worker string
		Check  bool
	}{current: (*current)(a)}
	if err := json.Unmarshal(data, &read); err != nil || a.Phase.Name != "" {
		return err
	}
	a.Outdated = true
	a.Delegation.Worker = read.Worker
	a.Phase = workers.Phase{Name: workers.PhaseWork}
	if read.Check {
		a.Phase = workers.Phase{Name: workers.PhaseCheck, Script: a.Prompt}
	}
	return nil
}

// The folders that are sent to a node and back.
const (
	workFolder   = "work"
	outputFolder = "output"
)

// scratchFolder, beside those, has the home and the caches of the task's sandbox. It stays on the node.
const scratchFolder = "scratch"

// shipment names the commit that holds one folder's files.
type shipment struct {
	Folder string
	Base   string // a commit that many runs share, and whose bundle a node keeps; may be empty
	Commit string // has a bundle of its own, unless it is Base
	Tree   string // Commit's
}

// baseObject names the bundle of a base in the object store.
func baseObject(commit string) string { return "base-" + commit }

// sentObject names the bundle of a commit that the hub sends for a run.
func sentObject(commit, run string) string { return run + "-out-" + commit }

// returnedObject names the bundle of a run's changes to a folder.
func returnedObject(folder, run string) string { return run + "-back-" + folder }

// ending is how a run ended, and what it changed.
type ending struct {
	Run     string
	Outcome workers.Outcome
	Changes []change
}

// boundNames sorts the names of files, and cuts the list and each name to a size that a message can hold.
func boundNames(names []string) []string {
	slices.Sort(names)
	names = names[:min(len(names), workspace.MaxNames)]
	for i, name := range names {
		names[i] = text.Line(name, 300)
	}
	return names
}

// UnmarshalJSON bounds the failure while it reads it, since an ending comes from another machine.
func (e *ending) UnmarshalJSON(data []byte) error {
	var raw struct {
		Run     string
		Outcome struct {
			workers.Outcome
			Failure json.RawMessage `json:"Error"`
		}
		Changes []change
	}
	if err := json.Unmarshal(data, &raw); err != nil {
		return err
	}
	*e = ending{raw.Run, raw.Outcome.Outcome, raw.Changes}
	e.Outcome.Failure = workers.ReadFailure(raw.Outcome.Failure)
	return nil
}

// fail marks an outcome as failed, and puts failure before any that it already has.
func fail(out *workers.Outcome, failure phrase.Phrase) {
	if out.Reason == "" {
		out.Reason = api.ReasonError
	}
	out.Failure = phrase.Paragraphs(failure, out.Failure)
}

// failed returns an error that keeps its code when it becomes a run's failure.
func failed(code phrase.Code, args ...any) error { return phrase.Error{Phrase: code.With(args...)} }

// change is what a run did to one folder, as two commits.
type change struct{ Folder, From, To string }

// logPiece is part of one of a log's files.
type logPiece struct {
	Run      string
	Files    []int64 // those that the log now has
	File     int64
	Offset   int64
	Data     []byte
	Progress workers.Progress
}

func save(path string, v any) error { return atomicfile.WriteJSON(path, v, atomicfile.Synced) }

func load(path string, v any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
