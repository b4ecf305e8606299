//go:build e2e && linux

package copies_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// BenchmarkAcceptLargeFile reports the most that a hub has had resident, once it has saved and landed a task's
// file of 300 MB.
func BenchmarkAcceptLargeFile(b *testing.B) {
	p := product.New(b, "")
	p.Sh("git init -q; git add -A; git commit -qm first")
	p.Serve()
	hub := p.Status().PID
	idle := peakMegabytes(b, hub)

	id := p.Shell("head -c 300000000 /dev/urandom > large.bin; cksum < large.bin", "--access", "edit", "--workspace", "worktree")
	checksum := p.Expect(id, api.Done, "").Result
	took := timed(func() { p.Run("accept", id) })
	if landed := p.Sh("cksum < large.bin"); landed != checksum {
		b.Fatalf("the task made a file with the checksum %s, and one with %s landed", checksum, landed)
	}

	printHeading("the hub's peak of resident memory", "MB", "of an idle hub's")
	printRow("before any task", idle, idle)
	printRow(fmt.Sprintf("after accepting 300 MB, in %.1f s", took.Seconds()), peakMegabytes(b, hub), idle)
}

func peakMegabytes(b *testing.B, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(b, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	must(b, err)
	return kibibytes * 1024 / 1e6
}
