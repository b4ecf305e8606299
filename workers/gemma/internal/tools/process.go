package tools

import (
	"context"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"oyakata/internal/environ"
)

// runTree runs cmd with empty input and no terminal. When it exits or ctx
// ends, whatever it started is killed.
func runTree(ctx context.Context, cmd *exec.Cmd, out io.Writer) error {
	// The sandbox dies with the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	defer r.Close()
	// Every descendant inherits this variable, by which killMarked finds it.
	mark := "OYAKATA_CALL=" + rand.Text()
	cmd.Env = environ.Set(cmd.Env, mark)
	cmd.Stdout, cmd.Stderr = w, w
	if cmd.SysProcAttr == nil { // a sandbox may have asked for namespaces
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid = true
	err = cmd.Start()
	w.Close()
	if err != nil {
		return err
	}
	began := startTime(cmd.Process.Pid)
	var copier sync.WaitGroup
	copier.Go(func() { _, _ = io.Copy(out, r) }) // ends at the deadline if a survivor holds the pipe
	stop := context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })
	err = cmd.Wait()
	stop()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails if none is left
	killMarked(mark, began)
	_ = r.SetReadDeadline(time.Now().Add(time.Second))
	copier.Wait()
	return err
}
