package acp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	sdk "github.com/coder/acp-go-sdk"
)

const (
	// exitTimeout is how long an agent has to save its conversation and exit, at each of two requests to.
	exitTimeout = 2 * time.Second
	// The SDK closes a connection on a line of 10 MiB, or with 1,024 notifications unhandled.
	maxMessageSize = 10<<20 - 1024
	maxUnhandled   = 256
)

// agent is a running agent's process.
type agent struct {
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *os.File
	exited chan struct{}
}

func startAgent(argv, env []string, stderr *os.File) (*agent, error) {
	a := &agent{cmd: exec.Command(argv[0], argv[1:]...), exited: make(chan struct{})}
	// The pipe of StdoutPipe would be closed at the agent's exit, with its last words unread.
	output, agentsEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer agentsEnd.Close()
	a.output = output
	a.cmd.Env, a.cmd.Stdout, a.cmd.Stderr = append(os.Environ(), env...), agentsEnd, stderr
	if a.input, err = a.cmd.StdinPipe(); err == nil {
		err = a.cmd.Start()
	}
	if err != nil {
		_ = output.Close()
		return nil, err
	}
	go func() {
		_ = a.cmd.Wait()                                        // the protocol says how the run ended
		_ = output.SetReadDeadline(time.Now().Add(exitTimeout)) // a child of the agent may keep the pipe open
		close(a.exited)
	}()
	return a, nil
}

// stop ends the agent. Some do not exit when their input does. The shim ends whatever the agent leaves running.
func (a *agent) stop() {
	defer a.output.Close()
	_ = a.input.Close()
	for _, next := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		select {
		case <-a.exited:
			return
		case <-time.After(exitTimeout):
			_ = a.cmd.Process.Signal(next)
		}
	}
	<-a.exited
}

// messageReader passes an agent's messages to the SDK, within the SDK's limits. It waits while too many updates are
// unhandled, as when a long conversation is replayed. What is no message, or is too long, becomes a note.
type messageReader struct {
	lines     *bufio.Reader
	note      func(string)
	unhandled chan struct{}
	rest      []byte
	responses atomic.Int64 // how many the agent has sent
}

func newMessageReader(from io.Reader, note func(string)) *messageReader {
	return &messageReader{lines: bufio.NewReader(from), note: note, unhandled: make(chan struct{}, maxUnhandled)}
}

// updateHandled must be called once for each session/update.
func (m *messageReader) updateHandled() { <-m.unhandled }

func (m *messageReader) Read(p []byte) (int, error) {
	for len(m.rest) == 0 {
		line, err := m.readLine()
		var message struct{ JSONRPC, Method string }
		switch {
		case len(line) > maxMessageSize:
			m.note("[a message of over 10 MiB was not read]")
		case json.Unmarshal(line, &message) == nil && message.JSONRPC != "":
			switch message.Method {
			case sdk.ClientMethodSessionUpdate:
				m.unhandled <- struct{}{}
			case "":
				m.responses.Add(1)
			}
			m.rest = line
		case len(bytes.TrimSpace(line)) > 0:
			m.note(string(bytes.TrimSpace(line)))
		case err != nil:
			return 0, err
		}
	}
	n := copy(p, m.rest)
	m.rest = m.rest[n:]
	return n, nil
}

// readLine reads a whole line, and keeps little more than maxMessageSize of it.
func (m *messageReader) readLine() (line []byte, err error) {
	for {
		part, err := m.lines.ReadSlice('\n')
		if len(line) <= maxMessageSize {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}
