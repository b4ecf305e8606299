package hub

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"oyakata/cmd/internal/config"
	"oyakata/internal/api"
	"oyakata/internal/atomicfile"
	"oyakata/internal/statedir"
)

// Approved returns the configuration that the operator last approved, or nil if there is none.
func Approved(state statedir.Dir) (*config.Config, error) {
	var file api.ConfigFile
	data, err := os.ReadFile(state.Approved())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the approved configuration (run `oyakata reload`): %w", err)
	}
	return checked(config.ParseApproved(file.Path, file.Source))
}

// Approve keeps file as the approved configuration. A hub that is running does not notice.
func Approve(state statedir.Dir, file *api.ConfigFile) error {
	data, err := json.Marshal(file)
	if err == nil {
		err = atomicfile.Write(state.Approved(), data, atomicfile.Synced)
	}
	if err != nil {
		return fmt.Errorf("cannot keep the approved configuration: %w", err)
	}
	return nil
}

// OwnStateFolder is the remedy for two projects that have one state folder.
const OwnStateFolder = "unset OYAKATA_STATE_DIR, or give each project its own"

// NotServed is the error for a project, at root, whose state folder belongs to the project at owner.
func NotServed(state statedir.Dir, owner, root string) error {
	return api.Errorf(api.Invalid, "the hub in %s serves %s, not %s: %s", state, owner, root, OwnStateFolder)
}
