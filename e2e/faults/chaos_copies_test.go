//go:build e2e && linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// copyChaos is chaos whose tasks also run in private copies. Each such task adds its id to both of its
// submitter's ledgers, which are files of the project. So a change that lands twice, or in part, shows there.
type copyChaos struct {
	*chaos
	accepted sync.Map // the ids for which accept has reported success
}

// repositoryChecksums lists every file and folder of the project's repository, with each file's checksum.
const repositoryChecksums = "find .git -type d | sort; find .git -type f -exec cksum {} + | sort"

func TestChaosWithCopies(t *testing.T) {
	t.Parallel()
	c := &copyChaos{chaos: newChaos(t)}
	for submitter := range submitters {
		c.p.Write(fmt.Sprintf("ledgers/%d.first", submitter), "")
		c.p.Write(fmt.Sprintf("ledgers/%d.second", submitter), "")
	}
	c.p.Write(".gitignore", "dependencies/\n")
	c.p.Write("dependencies/library", "needed\n")
	c.p.Sh("git init -q; git add -A; git commit -qm first")
	repository := c.p.Sh(repositoryChecksums)

	c.give = c.giveInAnyWorkspace
	hubs := func(now census) []process { return now.hubs }
	// A task's folder is made just before its copy is prepared, and only a landing writes the ledgers.
	c.deck = append(c.deck,
		victim{name: "hub, preparing", among: hubs, when: c.atNextChangeIn(filepath.Join(c.p.State, "tasks"), 50*time.Millisecond)},
		victim{name: "hub, landing", among: hubs, when: c.atNextChangeIn(filepath.Join(c.p.Dir, "ledgers"), 0)},
	)
	c.checkLedgers(c.run())

	if now := c.p.Sh(repositoryChecksums); now != repository {
		t.Errorf("the project's repository was:\n%s\nand is now:\n%s", repository, now)
	}
	if strays := c.p.Sh("git ls-files --others"); strays != "dependencies/library" {
		t.Errorf("the project's untracked files are now:\n%s", strays)
	}
}

// giveInAnyWorkspace runs a task in place, or in a copy that lands by itself, or in one that it then accepts.
func (c *copyChaos) giveInAnyWorkspace(submitter uint64, title, script string, random *rand.Rand) {
	workspace := []string{api.Shared, api.Auto, api.Auto, api.Worktree}[random.IntN(4)]
	if workspace == api.Shared {
		c.delegate(title, script)
		return
	}
	record := fmt.Sprintf("test -s dependencies/library || exit 9\necho $OYAKATA_TASK_ID | tee -a ledgers/%[1]d.first >> ledgers/%[1]d.second\n", submitter)
	id, done := c.delegate(title, record+script, "--access", "edit", "--workspace", workspace)
	if done && workspace == api.Worktree {
		c.accept(id)
	}
}

// accept lands a task's changes. They may conflict with those of a task whose client was killed, since its
// submitter went on without waiting for it.
func (c *copyChaos) accept(id string) {
	switch o := c.p.Try("accept", id); {
	case o.Code == 0:
		c.accepted.Store(id, true)
	case o.Code == -1: // killed
	case strings.Contains(o.Err, "conflict"):
	default:
		c.p.T.Errorf("accepting task %s: %+v", id, o)
	}
}

// atNextChangeIn times a kill for a random moment, at most spread after an entry of a folder is made or written.
func (c *copyChaos) atNextChangeIn(dir string, spread time.Duration) func(kill func()) {
	return func(kill func()) {
		watcher, err := fsnotify.NewWatcher()
		if err != nil {
			c.p.T.Fatal(err)
		}
		defer func() { _ = watcher.Close() }()
		product.Eventually(c.p.T, dir, func() bool { return watcher.Add(dir) == nil })
		select {
		case <-watcher.Events:
			time.Sleep(rand.N(spread + 1))
			kill()
		case <-time.After(product.Timeout):
			c.p.T.Fatalf("nothing has changed in %s", dir)
		}
	}
}

// checkLedgers holds what the board says of each task's changes against the project's files.
func (c *copyChaos) checkLedgers(tasks []api.Task) {
	t := c.p.T
	first, second := tally(c.p.Sh("cat ledgers/*.first")), tally(c.p.Sh("cat ledgers/*.second"))
	landings := map[string]int{} // by workspace
	for _, task := range tasks {
		id := strconv.FormatInt(task.ID, 10)
		_, accepted := c.accepted.Load(id)
		landed := task.Changes != nil && task.Changes.State == "landed"
		mustLand := accepted || task.Workspace == api.Auto && task.State == api.Done
		want := 0
		if landed {
			want = 1
			landings[task.Workspace]++
		}
		if first[id] != want || second[id] != want || mustLand && !landed || landed && task.State != api.Done {
			t.Errorf("in the ledgers %d and %d times, accepted %t, but the board says %+v with %+v", first[id], second[id], accepted, task, task.Changes)
		}
	}
	if landings[api.Auto] == 0 || landings[api.Worktree] == 0 {
		t.Error("in one of the workspaces, nothing has landed")
	}
	t.Logf("landed: %v", landings)
}
