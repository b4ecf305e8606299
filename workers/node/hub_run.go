package node

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers"
)

// What the hub keeps in a remote run's folder, beside a copy of its log.
const (
	recordFile  = "remote.json"  // written before the assignment is first sent
	stopFile    = "stop"         // why the run must stop
	endingFile  = "ending.json"  // as the node sent it
	lostFile    = "lost.json"    // the outcome of a run that was given up
	outcomeFile = "outcome.json" // written once the ending's changes have been applied
)

// resendAfter is how long a node may ignore an order before it is repeated, in case NATS has lost it.
const resendAfter = 10 * time.Second

// record says where a run went.
type record struct {
	Run, Node string
	Instance  string // empty until the assignment is about to be sent
	WorkDir   string
	Objects   []string // the bundles that were stored for it
	Sent      bool
}

// runFolder is a remote run's folder on the hub.
type runFolder struct {
	record
	name runName
	dir  string
}

func (f *runFolder) path(file string) string { return filepath.Join(f.dir, file) }

func (f *runFolder) has(file string) bool { return exists(f.path(file)) }

// watcher passes news of a run to the call of Run that follows it. Hub.mu guards it.
type watcher struct {
	changed  chan struct{}
	paused   bool
	progress workers.Progress
}

func (w *watcher) wake() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// addWatcher returns the watcher of a run's folder, making it if there is none.
func (h *Hub) addWatcher(dir string) *watcher {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.watchers[dir] == nil {
		h.watchers[dir] = &watcher{changed: make(chan struct{}, 1)}
	}
	return h.watchers[dir]
}

func (h *Hub) removeWatcher(dir string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.watchers, dir)
}

// updateWatcher changes and wakes the watcher of a run's folder, if there is one.
func (h *Hub) updateWatcher(dir string, update func(*watcher)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if w := h.watchers[dir]; w != nil {
		update(w)
		w.wake()
	}
}

func (h *Hub) wakeWatcher(dir string) { h.updateWatcher(dir, func(*watcher) {}) }

// Stop makes sure that the run in dir is ending or never starts, as soon as its node can be told.
func (h *Hub) Stop(dir, why string) error {
	defer h.wakeWatcher(dir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return save(filepath.Join(dir, stopFile), why)
}

// Pause stops or restarts the clock of the run in dir.
func (h *Hub) Pause(dir string, paused bool) {
	if f := (runFolder{dir: dir}); paused && f.has(recordFile) && !f.has(outcomeFile) {
		h.addWatcher(dir) // after a restart, this can come before Run
	}
	h.updateWatcher(dir, func(w *watcher) { w.paused = paused })
}

// remoteRun is one run on a node, as the hub follows it.
type remoteRun struct {
	runFolder
	hub    *Hub
	run    workers.Run
	launch func() (workers.Launch, error)

	lastOrder order     // without its assignment
	sentAt    time.Time // when lastOrder was sent
	failedAt  time.Time // when an order last could not be sent
}

// Run is workers.Runner.Run for a run on a node. If the node is silent past its lease, the run is lost.
func (h *Hub) Run(ctx context.Context, run workers.Run, launch func() (workers.Launch, error), report func(workers.Progress)) (workers.Outcome, error) {
	select {
	case <-h.configured:
	case <-ctx.Done():
		return workers.Outcome{}, ctx.Err()
	}
	if err := os.MkdirAll(run.Dir, 0o700); err != nil {
		return workers.Outcome{}, err
	}
	r := &remoteRun{hub: h, run: run, launch: launch, sentAt: time.Now()}
	r.runFolder = runFolder{record{Run: nameOf(run).String(), Node: run.Node}, nameOf(run), run.Dir}
	_ = load(r.path(recordFile), &r.record) // a new run has none
	w := h.addWatcher(run.Dir)
	defer h.removeWatcher(run.Dir)
	var reported workers.Progress
	for {
		h.mu.Lock()
		progress, paused := w.progress, w.paused
		h.mu.Unlock()
		if progress != reported {
			reported = progress
			report(progress)
		}
		out, over, err := r.step(ctx, paused)
		if err = cmp.Or(ctx.Err(), err); over || err != nil {
			return out, err
		}
		select {
		case <-w.changed:
		case <-time.After(heartbeat):
		case <-ctx.Done():
		}
	}
}

// step does what the run's folder and its node's state call for, and reports whether the run is over.
func (r *remoteRun) step(ctx context.Context, paused bool) (out workers.Outcome, over bool, err error) {
	if load(r.path(outcomeFile), &out) == nil || load(r.path(lostFile), &out) == nil {
		return out, true, nil
	}
	if r.has(endingFile) {
		return r.finish(ctx)
	}
	if r.Instance != "" && !r.has(recordFile) { // it was removed, and the node's ending needs it
		if err := errors.Join(os.MkdirAll(r.dir, 0o700), save(r.path(recordFile), r.record)); err != nil {
			return out, false, err
		}
	}
	o := order{Run: r.Run, Task: r.name.taskFolder(), Paused: paused}
	if load(r.path(stopFile), &o.Stop) == nil && r.Instance == "" {
		return workers.Outcome{Stopped: true, Reason: api.ReasonError, Failure: phrase.RunStopped.With()}, true, nil
	}
	m, lostBecause := r.checkNode()
	if !lostBecause.IsZero() {
		return r.giveUp(ctx, m, lostBecause)
	}
	s := r.hub.currentSession()
	if s == nil || time.Since(r.failedAt) < heartbeat {
		return out, false, nil
	}
	if err := r.send(ctx, s, m, o); err != nil {
		if ctx.Err() == nil && !isTransient(err) && r.Instance == "" {
			return workers.Outcome{Reason: api.ReasonError, Failure: phrase.NodeNotSent.With(m.node, phrase.Of(err))}, true, nil
		}
		r.failedAt = time.Now()
	}
	return out, false, nil
}

// checkNode returns the run's node and, if the run must be given up for lost, the cause.
func (r *remoteRun) checkNode() (m member, lostBecause phrase.Phrase) {
	h := r.hub
	h.mu.Lock()
	config := h.config
	// A hub whose process was suspended has not listened, and watchNodes has yet to allow for that.
	listening := h.session == nil || time.Since(h.watchedAt) < offlineAfter/2
	h.mu.Unlock()
	lease := max(config.Lease, 2*heartbeat)
	m, known := h.member(r.run.Node)
	switch {
	case !known:
		lostBecause = phrase.NodeRemoved.With()
	case r.Instance != "" && r.Instance != m.Instance:
		lostBecause = phrase.NodeLostState.With()
	case !config.takesNodes():
		lostBecause = phrase.NodeNoCluster.With()
	case listening && time.Since(m.heardAt) > lease:
		lostBecause = phrase.NodeSilent.With(text.Span(lease))
	}
	return m, lostBecause
}

// send gives the node an order, unless it has had the same one. It adds the assignment the first
// time, and again if the node has not taken the run up.
func (r *remoteRun) send(ctx context.Context, s *session, m member, o order) (err error) {
	ignored := m.online && time.Since(r.sentAt) > resendAfter && (o.Stop != "" || !slices.Contains(m.runs, o.Run))
	if o.Stop == "" && (!r.Sent || ignored) {
		// A node that joined the hub's previous version takes orders until its next greeting is refused.
		if m.Protocol != protocol {
			return nil
		}
		o.Assignment, err = r.assign(ctx, s, m)
		if err != nil {
			return err
		}
	}
	o.Instance = cmp.Or(r.Instance, m.Instance)
	if o == r.lastOrder && !ignored {
		return nil
	}
	if err := s.publish(ctx, m.channel, orders, o.Run, o); err != nil {
		return transient{err}
	}
	o.Assignment = nil
	r.lastOrder, r.sentAt = o, time.Now()
	if !r.Sent {
		r.Sent = true
		_ = save(r.path(recordFile), r.record) // if this fails, the order is only sent twice
	}
	return nil
}

// assign uploads the run's folders, records where the run goes, and returns what the node needs to start it.
func (r *remoteRun) assign(ctx context.Context, s *session, m member) (*assignment, error) {
	launch, err := r.launch()
	if err != nil {
		return nil, err
	}
	a := &assignment{Job: launch.Job, Phase: r.run.Phase}
	if a.Phase.Name != workers.PhaseCheck { // a check runs on what the worker left
		a.Folders, err = r.uploadFolders(ctx, s, m, launch.WorkDir)
		if err != nil {
			return nil, err
		}
	}
	assigned := r.record
	assigned.Instance, assigned.WorkDir = m.Instance, launch.WorkDir
	if err := save(r.path(recordFile), assigned); err != nil {
		return nil, failed(phrase.NodeHubDisk, err)
	}
	r.record = assigned
	return a, nil
}

// finish brings an ended run's changes into the task's folders, and records its outcome.
func (r *remoteRun) finish(ctx context.Context) (out workers.Outcome, over bool, err error) {
	var e ending
	if err := load(r.path(endingFile), &e); err != nil {
		return out, false, err
	}
	problems := r.hub.applyChanges(ctx, &r.runFolder, &e, false)
	out = e.Outcome
	out.Finished = time.Time{} // the node's clock is not the hub's
	if ctx.Err() != nil {
		return out, false, ctx.Err()
	}
	if !problems.IsZero() {
		fail(&out, problems)
	}
	if err := save(r.path(outcomeFile), out); err != nil {
		return out, false, err
	}
	r.hub.removeBundles(ctx, &r.runFolder, e)
	return out, true, nil
}

// giveUp records the run as lost, unless its ending has just come. A run that the node has started is
// left to go on. One that it has not is withdrawn, with its files, which the node may no longer be
// allowed to have by the time that it is back.
func (r *remoteRun) giveUp(ctx context.Context, m member, cause phrase.Phrase) (out workers.Outcome, over bool, err error) {
	out = workers.Outcome{Reason: api.ReasonLost, Failure: phrase.NodeLost.With(r.run.Node, cause)}
	lost, err := r.hub.saveUnless(&r.runFolder, endingFile, lostFile, out)
	if s := r.hub.currentSession(); lost && s != nil && m.node != "" {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		for _, object := range r.Objects {
			s.remove(ctx, m.channel, object)
		}
		if stream, err := s.js.Stream(ctx, m.stream(orders)); err == nil && !r.has(stopFile) {
			_ = stream.Purge(ctx, jetstream.WithPurgeSubject(m.subject(orders+"."+r.Run)))
		}
	}
	return out, lost && err == nil, err
}
