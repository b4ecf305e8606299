package sandbox

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"oyakata/internal/phrase"
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/text"
)

// Probe tries a sandbox with the bubblewrap on the PATH of env, and an overlay whose writes go to a
// temporary folder in dir.
func Probe(env []string, dir string) Support {
	if err := Available(env); err != nil {
		return Support{NoSandbox: err, NoOverlay: err}
	}
	if err := tryOverlay(env, dir); err != nil {
		return Support{NoOverlay: phrase.Errorf("no folder can be laid over another here (%s): that takes Linux 5.11, "+
			"a state folder on a local disk (see OYAKATA_STATE_DIR) and, on Ubuntu, the AppArmor profile in oyakata's .deb", text.PhraseLine(phrase.Of(err), 200))}
	}
	return Support{}
}

// tryOverlay replaces a folder of a lower layer, which needs all that an overlay asks of a file system. It
// does so under bubblewrap, which has to work in the namespace that the overlay is mounted in.
func tryOverlay(env []string, dir string) error {
	bwrap, err := findBubblewrap(env)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	trial, err := os.MkdirTemp(dir, "probe-")
	if err != nil {
		return err
	}
	defer func() { _ = mounts.RemoveAll(trial) }()
	lower, upper := filepath.Join(trial, "lower"), filepath.Join(trial, "upper")
	if err := errors.Join(os.MkdirAll(filepath.Join(lower, "old", "inner"), 0o700), os.Mkdir(upper, 0o700)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	cmd := bwrap.command(ctx, "--unshare-user", "--bind", "/", "/", "--", "/bin/sh", "-c", "rm -r old && mkdir old && ! test -e old/inner")
	cmd.Dir, cmd.Env = upper, []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"}
	if err := mounts.Wrap(cmd, []mounts.Mount{{At: upper, From: upper, Layers: []string{lower}}}); err != nil {
		return err
	}
	out, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); ran && len(out) > 0 {
		return errors.New(string(out))
	}
	return err
}
