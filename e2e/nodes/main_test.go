//go:build e2e && linux

// Package nodes_test runs a hub and its nodes in network namespaces of their own, joined by veth pairs.
package nodes_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"oyakata/internal/testkit"
	"oyakata/internal/testkit/product"
)

// The tests and their hubs share one new namespace, in which they are root.
func TestMain(m *testing.M) {
	os.Exit(product.Run(func() int {
		if os.Getenv("RIG_STAGE") == "ready" {
			_ = os.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin:/sbin")
			if out, err := exec.Command("ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
				fmt.Fprintf(os.Stderr, "these tests need iproute2: %v %s\n", err, out)
				return 1
			}
			return testkit.Run(m.Run)
		}
		flags := []string{"--net"}
		if os.Geteuid() != 0 {
			flags = append(flags, "--map-root-user")
		}
		cmd := exec.Command("unshare", append(flags, os.Args...)...)
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "RIG_STAGE=ready"), os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			fmt.Fprintln(os.Stderr, "in a network namespace:", err)
			return 1
		}
		return 0
	}))
}

var numbers atomic.Int32

// hub is a project that takes nodes.
type hub struct {
	*product.Project
	port int
}

// newHub puts its port in place of PORT.
func newHub(t *testing.T, agentYAML string) *hub {
	t.Parallel()
	port := 4000 + int(numbers.Add(1))
	return &hub{product.New(t, strings.ReplaceAll(agentYAML, "PORT", fmt.Sprint(port))), port}
}

const (
	listening = "cluster: {listen: '0.0.0.0:PORT'}\n"
	// scripts is a worker that runs its prompt, which the hub does not have.
	scripts = "workers: {job: {kind: shell}}\n"
)

// machine is a node in a namespace of its own.
type machine struct {
	*product.Node
	cable string
}

func run(t testing.TB, argv ...string) {
	t.Helper()
	if out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, out)
	}
}

func (h *hub) machine(name, agentYAML string, flags ...string) *machine {
	return h.plugIn(name, product.New(h.T, agentYAML), flags...)
}

func (h *hub) plugIn(name string, p *product.Project, flags ...string) *machine {
	t, n := h.T, numbers.Add(1)
	holder := exec.Command("cat")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	hold, _ := holder.StdinPipe()
	nsenter, err := exec.LookPath("nsenter")
	if err != nil || holder.Start() != nil {
		t.Fatal("cannot make a network namespace", err)
	}
	t.Cleanup(func() {
		_ = hold.Close()
		_ = holder.Wait()
	})
	cable, enter := fmt.Sprint("node", n), []string{nsenter, "--net", "--target", fmt.Sprint(holder.Process.Pid)}
	run(t, "sh", "-ec", fmt.Sprintf(`ip link add %[1]s type veth peer name eth0 netns %[2]d; ip addr add 10.9.%[3]d.1/24 dev %[1]s; ip link set %[1]s up
		%[4]s sh -ec 'ip link set lo up; ip addr add 10.9.%[3]d.2/24 dev eth0; ip link set eth0 up'`, cable, holder.Process.Pid, n, strings.Join(enter, " ")))
	scheme := map[bool]string{true: "tls", false: "nats"}[flags == nil]
	m := &machine{h.Invite(name, p, append(flags, "--url", fmt.Sprintf("%s://10.9.%d.1:%d", scheme, n, h.port))...), cable}
	m.Enter = enter
	return m
}

func (m *machine) start() *machine { m.Start(); return m }

func (m *machine) unplug() { run(m.T, "ip", "link", "set", m.cable, "down") }

func (m *machine) replug() { run(m.T, "ip", "link", "set", m.cable, "up") }

// job delegates a script to a worker.
func (h *hub) job(worker, script string, flags ...string) string {
	h.T.Helper()
	return h.Run(append(append([]string{"delegate", "-w", worker}, flags...), "--", script)...)
}

// marks is a folder outside every project, where scripts leave marks and wait for them.
func marks(t testing.TB) *product.Project { return &product.Project{T: t, Dir: t.TempDir()} }

func mark(p *product.Project, name string) string {
	return fmt.Sprintf("echo $OYAKATA_NODE >> '%s'\n", filepath.Join(p.Dir, name))
}

// holding returns the files under a folder that have some words, also in git's objects.
func holding(dir, words string) string {
	out, _ := exec.Command("sh", "-c", `grep -rlF -e "$1" "$0"
		find "$0" -name '*.git' -type d | while read -r repo; do git --git-dir="$repo" cat-file --batch-all-objects --batch | grep -qaF -e "$1" && echo "$repo"; done`, dir, words).Output()
	return string(out)
}
