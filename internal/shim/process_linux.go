package shim

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"oyakata/internal/sandbox/mounts"
)

// pollFlag puts a FIFO in the runtime's poller, where Close ends a Read.
const pollFlag = syscall.O_NONBLOCK

// reusable says that a shim can tell that nothing is left of a run, and so may take another.
const reusable = true

// Self names this program's own image, even after the file has been replaced.
func Self() (string, error) { return "/proc/self/exe", nil }

// BootID differs after every restart of the machine.
var BootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
})

// becomeShim names this process, and makes it the parent of its descendants' orphans.
func becomeShim() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	_ = os.WriteFile("/proc/self/comm", []byte("oyakata-shim"), 0)
}

// leaderAttributes make the leader die with its shim, so that it never works on unsupervised. The kernel
// sends the signal when the forking thread ends. A shim's threads last as long as it does, because none of
// its goroutines ends while locked to one.
func leaderAttributes(spec Spec) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	if mounts.Wrapped(spec.Args) {
		mounts.Unshare(attributes)
	}
	return attributes
}

// awaitGroup has nothing to do: a subreaper with no children has no descendants.
func awaitGroup(int) {}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// readSmall is os.ReadFile in a third of the system calls, for what every shim reads several times a
// second. It appends to buf.
func readSmall(buf []byte, path string) []byte {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = syscall.Close(fd) }()
	for {
		buf = slices.Grow(buf, 1)
		n, _ := syscall.Read(fd, buf[len(buf):cap(buf)])
		if n <= 0 {
			return buf
		}
		buf = buf[:len(buf)+n]
	}
}

// readMember reports false for a process that is gone or is only waiting to be reaped.
func readMember(pid int) (member, bool) {
	data := readSmall(make([]byte, 0, 512), procPath(pid, "stat"))
	// The fields of proc_pid_stat(5) from the third; the second may hold anything.
	f := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	// A zombie still counts while it has other threads.
	if len(f) < 22 || f[0] == "Z" && f[17] == "1" {
		return member{}, false
	}
	number := func(i int) int { n, _ := strconv.Atoi(f[i]); return n }
	start, _ := strconv.ParseUint(f[19], 10, 64)
	resident := int64(number(21)) * int64(os.Getpagesize())
	const tick = 10 * time.Millisecond // on every architecture that Go has
	cpu := tick * time.Duration(number(11)+number(12)+number(13)+number(14))
	return member{process: process{pid, start}, parent: number(1), session: number(3), stopped: f[0] == "T", resident: resident, cpu: cpu}, true
}

func numberedEntries(dir string) []int {
	f, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer f.Close()
	names, _ := f.Readdirnames(-1)
	return numbers(names)
}

func numbers(words []string) []int {
	var found []int
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			found = append(found, n)
		}
	}
	return found
}

func allProcesses() []member {
	var all []member
	for _, pid := range numberedEntries("/proc") {
		if m, ok := readMember(pid); ok && pid != os.Getpid() {
			all = append(all, m)
		}
	}
	return all
}

var kernelListsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
})

// descendants returns every live process below this one.
func descendants(int) []member {
	children := listedChildren
	if !kernelListsChildren() {
		byParent := map[int][]member{}
		for _, m := range allProcesses() {
			byParent[m.parent] = append(byParent[m.parent], m)
		}
		children = func(pid int) []member { return byParent[pid] }
	}
	found := children(os.Getpid())
	for i := 0; i < len(found); i++ {
		found = append(found, children(found[i].PID)...)
	}
	return found
}

func listedChildren(parent int) []member {
	var found []member
	for _, thread := range numberedEntries(procPath(parent, "task")) {
		list := readSmall(make([]byte, 0, 512), procPath(parent, "task/"+strconv.Itoa(thread)+"/children"))
		for _, pid := range numbers(strings.Fields(string(list))) {
			if m, ok := readMember(pid); ok && m.parent == parent {
				found = append(found, m)
			}
		}
	}
	return found
}

// signal signals p, unless its pid now belongs to another process. os.Process holds a pidfd, so the pid
// cannot change hands between the check and the signal.
func (p process) signal(signals ...syscall.Signal) {
	pinned, err := os.FindProcess(p.PID)
	if err != nil {
		return
	}
	defer func() { _ = pinned.Release() }()
	if now, ok := readMember(p.PID); ok && now.process == p {
		for _, sig := range signals {
			_ = pinned.Signal(sig)
		}
	}
}

func hasVariablePrefix(pid int, prefix string) bool {
	env, _ := os.ReadFile(procPath(pid, "environ"))
	return bytes.Contains(append([]byte{0}, env...), []byte("\x00"+prefix))
}

// proportionalMemory counts each shared page once, and what has been swapped out.
func proportionalMemory(members []member) int64 {
	var total int64
	for _, m := range members {
		data, err := os.ReadFile(procPath(m.PID, "smaps_rollup"))
		if err != nil {
			now, _ := readMember(m.PID) // it is another user's, or has gone and counts for nothing
			total += now.resident
			continue
		}
		for line := range strings.Lines(string(data)) {
			if f := strings.Fields(line); len(f) == 3 && (f[0] == "Pss:" || f[0] == "SwapPss:") {
				kib, _ := strconv.ParseInt(f[1], 10, 64)
				total += kib << 10
			}
		}
	}
	return total
}
