package api

import "time"

// HubNode names the hub's own machine, as in worker@hub.
const HubNode = "hub"

// Node describes another machine.
type Node struct {
	Name string `json:"name"`
	// State is online, offline, invited (it has never joined), refused, or events (it only listens).
	State       string     `json:"state"`
	Locality    Locality   `json:"locality"`
	Workers     []string   `json:"workers"`
	Running     int        `json:"running"`
	Concurrency int        `json:"concurrency"`
	Version     string     `json:"version"`
	LastSeen    *time.Time `json:"last_seen"`
	Problem     string     `json:"problem,omitempty"`
}

// Invite asks for what a new node needs.
type Invite struct {
	Name        string `json:"name"`
	URL         string `json:"url,omitempty"`         // where the node reaches NATS, if the hub cannot tell
	Credentials string `json:"credentials,omitempty"` // its own, on an existing NATS cluster
	Events      bool   `json:"events,omitempty"`      // only for subscribing to events
}

// NodeName names a node.
type NodeName struct {
	Name string `json:"name"`
}
