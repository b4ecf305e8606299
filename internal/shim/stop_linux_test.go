package shim

import (
	"os"
	"path/filepath"
	"testing"
)

func TestKillLeaderSendsSIGTERMOnlyToWhatTheLeaderStarted(t *testing.T) {
	work, dir := t.TempDir(), permitted(t)
	spec := script(work, `trap 'touch leader-cleaned-up; exit' TERM
sh -c 'trap "touch child-cleaned-up; exit" TERM; touch ready; while :; do sleep 1 & wait; done' &
wait`)
	spec.KillLeader = true
	exists := func(name string) bool {
		_, err := os.Stat(filepath.Join(work, name))
		return err == nil
	}
	ended := make(chan Exit, 1)
	go func() {
		exit, err := run(t.Context(), dir, spec)
		if err != nil {
			t.Error(err)
		}
		ended <- exit
	}()
	eventually(t, "the child is ready", func() bool { return exists("ready") })
	if err := Stop(dir, "cancel"); err != nil {
		t.Fatal(err)
	}
	exit := <-ended
	if exit.Stop != "cancel" || exit.Signal != "killed" || exists("leader-cleaned-up") || !exists("child-cleaned-up") {
		t.Errorf("exit %+v; cleaned up: leader %v, child %v", exit, exists("leader-cleaned-up"), exists("child-cleaned-up"))
	}
}
