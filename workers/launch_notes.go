package workers

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"oyakata/internal/atomicfile"
	"oyakata/internal/environ"
	"oyakata/internal/text"
)

const launchNotesFile = "launch.json"

// launchNotes are what the reader of an agent's run needs to know of how it was launched. They are kept in the run's
// folder, because the hub that sees the run end may not be the one that started it.
type launchNotes struct {
	Time time.Time
	// Address is the host and port of the worker's base_url, if this machine can tell whether that is wrong.
	Address     string      `json:",omitempty"`
	Zone        string      `json:",omitempty"` // the worker's TZ
	SavedLogin  bool        `json:",omitempty"`
	Transcripts Transcripts `json:",omitzero"`
}

// saveLaunchNotes keeps the notes of the first call, since a later one may be for a run that has already started.
func (in Invocation) saveLaunchNotes(address string, process Process) error {
	if in.Worker.Driver().NewParser() == nil || !readLaunchNotes(in.RunDir).Time.IsZero() {
		return nil
	}
	if err := os.MkdirAll(in.RunDir, 0o700); err != nil {
		return err
	}
	return writeRecord(in.RunDir, launchNotesFile, launchNotes{
		Time: time.Now(), Address: address, Zone: environ.Get(in.Environ, "TZ"),
		SavedLogin: process.SavedLogin, Transcripts: process.Transcripts,
	})
}

// readLaunchNotes returns the zero value for a run that has none.
func readLaunchNotes(runDir string) (notes launchNotes) {
	readRecord(runDir, launchNotesFile, &notes)
	return notes
}

// fixedZone matches a TZ such as JST-9, which gives the hours and minutes by which UTC is ahead.
var fixedZone = text.Regexp(`^[A-Za-z]{3,}([+-]?)(\d\d?)(?::(\d\d))?$`)

// location returns the zone in which the worker prints local times. If its TZ is not understood, that is ours.
func (n launchNotes) location() *time.Location {
	if zone, err := time.LoadLocation(strings.TrimPrefix(n.Zone, ":")); err == nil && n.Zone != "" {
		return zone
	}
	match := fixedZone().FindStringSubmatch(n.Zone)
	if match == nil {
		return time.Local
	}
	hours, _ := strconv.Atoi(match[1] + match[2])
	minutes, _ := strconv.Atoi(match[1] + match[3])
	return time.FixedZone(n.Zone, -(hours*60+minutes)*60)
}

func writeRecord(runDir, name string, record any) error {
	return atomicfile.WriteJSON(filepath.Join(runDir, name), record, atomicfile.Unsynced)
}

// readRecord reports whether the run's folder has this file, and it could be decoded.
func readRecord(runDir, name string, record any) bool {
	data, err := os.ReadFile(filepath.Join(runDir, name))
	return err == nil && json.Unmarshal(data, record) == nil
}
