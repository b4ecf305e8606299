// Package node runs attempts on other machines, over NATS and JetStream.
//
// Both sides keep a folder for each run, and what is in it is the truth. Orders and endings go through
// JetStream, and may come twice. Greetings, logs and a worker's calls to the hub are requests, which
// are repeated until they are answered. All are sealed with the node's secret, so a NATS cluster that
// others share can neither read nor forge them.
package node

import (
	"encoding/json"
	"os"
	"time"

	"oyakata/internal/atomicfile"
	"oyakata/workers"
)

// protocol changes whenever a hub and a node of different versions could misread each other. The
// greeting and its answer must keep their form, so that they can say so.
const protocol = 2

const (
	// beat is how often a node greets its hub, and absence how long a silence makes it offline.
	beat    = time.Second
	absence = 5 * time.Second
	// patience bounds one request.
	patience = 5 * time.Second
	// largestMessage is under NATS's usual 1 MiB. A longer one goes through the object store.
	largestMessage = 700 << 10
	largestBundle  = 1 << 30
)

// greeting is a node's heartbeat.
type greeting struct {
	Protocol int    `json:"protocol"`
	Version  string `json:"version"`
	// Instance stands for the node's state folder, which is what keeps a run from being run twice.
	Instance string          `json:"instance"`
	Offer    json.RawMessage `json:"offer"`
	Runs     []string        `json:"runs"` // that it has, and has not reported
}

// welcome answers a greeting. It is not sealed, since it may say that the seal is unknown.
type welcome struct {
	Refusal string `json:"refusal,omitempty"`
	Unknown bool   `json:"unknown,omitempty"`
	Wait    string `json:"wait,omitempty"` // why it cannot join yet
}

// Offer is what a node can run.
type Offer struct {
	Concurrency int
	Sandbox     bool
	Workers     []workers.Worker
}

// order is what the hub now wants of a run.
type order struct {
	Run        string
	Task       string // names the folder that the task's runs share
	Instance   string
	Assignment *assignment
	Stop       string
	Paused     bool
}

// assignment is one phase of a job, with the folders that it works in.
type assignment struct {
	workers.Job
	Phase   workers.Phase
	Folders []shipment
}

// The folders that travel.
const (
	workFolder   = "work"
	outputFolder = "output"
)

// shipment is one folder's files. Base is a commit that many runs share, and whose bundle a node keeps.
type shipment struct {
	Folder string
	Base   string // may be empty
	Commit string // has its own bundle, unless it is Base
	Tree   string
}

func baseObject(commit string) string { return "base-" + commit }

func outObject(commit string, run string) string { return run + "-out-" + commit }

func backObject(folder, run string) string { return run + "-back-" + folder }

// ending is how a run ended, and what it changed.
type ending struct {
	Run     string
	Outcome workers.Outcome
	Changes []change
}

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

func save(path string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, data, atomicfile.Synced)
}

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
