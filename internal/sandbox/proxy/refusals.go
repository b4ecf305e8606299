package proxy

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"oyakata/internal/atomicfile"
)

const (
	refusalsFile = "refused.json"
	// maxRefusals bounds the hosts that are recorded for one run. More are remembered, since some may yet be granted.
	maxRefusals = 10
)

// Refusals are the servers that a run asked for in vain.
type Refusals struct {
	Hosts []Host `json:"hosts"`
	// Listed and LocalOnly are as in the run's Rules.
	Listed    []Host `json:"listed,omitempty"`
	LocalOnly bool   `json:"local_only,omitempty"`
}

// ReadRefusals returns what a proxy has recorded in the folder records, which may be nothing.
func ReadRefusals(records string) (r Refusals) {
	if data, err := os.ReadFile(filepath.Join(records, refusalsFile)); err == nil {
		_ = json.Unmarshal(data, &r) // a file that a power cut has damaged says nothing
	}
	return r
}

func (p *Proxy) recordRefusal(server Host) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.refused) < 10*maxRefusals && !slices.Contains(p.refused, server) {
		p.refused = append(p.refused, server)
		p.saveRefusals()
	}
}

func (p *Proxy) recordGrant(server Host) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules.Granted = append(p.rules.Granted, server)
	p.refused = slices.DeleteFunc(p.refused, func(h Host) bool { return h == server })
	p.saveRefusals()
}

func (p *Proxy) saveRefusals() {
	if p.records != "" {
		record := Refusals{Hosts: p.refused[:min(len(p.refused), maxRefusals)], Listed: p.rules.Listed, LocalOnly: p.rules.LocalOnly}
		_ = atomicfile.WriteJSON(filepath.Join(p.records, refusalsFile), record, atomicfile.Unsynced) // the client is told in any case
	}
}
