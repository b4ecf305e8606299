package workers

import (
	"encoding/json"
	"os"
	"path/filepath"

	"oyakata/internal/agentcli"
)

// loginsFile, in a run's folder, lists where its CLI may save a refreshed login. It holds only paths.
// It is a file because the hub that sees the run end may not be the one that started it.
const loginsFile = "logins.json"

func recordLogins(dir string, logins []agentcli.SavedFile) error {
	if len(logins) == 0 {
		return nil
	}
	data, err := json.Marshal(logins)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return replaceFile(filepath.Join(dir, loginsFile), string(data))
}

// handBackLogins gives the user a login that the CLI refreshed during a run that has ended. A failure
// does not change the run's outcome: the file stays where it is, and the task's next launch moves it
// or says why it cannot.
func handBackLogins(run Run) {
	if _, vendor := agentcli.Lookup(run.Kind); !vendor {
		return
	}
	data, err := os.ReadFile(filepath.Join(run.Dir, loginsFile))
	if err != nil {
		return // this CLI saves its logins in the user's home itself
	}
	var logins []agentcli.SavedFile
	if json.Unmarshal(data, &logins) == nil {
		_ = agentcli.HandBack(logins)
	}
}
