package fetch

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// killWithParent gives the browser its own process group, and has the kernel kill it if Hermes dies. Pdeathsig
// follows the thread that starts cmd, which chromedp keeps alive.
func killWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// killChildren kills the browser's process group, and waits for its crash handlers, which leave
// the group and exit by themselves.
func killChildren(group int, dir string) {
	if len(processesUsing(dir)) == 0 {
		return // nothing is left, and the group's number may have been reused
	}
	_ = syscall.Kill(-group, syscall.SIGKILL)
	for i := 0; i < 250 && len(processesUsing(dir)) > 0; i++ {
		time.Sleep(20 * time.Millisecond)
	}
}

// processesUsing returns the /proc folders of the processes whose arguments name something in dir.
func processesUsing(dir string) (found []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if args, err := os.ReadFile(file); err == nil && bytes.Contains(args, []byte(dir+"/")) {
			found = append(found, filepath.Dir(file))
		}
	}
	return found
}
