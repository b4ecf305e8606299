package faults

import (
	"os"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// hoard is a function of sh that keeps 20 MB in its own process, and a while later says so.
const hoard = `hoard() { x=$(head -c 20000000 /dev/zero | tr '\0' x); sleep 0.5; echo > $1; sleep 600; }` + "\n"

func TestMemoryLimitCountsTheWholeTree(t *testing.T) {
	t.Parallel()
	p := product.New(t, "limits: {memory: 100MiB}")
	id := p.Shell(hoard + "hoard one &\n" + p.Gate("more") + "for i in 1 2 3 4 5 6; do (hoard more &); done; sleep 600")
	p.AwaitFile("one")
	if task := p.Task(id); task.State != api.Running {
		t.Fatalf("stopped within its limit: %+v", task)
	}
	p.Write("more", "")
	expectReview(p, id, api.ReasonLimit, "the limit is 100 MiB")
	expectNoWorkers(p)
}

func TestSharedMemoryCountsOnce(t *testing.T) {
	t.Parallel()
	p := product.New(t, "limits: {memory: 100MiB}")
	// Each subshell has the 20 MB resident. They come and go while they are being measured.
	p.Expect(p.Shell(`x=$(head -c 20000000 /dev/zero | tr '\0' x)
for round in 1 2 3 4 5 6 7 8; do
	for i in 1 2 3 4 5 6 7 8 9 10 11 12; do (sleep 0.19; :) & done; wait
done; echo within`), api.Done, "within")
}

func TestProcessLimit(t *testing.T) {
	t.Parallel()
	p := product.New(t, "limits: {processes: 20}")
	p.Expect(p.Shell("for i in $(seq 15); do sleep 0.5 & done; wait; echo within"), api.Done, "within")
	id := p.Shell("trap '' TERM; for i in $(seq 60); do (setsid sleep 600 &); done; sleep 600")
	expectReview(p, id, api.ReasonLimit, "the limit is 20")
	expectNoWorkers(p)
}

func logBytes(p *product.Project, id string) (total int64) {
	entries, _ := os.ReadDir(runDir(p, id))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), "output.") {
			total += info.Size()
		}
	}
	return total
}

func TestLogKeepsItsHeadAndTail(t *testing.T) {
	t.Parallel()
	p := product.New(t, "limits: {log_size: 16KiB}")
	id := p.Shell("seq 100000")
	p.Expect(id, api.Done, "")
	for _, command := range []string{"log", "result"} {
		got := p.Run(command, id)
		if !strings.HasPrefix(got, "1\n2\n3\n") || !strings.HasSuffix(got, "\n99999\n100000") || strings.Count(got, "bytes of log cut") != 1 {
			t.Errorf("%s lacks the head, the tail or one mark of the cut:\n%s", command, got)
		}
	}
	if size := logBytes(p, id); size > 16<<10 || size < 8<<10 {
		t.Errorf("the log takes %d bytes", size)
	}
}

func TestLogKeepsCharactersThatWritesSplit(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	id := p.Shell(`printf 'a\350\246'; ` + p.Gate("rest") + `printf '\252\346\226\271\n'`)
	product.Eventually(t, "the first write", func() bool { return logBytes(p, id) > 0 })
	p.Write("rest", "")
	p.Expect(id, api.Done, "a親方")
	product.Contains(t, p.Run("log", id), "a親方")
}

func TestAResultKeepsEveryCharacter(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	if got := p.Expect(p.Shell(`printf 'a\0親方'`), api.Done, "").Result; got != "a\x00親方" {
		t.Errorf("got %q", got)
	}
}
