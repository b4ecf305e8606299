// Package menu is the operator's menu: the tasks, live, and what can be done about them.
package menu

import (
	"bytes"
	"context"
	"io"
	"os"
	"sync"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
)

// Options say where and how to show the menu.
type Options struct {
	Hub        *client.Client
	StopAll    func(context.Context) error
	Out        *os.File // a terminal in raw mode
	Cols, Rows int
	Language   string
	Key        byte // the letter that, with Ctrl, opened it
}

// Menu is an open menu. It reads no input itself: the relay gives it the operator's keys. Its
// methods are for one goroutine, and Done and Resize may be called on nil.
type Menu struct {
	program *tea.Program
	model   *model
	done    chan struct{}
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// keyMsg is a key, and where to say whether it closed the menu.
type keyMsg struct {
	uv.Key
	closed chan bool
}

// Open shows the menu on the alternate screen. It does not wait for the hub.
func Open(opts Options) *Menu {
	ctx, stop := context.WithCancel(context.Background())
	m := &Menu{model: newModel(ctx, opts), done: make(chan struct{}), stop: stop}
	m.program = tea.NewProgram(m.model, tea.WithInput(nil), tea.WithOutput(rawTerminal{opts.Out}), tea.WithoutSignalHandler(),
		tea.WithWindowSize(opts.Cols, opts.Rows), tea.WithColorProfile(max(colorprofile.Detect(opts.Out, os.Environ()), colorprofile.ASCII)))
	m.workers.Go(func() {
		defer close(m.done)
		_, _ = m.program.Run() // however it ends, the master's screen comes back
	})
	select { // the library drops what it is sent before it has started
	case <-m.model.started:
	case <-m.done:
	}
	m.workers.Go(func() {
		changed := func() { m.program.Send(changedMsg{}) }
		opts.Hub.Follow(ctx, -1, changed, func(api.Event) { changed() })
	})
	return m
}

// rawTerminal adapts the library's output to a terminal that the relay owns.
type rawTerminal struct{ out io.Writer }

// Write adds the carriage returns that raw mode does not, and drops the library's queries: an answer
// could arrive after the menu has closed, and reach the master as typing.
func (t rawTerminal) Write(p []byte) (int, error) {
	out := bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n"))
	for _, query := range []string{ansi.RequestModeSynchronizedOutput, ansi.RequestModeUnicodeCore} {
		out = bytes.ReplaceAll(out, []byte(query), nil)
	}
	_, err := t.out.Write(out)
	return len(p), err
}

// Done is closed if the menu closes by itself.
func (m *Menu) Done() <-chan struct{} {
	if m == nil {
		return nil
	}
	return m.done
}

// Key takes one key as the terminal sent it, and reports whether that closed the menu.
func (m *Menu) Key(data string) (closed bool) {
	_, event := new(uv.EventDecoder).Decode([]byte(data))
	press, ok := event.(uv.KeyPressEvent)
	if !ok {
		return false
	}
	msg := keyMsg{uv.Key(press), make(chan bool, 1)}
	m.program.Send(msg)
	select {
	case closed = <-msg.closed:
		return closed
	case <-m.done:
		return true
	}
}

// Paste takes pasted text, which is never a command.
func (m *Menu) Paste(text string) { m.program.Send(tea.PasteMsg{Content: text}) }

// Resize follows the terminal.
func (m *Menu) Resize(cols, rows int) {
	if m != nil {
		m.program.Send(tea.WindowSizeMsg{Width: cols, Height: rows})
	}
}

// Close leaves the alternate screen, and reports whether the operator chose to quit. Operations that
// are under way go on.
func (m *Menu) Close() (quit bool) {
	m.program.Quit()
	m.stop()
	m.workers.Wait()
	return m.model.quit
}
