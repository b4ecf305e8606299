//go:build e2e && linux

package copies_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

const samples = 7

// inCopy are the flags of a task that runs as an agent's does by default.
var inCopy = []string{"--access", "edit", "--workspace", "auto"}

// BenchmarkTrivialTask measures the time and the disk that a task takes, beside a git worktree.
func BenchmarkTrivialTask(b *testing.B) {
	p := largeProject(b)
	fresh := surveyDisk(b, p.Dir, p.State)
	cold := timeWritingTask(b, p)
	keptForAll := surveyDisk(b, p.Dir, p.State).megabytesSince(fresh)

	compareTime(b, p, cold)
	compareDisk(b, p, keptForAll)
	compareWithUntrackedFile(b, p)
}

// timeTask times `oyakata delegate --wait`, from its start to its exit.
func timeTask(p *product.Project, script string) time.Duration {
	return timed(func() { p.Shell(script, append([]string{"--wait"}, inCopy...)...) })
}

// timeWritingTask times a task that reads a dependency and changes one file, which must land.
func timeWritingTask(b *testing.B, p *product.Project) time.Duration {
	const file = "src/part0/file0.txt"
	want := p.Read(file) + "one more\n"
	took := timeTask(p, "test -s node_modules/package0/lib0/file0.js && echo one more >> "+file)
	if p.Read(file) != want {
		b.Fatal("the task's change did not land")
	}
	return took
}

func addWorktree(p *product.Project, dir string) { p.Sh("git worktree add -q --detach '" + dir + "'") }

func removeWorktree(p *product.Project, dir string) { p.Sh("git worktree remove '" + dir + "'") }

func compareTime(b *testing.B, p *product.Project, cold time.Duration) {
	dir := filepath.Join(b.TempDir(), "worktree")
	var worktree, writing, idle []time.Duration
	for range samples {
		worktree = append(worktree, timed(func() { addWorktree(p, dir) }))
		removeWorktree(p, dir)
		writing = append(writing, timeWritingTask(b, p))
		idle = append(idle, timeTask(p, "true"))
	}
	base := median(worktree).Seconds()
	printHeading("time, from delegate to done", "median s", "of the worktree's")
	printRow("git worktree add", base, base)
	printRow("a warm task that changes one file", median(writing).Seconds(), base)
	printRow("a warm task that changes nothing", median(idle).Seconds(), base)
	printRow("the project's first task", cold.Seconds(), base)
}

func compareDisk(b *testing.B, p *product.Project, keptForAll float64) {
	outside := b.TempDir()
	survey := func() disk { return surveyDisk(b, p.Dir, p.State, outside) }

	before := survey()
	// The question holds the task while it is measured.
	id := p.Shell("echo one more >> src/part1/file1.txt; oyakata ask 'May I end?'", inCopy...)
	p.Expect(id, api.Waiting, "")
	running := survey().megabytesSince(before)
	p.Run("reply", id, "yes")
	p.Expect(id, api.Done, "")
	landed := survey().megabytesSince(before)

	before = survey()
	dir := filepath.Join(outside, "worktree")
	addWorktree(p, dir)
	base := survey().megabytesSince(before)
	removeWorktree(p, dir)

	printHeading("disk added", "MB", "of the worktree's")
	printRow("git worktree add", base, base)
	printRow("a warm task, while it runs", running, base)
	printRow("a warm task, once it has landed", landed, base)
	printRow("the project's first task, for all later ones", keptForAll, base)
}

func compareWithUntrackedFile(b *testing.B, p *product.Project) {
	medianTask := func() float64 {
		var times []time.Duration
		for range samples {
			times = append(times, timeWritingTask(b, p))
		}
		return median(times).Seconds()
	}
	without := medianTask()
	path := writeRandomFile(b, p, "dataset.bin", 500e6)
	time.Sleep(2 * time.Second) // a file that has only just changed may rightly be read twice
	first := timeWritingTask(b, p)
	evictFromCache(b, path)
	with := medianTask()

	printHeading("with an untracked file of 500 MB", "median s", "of a task without")
	printRow("the first task that meets it", first.Seconds(), without)
	printRow("a warm task", with, without)
	fmt.Printf("  %d warm tasks read %.0f MB of it\n", samples, megabytesInCache(b, path))
}
