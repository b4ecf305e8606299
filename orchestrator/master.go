package orchestrator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"oyakata/hooks"
	"oyakata/internal/api"
	"oyakata/internal/filelock"
	"oyakata/internal/phrase"
	"oyakata/internal/runlog"
	"oyakata/internal/statedir"
	"oyakata/internal/text"
	"oyakata/orchestrator/internal/prompt"
	"oyakata/policy"
)

const (
	masterLogSize = 16 << 20
	maxTranscript = 256 << 10 // in one report
	// masterChanged goes over the bus but is no event of the board's: notices were read, or the
	// master's terminal has spoken.
	masterChanged = "master.changed"
)

// masterState is what the hub knows of the master's session. Its terminal tells a new hub again.
type masterState struct {
	state statedir.Dir
	bus   *hooks.Bus

	readings recentReadings

	mu       sync.Mutex
	attached bool
	about    api.MasterState // Running is not kept: the master's lock says that
	turns    turnCount
	stopping bool           // the operator has interrupted a turn that has not ended yet
	log      *runlog.Writer // opened on first use
}

// turnCount counts the operator's prompts and the ends of the master's turns. After either, the master may
// no longer be listening to an earlier call.
type turnCount struct{ submitted, turnsEnded int }

// isRunning reports whether a master holds the lock, whether or not its terminal has attached.
func (m *masterState) isRunning() bool {
	locked, _ := filelock.Locked(m.state.MasterLock())
	return locked
}

// is reports whether the caller is the master, as the operator is while the shell master runs.
func (m *masterState) is(caller api.Caller) bool {
	m.mu.Lock()
	shell := m.about.Shell
	m.mu.Unlock()
	return caller.Role == api.Master || caller.Role == api.Operator && shell && m.isRunning()
}

func (m *masterState) describe() api.MasterState {
	if !m.isRunning() {
		return api.MasterState{}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return api.MasterState{Running: true, Shell: m.about.Shell, Title: m.about.Title, Activity: m.about.Activity}
}

func (m *masterState) turnCount() turnCount {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.turns
}

func (m *masterState) changed() { m.bus.Publish(api.Event{Type: masterChanged}) }

// write adds to the master's log, which has its screen as stdout, and the hub's own lines as stderr.
func (m *masterState) write(own bool, lines string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.log == nil {
		_ = os.MkdirAll(m.state.MasterLog(), 0o700) // a log that cannot be written shows a cut
		m.log = runlog.NewWriter(m.state.MasterLog(), masterLogSize)
	}
	m.log.Write(own, []byte(lines))
}

func (m *masterState) logLine(kind, line string) {
	m.write(true, fmt.Sprintf("%-6s %s\n", kind, text.Line(line, 500)))
}

// noticeLabel begins a line of the master's log whose rest is a phrase, as JSON.
const noticeLabel = "notice "

func (m *masterState) logNotice(words phrase.Phrase) {
	stored, _ := json.Marshal(text.PhraseLine(words, 200)) // a phrase holds only strings
	m.write(true, noticeLabel+string(stored)+"\n")
}

// showMasterLine returns one of the hub's own lines in the master's log, in a language.
func showMasterLine(line, language string) string {
	var words phrase.Phrase
	if stored, isNotice := strings.CutPrefix(line, noticeLabel); isNotice && json.Unmarshal([]byte(stored), &words) == nil {
		return noticeLabel + words.In(language)
	}
	return line
}

func (m *masterState) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.log != nil {
		_ = m.log.Close()
	}
}

// MasterIsHere reports whether an agent is running as the master.
func (o *Orchestrator) MasterIsHere() bool {
	m := o.master
	m.mu.Lock()
	agent := m.attached && !m.about.Shell
	m.mu.Unlock()
	return agent && m.isRunning()
}

// ReportMaster records what the master's terminal reports: its transcript, its activity and its wake-ups.
func (o *Orchestrator) ReportMaster(caller api.Caller, r api.MasterReport) error {
	if err := o.authorize(caller, policy.Administer, "speak for the master's terminal"); err != nil {
		return err
	}
	m := o.master
	if r.Attach && r.Shell {
		if err := errors.Join(os.MkdirAll(m.state.Master(), 0o700), os.WriteFile(m.state.ShellMark(), nil, 0o600)); err != nil {
			return err
		}
	}
	if r.Transcript != "" {
		m.write(false, o.settings.Load().sanitize(text.Tail(r.Transcript, maxTranscript)))
	}
	if r.Wakeup != "" {
		m.logLine("wake", r.Wakeup)
	}
	m.mu.Lock()
	if r.Attach {
		m.attached, m.about = true, api.MasterState{Shell: r.Shell, Title: r.Title}
	}
	m.about.Activity = cmp.Or(r.Activity, m.about.Activity)
	if r.Submitted {
		m.turns.submitted++
	}
	if r.TurnEnded || r.Interrupted {
		m.turns.turnsEnded++
	}
	// A call can also return between the operator's key and the end of the turn.
	mayHaveDropped := r.Interrupted || m.stopping && r.TurnEnded
	m.stopping = (m.stopping || r.Interrupted) && !r.TurnEnded
	m.mu.Unlock()
	if r.Attach || r.Submitted {
		m.changed()
	}
	if mayHaveDropped {
		return o.restoreRecentNotices()
	}
	return nil
}

// Brief returns what a master must know: its role, the workers, the project, and the work that is open.
func (o *Orchestrator) Brief(caller api.Caller) (string, error) {
	// A refusal is not audited, because every worker's MCP client asks as it connects.
	if err := policy.Allow(caller, policy.Direct, "read the master's brief"); err != nil {
		return "", err
	}
	unread, err := o.notices()
	if err != nil {
		return "", err
	}
	s := o.settings.Load()
	team := prompt.Team{
		Language: s.Language, Concurrency: s.Concurrency, HasNodes: len(s.Cluster.Nodes) > 0,
		Checks: slices.Sorted(maps.Keys(s.Checks)), Check: s.Check, Fix: s.Fix, Workspace: s.agentWorkspace(""),
		Workers: slices.DeleteFunc(s.Describe(o.opts.Root, phrase.English), func(w api.WorkerInfo) bool { return !w.ForMaster || isTicket(w.Kind) }),
	}
	return s.promptProject(o.board.View).Master(team, unread)
}

// RecordCall puts a call in the master's log, if it is the master's.
func (o *Orchestrator) RecordCall(caller api.Caller, call string, failure error) {
	if caller.Role != api.Master {
		return
	}
	sanitize := o.settings.Load().sanitize
	o.master.logLine("call", sanitize(text.Head(call, 8<<10)))
	if failure != nil {
		o.master.logLine("ERROR", sanitize(failure.Error()))
	}
}

// Unread returns how many notices the caller has not read. Only the master has any.
func (o *Orchestrator) Unread(caller api.Caller) (n int, counted bool) {
	if !o.master.is(caller) {
		return 0, false
	}
	n, err := o.board.UnreadCount()
	return n, err == nil
}

// Notices returns what is unread, as soon as that differs from the version given, or else after the
// timeout. Nothing is marked as read.
func (o *Orchestrator) Notices(ctx context.Context, caller api.Caller, after string, timeout time.Duration) (n api.Notices, err error) {
	if err := o.authorize(caller, policy.Administer, "follow the master's notices"); err != nil {
		return n, err
	}
	match := func(e api.Event) bool { return e.Type != api.EventStep && e.Type != api.EventFiles }
	_, err = o.waitFor(ctx, min(timeout, maxWait), match, func() (_ bool, err error) {
		n, err = o.notices()
		return n.Version != after, err
	})
	return n, err
}

func (o *Orchestrator) notices() (n api.Notices, err error) {
	if n.Tasks, err = o.board.Unread(api.MaxList); err != nil {
		return n, err
	}
	if n.Messages, err = o.board.UnreadMessages(api.MaxList); err != nil {
		return n, err
	}
	if n.Escalated, err = o.board.Escalated(api.MaxList); err != nil {
		return n, err
	}
	o.master.mu.Lock()
	defer o.master.mu.Unlock()
	n.Attached = o.master.attached
	hash := fnv.New64a()
	err = json.NewEncoder(hash).Encode(n)
	n.Version = fmt.Sprintf("v%x", hash.Sum64())
	return n, err
}
