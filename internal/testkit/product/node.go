package product

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"oyakata/internal/api"
)

// Node is a machine that has been invited to a hub. Its Project holds its own AGENT.yaml.
type Node struct {
	*Project
	Name       string
	Invitation string   // a file
	Enter      []string // the command that runs a program on that machine, if it is not this one
	hub        *Project
	process    *exec.Cmd
	ended      chan struct{}
}

// Invite invites the user of another project as a node.
func (p *Project) Invite(name string, machine *Project, flags ...string) *Node {
	p.T.Helper()
	n := &Node{Project: machine, Name: name, Invitation: filepath.Join(p.T.TempDir(), name+".json"), hub: p}
	if err := os.WriteFile(n.Invitation, []byte(p.Run(append([]string{"node", "invite", name}, flags...)...)), 0o600); err != nil {
		p.T.Fatal(err)
	}
	p.T.Cleanup(func() {
		if p.T.Failed() {
			p.T.Logf("the end of node %s's log:\n%s", name, n.Log()[max(0, len(n.Log())-2000):])
		}
		p.Try("cancel", "--all")
		n.Kill()
	})
	return n
}

// Join prepares `oyakata node join`, by another build of the program if one is given.
func (n *Node) Join(program ...string) *exec.Cmd {
	if len(program) == 0 {
		program = []string{filepath.Join(Bin(), "oyakata")}
	}
	argv := slices.Concat(n.Enter, program, []string{"node", "join", n.Invitation})
	return n.Program(argv[0], argv[1:]...)
}

// Twin is another machine that has a copy of the invitation.
func (n *Node) Twin(machine *Project) *Node {
	twin := &Node{Project: machine, Name: n.Name, Invitation: n.Invitation + ".copy", Enter: n.Enter, hub: n.hub}
	if err := os.Link(n.Invitation, twin.Invitation); err != nil {
		n.T.Fatal(err)
	}
	n.T.Cleanup(twin.Kill)
	return twin
}

// Start runs the node, and returns once the hub has it online.
func (n *Node) Start() *Node {
	n.T.Helper()
	n.Launch()
	n.Await("online")
	return n
}

// Launch runs the node, and does not wait for it to come online.
func (n *Node) Launch() {
	n.T.Helper()
	log, err := os.OpenFile(n.Invitation+".log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		n.T.Fatal(err)
	}
	defer log.Close()
	process, ended := n.Join(), make(chan struct{})
	process.Stderr = log
	if err := process.Start(); err != nil {
		n.T.Fatal(err)
	}
	n.process, n.ended = process, ended
	go func() { _ = process.Wait(); close(ended) }()
}

// Await returns once the hub lists the node in a state.
func (n *Node) Await(state string) {
	n.T.Helper()
	Eventually(n.T, "node "+n.Name+" to be "+state, func() bool {
		if code, ended := n.Ended(); ended && state == "online" {
			n.T.Fatalf("node %s has exited with %d", n.Name, code)
		}
		return slices.ContainsFunc(JSON[[]api.Node](n.hub, "node", "list"), func(listed api.Node) bool { return listed.Name == n.Name && listed.State == state })
	})
}

// Ended returns the exit code of the node's process, if it has ended.
func (n *Node) Ended() (code int, ended bool) {
	select {
	case <-n.ended:
		return n.process.ProcessState.ExitCode(), true
	default:
		return 0, false
	}
}

// Kill sends the node's own process SIGKILL, and returns once it has gone.
func (n *Node) Kill() {
	if n.process != nil {
		_ = n.process.Process.Signal(syscall.SIGKILL)
		<-n.ended
	}
}

// Log is all that the node has printed.
func (n *Node) Log() string {
	data, _ := os.ReadFile(n.Invitation + ".log")
	return string(data)
}
