//go:build e2e && linux

package faults

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

const insideVariable = "FAULTS_MOUNT_NAMESPACE"

// disk is a small tmpfs that holds a project's state folder.
type disk struct {
	t   *testing.T
	dir string
}

// onSmallDisk runs the calling test again in a mount namespace of its own, and there calls test.
func onSmallDisk(t *testing.T, agentYAML string, test func(*product.Project, disk)) {
	if os.Getenv(insideVariable) == "" {
		cmd := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$", "-test.v")
		cmd.Env = append(os.Environ(), insideVariable+"=1")
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNS}
		if os.Geteuid() != 0 {
			cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
			cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
			cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
		}
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
			t.Fatalf("in a mount namespace: %v\n%s", err, out)
		}
		return
	}
	d := disk{t, t.TempDir()}
	d.must(syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
	d.must(syscall.Mount("tmpfs", d.dir, "tmpfs", 0, "size=8m"))
	t.Cleanup(func() {
		for syscall.Unmount(d.dir, syscall.MNT_DETACH) == nil {
			continue
		}
	})
	p := product.New(t, agentYAML)
	p.State = filepath.Join(d.dir, "state")
	p.Env = append(p.Env, "OYAKATA_STATE_DIR="+p.State)
	test(p, d)
}

func (d disk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d disk) fill() {
	d.t.Helper()
	if err := os.WriteFile(filepath.Join(d.dir, "filler"), make([]byte, 9<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatalf("filling the disk: %v", err)
	}
}

func (d disk) free() { d.must(os.Remove(filepath.Join(d.dir, "filler"))) }

// protect covers the disk with a read-only view: it cannot be remounted while files are open.
func (d disk) protect() {
	d.must(syscall.Mount(d.dir, d.dir, "", syscall.MS_BIND, ""))
	d.must(syscall.Mount("", d.dir, "", syscall.MS_BIND|syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
}

func (d disk) unprotect() { d.must(syscall.Unmount(d.dir, syscall.MNT_DETACH)) }

func TestFullDiskUnderARunningHub(t *testing.T) {
	t.Parallel()
	onSmallDisk(t, "limits: {concurrency: 3}", func(p *product.Project, d disk) {
		failed := p.Shell("exit 1")
		p.Wait(failed)
		silent, loud := p.Shell("echo > silent\n"+p.Gate("finish")), p.Shell("echo > loud\n"+p.Gate("finish")+"seq 100000")
		outlasting := p.Shell("echo > outlasting\n" + p.Gate("finish") + "seq 100000; echo > printed\n" + p.Gate("freed") + "echo last words")
		queued := p.Shell("echo ran >> runs")
		for _, name := range []string{"silent", "loud", "outlasting"} {
			p.AwaitFile(name)
		}

		d.fill()
		p.Fails(1, "disk", "delegate", "-w", "shell", "echo refused >> runs")
		p.Fails(1, "disk", "accept", failed)
		p.Fails(1, "disk", "retry", failed)
		p.Fails(1, "disk", "cancel", queued)
		p.MCP(api.Master).Fails("disk", "accept", product.Args{"task_id": failed})
		p.Write("finish", "")
		awaitExit(p, silent)
		awaitExit(p, loud)
		p.AwaitFile("printed")
		if task := p.Task(silent); task.State != api.Running {
			t.Errorf("the board changed on a full disk: %+v", task)
		}
		expectFile(p, "runs", "")

		d.free()
		p.Write("freed", "")
		p.Expect(silent, api.Done, "")
		expectReview(p, loud, api.ReasonError, "its output could not be saved")
		product.Contains(t, expectReview(p, outlasting, api.ReasonError, "its output could not be saved").Error, "last words")
		p.Expect(queued, api.Done, "")
		expectAttempts(t, expectReview(p, failed, api.ReasonError, ""), 1)
		expectFile(p, "runs", "ran\n")
		expectWholeBoard(p)
	})
}

func TestFullDiskWithNoHub(t *testing.T) {
	t.Parallel()
	onSmallDisk(t, "limits: {concurrency: 1}", func(p *product.Project, d disk) {
		running, queued := p.Shell("echo > began; sleep 600"), p.Shell("echo ran >> runs")
		p.AwaitFile("began")
		p.Run("stop")
		d.fill()
		o := p.Try("delegate", "-w", "shell", "echo refused >> runs")
		if o.Code != 1 || !strings.Contains(o.Err, "disk") || strings.Contains(o.Err, "damaged") {
			t.Errorf("want the disk blamed, and not the board: %+v", o)
		}
		product.Contains(t, p.Run("cancel", "--all"), "Stopped 1 running task.", "not recorded")
		expectNoWorkers(p)

		d.free()
		p.Expect(running, api.Cancelled, "")
		p.Expect(queued, api.Cancelled, "")
		expectFile(p, "runs", "")
		expectWholeBoard(p)
	})
}

func TestReadOnlyDisk(t *testing.T) {
	t.Parallel()
	onSmallDisk(t, "limits: {concurrency: 1}", func(p *product.Project, d disk) {
		running, queued := p.Shell("echo $$ > worker.pid\n"+p.Gate("finish")), p.Shell("echo ran >> runs")
		worker := announced(p, "worker.pid")
		p.KillHub()
		d.protect()
		p.Fails(1, "read-only", "delegate", "-w", "shell", "echo refused >> runs")
		p.Write("finish", "")
		// The record is complete, and waits only to be renamed.
		product.Eventually(t, "the shim to try its record", func() bool {
			record, _ := os.ReadFile(filepath.Join(runDir(p, running), "exit.json.tmp"))
			return !worker.alive() && strings.HasSuffix(string(record), "}")
		})
		p.Fails(1, "read-only", "wait", running)

		d.unprotect()
		p.Expect(running, api.Done, "")
		p.Expect(queued, api.Done, "")
		expectFile(p, "runs", "ran\n")
		expectWholeBoard(p)
	})
}

func TestCancelAllOnAReadOnlyDisk(t *testing.T) {
	t.Parallel()
	onSmallDisk(t, "", func(p *product.Project, d disk) {
		id := p.Shell("echo > began; sleep 600")
		p.AwaitFile("began")
		p.KillHub()
		d.protect()
		p.Fails(1, "queued ones may still start", "cancel", "--all")
		expectNoWorkers(p)
		d.unprotect()
		p.Expect(id, api.Cancelled, "")
	})
}
