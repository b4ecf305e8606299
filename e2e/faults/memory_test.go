//go:build e2e

package faults

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// peakMemory is the most that p has had resident, in bytes.
func (p process) peakMemory() (kib int64) {
	_, rest, _ := strings.Cut(procFile(p.pid, "status"), "VmHWM:")
	_, _ = fmt.Sscan(rest, &kib)
	return kib << 10
}

func TestAGigabyteOnOneLine(t *testing.T) {
	t.Parallel()
	const logSize, memory = 64 << 20, 100e6
	p := product.NewPlain(t, "")
	p.Serve()
	id := p.Shell(`echo $PPID > shim.pid; printf first; head -c 1000000000 /dev/zero | tr '\0' x; printf last; echo > printed` + "\n" + p.Gate("finish"))
	hub, shim, master := mustLook(p, p.Status().PID), announced(p, "shim.pid"), p.MCP(api.Master)
	master.Call("get_log", product.Args{"task_id": id, "tail": 5}) // Call checks every result's bound
	p.AwaitFile("printed")
	shimPeak := shim.peakMemory()
	p.Write("finish", "")
	p.Expect(id, api.Done, "xxxlast")

	head := master.Call("get_log", product.Args{"task_id": id})
	next := master.Call("get_log", product.Args{"task_id": id, "cursor": head.Cursor})
	tail := master.Call("get_log", product.Args{"task_id": id, "tail": 5})
	if !strings.HasPrefix(head.Log, "firstxxx") || !strings.HasPrefix(next.Log, "xxx") || !next.More || !strings.HasSuffix(strings.TrimSpace(tail.Log), "xxxlast") {
		t.Errorf("got pages that begin %.20q and %.20q, and a tail of %d bytes", head.Log, next.Log, len(tail.Log))
	}
	master.Call("get_tasks", product.Args{"ids": []string{id}})
	size, hubPeak := logBytes(p, id), hub.peakMemory()
	t.Logf("on disk %.1f MiB; peak of the hub %.0f MB, of the shim %.0f MB", float64(size)/(1<<20), float64(hubPeak)/1e6, float64(shimPeak)/1e6)
	if size > logSize || max(hubPeak, shimPeak) > memory || min(size, hubPeak, shimPeak) == 0 {
		t.Error("a bound was broken, or could not be measured")
	}
}

// Every command pays for all packages' initialisation, and every shim for those that come before its own.
// Of a command's allowance, 1,700 KiB goes to the schema validator that mcp-go imports.
func TestStartingTheProgramDoesLittle(t *testing.T) {
	t.Parallel()
	p := product.NewPlain(t, "").With("GODEBUG=inittrace=1")
	for argument, most := range map[string]int{"--version": 3200 << 10, "__shim": 600 << 10} {
		trace, allocated := p.Try(argument).Err, 0
		for _, m := range regexp.MustCompile(`clock, (\d+) bytes`).FindAllStringSubmatch(trace, -1) {
			n, _ := strconv.Atoi(m[1])
			allocated += n
		}
		if allocated == 0 || allocated > most {
			t.Errorf("%s allocates %d bytes before it begins; text.Regexp and sync.OnceValue put such work off:\n%s", argument, allocated, trace)
		}
	}
}
