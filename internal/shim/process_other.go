//go:build !linux

package shim

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Without /proc and subreapers, the tree is the leader's process group, taken as one member. Memory
// and process limits are not enforced, no stall is seen, and a lost tree cannot be identified.

// pollFlag is unset because kqueue does not report a FIFO's end.
const pollFlag = 0

const reusable = false

// Self names this program's file.
func Self() (string, error) { return os.Executable() }

// BootID differs after every restart of the machine.
var BootID = sync.OnceValue(func() string {
	id, _ := exec.Command("/usr/sbin/sysctl", "-n", "kern.bootsessionuuid").Output()
	return strings.TrimSpace(string(id))
})

func becomeShim() {}

func leaderAttributes(Spec) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func awaitGroup(leader int) {
	for descendants(leader) != nil {
		time.Sleep(10 * time.Millisecond)
	}
}

func descendants(leader int) []member {
	if syscall.Kill(-leader, 0) != nil {
		return nil
	}
	return []member{{process: process{PID: leader}}}
}

func (p process) signal(signals ...syscall.Signal) {
	for _, sig := range signals {
		_ = syscall.Kill(-p.PID, sig)
	}
}

func effortOf(int, []member) (_ effort, known bool) { return effort{}, false }

func allProcesses() []member { return nil }

func hasVariablePrefix(int, string) bool { return false }

func proportionalMemory([]member) int64 { return 0 }
