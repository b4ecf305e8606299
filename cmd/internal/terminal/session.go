package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/filelock"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/statedir"
	"oyakata/workers"
	"oyakata/workers/agentcli"
)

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
	lock, err := filelock.Lock(state.MasterLock())
	if errors.Is(err, filelock.ErrLocked) {
		where, _ := os.ReadFile(state.MasterLock())
		return nil, api.Errorf(api.Conflict, "this project already has a master (%s): use that terminal, or quit it first. From here, `oyakata post --to master TEXT` reaches it", where)
	}
	if err != nil {
		return nil, err
	}
	where := fmt.Sprintf("pid %d, %s", os.Getpid(), time.Now().Format("2006-01-02 15:04"))
	if tty, err := os.Readlink("/proc/self/fd/0"); err == nil {
		where += ", " + tty
	}
	if pane := os.Getenv("TMUX_PANE"); pane != "" {
		where += ", tmux " + pane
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
		return 0, phrase.Errorf("cannot prepare %s: %w", s.Master.Words(), err)
	}
	r := &relay{
		Session: s, companion: launch.Companion, keys: keyReader{menu: s.MenuKey[len(s.MenuKey)-1]},
		toMaster: make(chan string, 4096), pastes: make(chan pasteRequest), reports: &reporter{hub: s.Hub, ready: make(chan struct{}, 1)},
	}
	if r.cooked, err = term.MakeRaw(int(s.In.Fd())); err != nil {
		return 0, phrase.Errorf("cannot use the terminal: %w", err)
	}
	defer func() { _ = term.Restore(int(s.In.Fd()), r.cooked) }()
	_, _ = s.Out.WriteString(strings.ReplaceAll(s.Greeting, "\n", "\r\n"))
	if r.process, err = startProcess(cmd, s.In, r.cooked); err != nil {
		return 0, api.Errorf(api.MissingTool, "cannot start %s (%s): %v", s.Master.Words(), s.Master.Program, err)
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

// connection is what a master is told about its hub.
type connection struct{ url, token, brief string }

// command prepares the master's process. Whatever happens, the launch must be given to cleanUp.
func (s *Session) command(hub connection) (cmd *exec.Cmd, launch agentcli.Launch, err error) {
	m := s.Master
	launch.Companion = noCompanion{}
	cmd = exec.Command(m.Program)
	cmd.Dir = s.Root
	cmd.Env = append(os.Environ(), "PATH="+s.State.Bin()+":"+cmp.Or(os.Getenv("PATH"), "/usr/bin:/bin"), "PWD="+s.Root)
	if m.IsShell() {
		cmd.Args = append(cmd.Args, s.Args...)
		return cmd, launch, nil
	}
	dir := s.launchFolder()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, launch, err
	}
	cmd.Env = append(cmd.Env, workers.BypassProxy(cmd.Env)...)
	cmd.Env = append(cmd.Env, api.EnvURL+"="+hub.url, api.EnvToken+"="+hub.token)
	if m.cli == nil {
		brief := filepath.Join(dir, "brief.md")
		cmd.Args = slices.Concat(cmd.Args, m.Command[1:], s.Args)
		cmd.Env = append(cmd.Env, "OYAKATA_BRIEF_FILE="+brief)
		return cmd, launch, os.WriteFile(brief, []byte(hub.brief), 0o600)
	}
	launch, err = m.cli.Master(agentcli.MasterOptions{
		Session: agentcli.Session{Dir: dir, WorkDir: s.Root, Env: cmd.Environ(), MCPURL: hub.url + "/mcp", Model: m.Model, BaseURL: m.BaseURL},
		Brief:   hub.brief, Args: s.Args, Self: filepath.Join(s.State.Bin(), "oyakata"),
	})
	cmd.Args, cmd.Env = append(cmd.Args, launch.Args...), append(cmd.Env, launch.Env...)
	return cmd, launch, err
}

func (s *Session) launchFolder() string { return filepath.Join(s.State.Master(), s.Master.Name) }

// confine puts the master in its sandbox, if it has one. Its hooks' socket is in its launch folder.
func (s *Session) confine(cmd *exec.Cmd) error {
	if s.Sandbox == nil {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	profile := *s.Sandbox
	profile.Show = append(slices.Clone(profile.Show), sandbox.Bind{From: s.State.Bin()})
	if !s.Master.IsShell() {
		profile.Show = append(profile.Show, sandbox.Bind{From: s.launchFolder(), Writable: true})
	}
	profile.Supervisor, profile.Dir, profile.Env = self, cmd.Dir, cmd.Env
	confined, err := profile.Command(context.Background(), cmd.Args...)
	if err != nil {
		return err
	}
	cmd.Args, cmd.Env = confined.Args, confined.Env
	return nil
}

// cleanUp removes and restores what a launch wrote.
func cleanUp(launch agentcli.Launch) error {
	for _, path := range launch.Remove {
		_ = os.Remove(path)
	}
	if launch.Finish == nil {
		return nil
	}
	return launch.Finish()
}

// noCompanion is the companion of a master about which nothing is known. Nothing is ever typed into it.
type noCompanion struct{}

func (noCompanion) Observe(string) string                       { return "" }
func (noCompanion) Activity() agentcli.Activity                 { return agentcli.Unknown }
func (noCompanion) Pending(string)                              {}
func (noCompanion) Wake(context.Context, agentcli.Wakeup) error { return agentcli.ErrNoChannel }
func (noCompanion) PromptIsEmpty([]string) bool                 { return false }
