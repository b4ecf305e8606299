package terminal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/statedir"
	"oyakata/workers/agentcli"
)

// wakeTimeout bounds one try at waking the master.
const wakeTimeout = 20 * time.Second

// Session is one run of a master in the operator's terminal.
type Session struct {
	Master   Master
	Args     []string
	Locality api.Locality
	MenuKey  string // such as ctrl+c
	Language string
	Greeting string // printed once the menu key works
	Root     string
	State    statedir.Dir
	Hub      *client.Client
	// Sandbox confines the master, unless it is nil. What the master needs from State is added to it.
	Sandbox *sandbox.Profile
	// StopAll is the emergency stop.
	StopAll func(context.Context) error
	In, Out *os.File
}

// LockMaster makes this process the project's one master, until the file is closed. If there is one
// already, the error says where.
func LockMaster(state statedir.Dir) (*os.File, error) {
	if err := state.Create(); err != nil {
		return nil, err
	}
	lock, err := statedir.Lock(state.MasterLock())
	if errors.Is(err, statedir.ErrLocked) {
		where, _ := os.ReadFile(state.MasterLock())
		return nil, api.Errorf(api.Conflict, "this project already has a master (%s): use that terminal, or quit it first. From here, `oyakata post --to master TEXT` reaches it", where)
	}
	if err != nil {
		return nil, err
	}
	where := fmt.Sprintf("pid %d, since %s", os.Getpid(), time.Now().Format("Jan 2 15:04"))
	if tty, err := os.Readlink("/proc/self/fd/0"); err == nil {
		where += ", on " + tty
	}
	if pane := os.Getenv("TMUX_PANE"); pane != "" {
		where += ", tmux pane " + pane
	}
	_ = lock.Truncate(0) // the lock holds even if the words cannot be written
	_, _ = lock.WriteString(where)
	return lock, nil
}

// Run relays the terminal until the master ends, and returns its exit code. Meanwhile it keeps the
// hub alive and wakes the master. The terminal is left as it was found.
func (s *Session) Run(ctx context.Context) (code int, err error) {
	hub, err := s.connect(ctx)
	if err != nil {
		return 0, err
	}
	cmd, launch, err := s.command(hub)
	defer func() { err = errors.Join(err, cleanUp(launch)) }()
	if err == nil {
		err = s.confine(cmd)
	}
	if err != nil {
		return 0, fmt.Errorf("cannot prepare %s: %w", s.Master.Title, err)
	}
	r := &relay{
		Session: s, companion: launch.Companion, keys: keyReader{menu: s.MenuKey[len(s.MenuKey)-1]},
		toMaster: make(chan string, 4096), pastes: make(chan pasteRequest), reports: &reporter{hub: s.Hub, ready: make(chan struct{}, 1)},
	}
	if r.cooked, err = term.MakeRaw(int(s.In.Fd())); err != nil {
		return 0, fmt.Errorf("cannot use the terminal: %w", err)
	}
	defer func() { _ = term.Restore(int(s.In.Fd()), r.cooked) }()
	_, _ = s.Out.WriteString(strings.ReplaceAll(s.Greeting, "\n", "\r\n"))
	if r.process, err = startProcess(cmd, s.In, r.cooked); err != nil {
		return 0, api.Errorf(api.MissingTool, "cannot start %s (%s): %v", s.Master.Title, s.Master.Program, err)
	}
	defer r.process.pty.Close()
	r.input = readInput(s.In)
	r.run(context.WithoutCancel(ctx))

	if r.endCode != nil {
		return *r.endCode, nil
	}
	return r.process.exitCode(), r.askAboutWork(ctx)
}

func (s *Session) connect(ctx context.Context) (hub connection, err error) {
	status, err := s.Hub.Status(ctx)
	if err != nil {
		return hub, err
	}
	hub.url = status.URL
	if hub.token, err = s.Hub.Token(ctx, api.TokenRequest{Role: api.Master, Locality: s.Locality}); err != nil {
		return hub, err
	}
	if hub.brief, err = s.Hub.Brief(ctx); err != nil {
		return hub, err
	}
	if open := countUnfinished(status); s.Master.cli == nil && open+status.Unread > 0 {
		fmt.Fprintln(s.Out, phrase.TerminalBacklog.In(s.Language, open, status.Unread))
	}
	return hub, s.attach(ctx)
}

func (s *Session) attach(ctx context.Context) error {
	return s.Hub.ReportMaster(ctx, api.MasterReport{Attach: true, Shell: s.Master.IsShell(), Title: s.Master.Title})
}

func (s *Session) size() (cols, rows int) {
	if cols, rows, err := term.GetSize(int(s.Out.Fd())); err == nil && cols > 0 && rows > 0 {
		return cols, rows
	}
	return 80, 24
}

// readInput reads the terminal for the rest of the process's life: that read cannot be interrupted
// without changing a descriptor that the shell shares.
func readInput(in *os.File) <-chan []byte {
	input := make(chan []byte)
	go func() {
		defer close(input)
		for buf := make([]byte, 4096); ; {
			n, err := in.Read(buf)
			if err != nil {
				return
			}
			input <- slices.Clone(buf[:n])
		}
	}()
	return input
}

// run relays the terminal until the master ends. Beside that it follows the master's notices, wakes
// the master, and reports its activity and transcript to the hub.
func (r *relay) run(ctx context.Context) {
	r.shadow = newShadow(r.size())
	defer r.shadow.close()
	activityChanged := make(chan struct{}, 1)
	watcher := &activityWatcher{activity: r.companion.Activity, changed: func(now agentcli.Activity) {
		r.reports.add(api.MasterReport{TurnEnded: now == agentcli.Idle, Activity: activities[now]})
		notify(activityChanged)
	}}
	defer watcher.stop()
	r.screen = newScreen(r.Out, r.shadow, filepath.Base(r.Root), func(osc string) {
		if reply := r.companion.Observe(osc); reply != "" {
			select {
			case r.toMaster <- reply:
			default: // the master is not reading its input
			}
		}
		watcher.check()
	})
	defer r.screen.close()

	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	w := &waker{activity: r.companion.Activity, wake: r.wake, pending: r.companion.Pending, alert: func(count int, ring bool) {
		r.screen.showCount(count)
		if ring {
			r.screen.ring(phrase.TerminalAttention.In(r.Language, count))
		}
	}}
	if r.Master.cli != nil {
		w.grace = startupGrace
	}
	updates := make(chan api.Notices)
	background.Go(func() { r.followNotices(ctx, updates) })
	background.Go(func() { w.run(ctx, updates, activityChanged) })
	background.Go(func() { r.reports.run(ctx, r.shadow) })
	r.loop()
}

// followNotices always has a request open, which keeps the hub alive, and restarts it if it dies.
func (s *Session) followNotices(ctx context.Context, updates chan<- api.Notices) {
	for version := ""; ctx.Err() == nil; {
		n, err := s.Hub.Notices(ctx, version)
		if err == nil && !n.Attached {
			// A hub that another command restarted has that command's environment.
			if _, err = s.Hub.Reload(ctx, nil); err == nil {
				err = s.attach(ctx)
			}
		}
		var pause <-chan time.Time
		send := updates
		version = n.Version
		if err != nil {
			send, pause = nil, time.After(2*time.Second)
		}
		select {
		case send <- n:
		case <-pause:
		case <-ctx.Done():
		}
	}
}

// wake uses the CLI's own channel, and asks the relay to type only where there is none.
func (r *relay) wake(ctx context.Context, text string) (woken bool) {
	ctx, cancel := context.WithTimeout(ctx, wakeTimeout)
	defer cancel()
	err := r.companion.Wake(ctx, agentcli.Wakeup{Text: text, PID: r.process.pid})
	woken = err == nil
	if errors.Is(err, agentcli.ErrNoChannel) {
		request := pasteRequest{text, make(chan bool, 1)}
		select {
		case r.pastes <- request:
			select {
			case woken = <-request.submitted:
			case <-ctx.Done():
			}
		case <-ctx.Done():
		}
	}
	if woken {
		r.reports.add(api.MasterReport{Wakeup: strings.TrimPrefix(text, wakePrefix+" "), TurnEnded: true})
	}
	return woken
}
