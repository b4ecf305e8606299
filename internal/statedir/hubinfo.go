package statedir

import (
	"encoding/json"
	"os"

	"oyakata/internal/atomicfile"
)

// HubInfo is how clients find a hub. It outlives the hub, so that the next takes the same port.
type HubInfo struct {
	PID     int    `json:"pid"`
	Addr    string `json:"addr"`
	Project string `json:"project"`
}

// ReadHubInfo returns what the latest hub wrote, or the zero value.
func (d Dir) ReadHubInfo() HubInfo {
	var info HubInfo
	if data, err := os.ReadFile(d.hubFile()); err != nil || json.Unmarshal(data, &info) != nil {
		return HubInfo{}
	}
	return info
}

// WriteHubInfo records a hub that is ready.
func (d Dir) WriteHubInfo(info HubInfo) error {
	return atomicfile.WriteJSON(d.hubFile(), info, atomicfile.Synced)
}
