package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	recordFile  = "remote.json" // from before the assignment is first sent
	stopFile    = "stop"
	endingFile  = "ending.json"
	lostFile    = "lost.json"
	outcomeFile = "outcome.json" // once its changes are in
)

// again is how long an order goes unheeded before it is repeated, in case NATS has lost it.
const again = 10 * time.Second

// record says where a run went.
type record struct {
	Run, Node, Instance string
	WorkDir             string
	Objects             []string
	Sent                bool
}

// watcher is a Run that is under way.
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

// watch shows change the watcher of a run's folder, and wakes it. create makes one if there is none.
func (h *Hub) watch(dir string, create bool, change func(*watcher)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.watchers[dir] == nil && create {
		h.watchers[dir] = &watcher{changed: make(chan struct{}, 1)}
	}
	if w := h.watchers[dir]; w != nil {
		change(w)
		w.wake()
	}
}

// Stop makes sure that the run in dir is ending or never starts, as soon as its node can be told.
func (h *Hub) Stop(dir, why string) error {
	err := cmp.Or(os.MkdirAll(dir, 0o700), save(filepath.Join(dir, stopFile), why))
	h.watch(dir, false, func(*watcher) {})
	return err
}

// Pause stops or restarts the clock of the run in dir.
func (h *Hub) Pause(dir string, paused bool) {
	h.watch(dir, paused && exists(filepath.Join(dir, recordFile)) && !exists(filepath.Join(dir, outcomeFile)), func(w *watcher) { w.paused = paused })
}

// remote is one run, as the hub follows it.
type remote struct {
	*Hub
	run   workers.Run
	job   func() (workers.Launch, error)
	rec   record
	last  order
	at    time.Time // when that was sent
	tried time.Time
}

func (r *remote) path(name string) string { return filepath.Join(r.run.Dir, name) }

// Run is workers.Runner.Run for a run on a node. If that falls silent past its lease, the run is lost.
func (h *Hub) Run(ctx context.Context, run workers.Run, job func() (workers.Launch, error), report func(workers.Progress)) (out workers.Outcome, _ error) {
	select {
	case <-h.ready:
	case <-ctx.Done():
		return out, ctx.Err()
	}
	r := &remote{Hub: h, run: run, job: job, at: time.Now(), rec: record{Run: runName(run), Node: run.Node}}
	if err := os.MkdirAll(run.Dir, 0o700); err != nil {
		return out, err
	}
	_ = load(r.path(recordFile), &r.rec)
	h.watch(run.Dir, true, func(*watcher) {})
	defer func() { h.mu.Lock(); delete(h.watchers, run.Dir); h.mu.Unlock() }()
	for reported := (workers.Progress{}); ; {
		h.mu.Lock()
		now := *h.watchers[run.Dir]
		h.mu.Unlock()
		if now.progress != reported {
			reported = now.progress
			report(reported)
		}
		out, over, err := r.step(ctx, now.paused)
		if err = cmp.Or(ctx.Err(), err); over || err != nil {
			return out, err
		}
		select {
		case <-now.changed:
		case <-time.After(beat):
		case <-ctx.Done():
		}
	}
}

func runName(run workers.Run) string {
	name := fmt.Sprintf("%d-%.8s-%d", run.Task, run.Trace, run.Attempt)
	if run.Phase.Name != workers.PhaseWork {
		name += "-" + run.Phase.Name
	}
	return name
}

// step does what the run's folder and its node's state call for, and reports whether the run is over.
func (r *remote) step(ctx context.Context, paused bool) (out workers.Outcome, over bool, err error) {
	if load(r.path(outcomeFile), &out) == nil || load(r.path(lostFile), &out) == nil {
		return out, true, nil
	}
	if exists(r.path(endingFile)) {
		return r.finish(ctx)
	}
	if r.rec.Instance != "" && !exists(r.path(recordFile)) { // it was removed, and the node's ending needs it
		if err := errors.Join(os.MkdirAll(r.run.Dir, 0o700), save(r.path(recordFile), r.rec)); err != nil {
			return out, false, err
		}
	}
	o := order{Run: r.rec.Run, Task: fmt.Sprintf("%d-%.8s", r.run.Task, r.run.Trace), Paused: paused}
	if load(r.path(stopFile), &o.Stop) == nil && r.rec.Instance == "" {
		return workers.Outcome{Stopped: true, Reason: api.ReasonError, Failure: phrase.Text("it was stopped")}, true, nil
	}
	r.mu.Lock()
	s, config, lease := r.session, r.config, max(r.config.Lease, beat*2)
	// A hub that has just been continued has yet to allow for the time that it was stopped.
	awake := s == nil || time.Since(r.looked) < absence/2
	r.mu.Unlock()
	m, known := r.member(r.run.Node)
	switch {
	case !known:
		return r.lose(ctx, m, "was removed")
	case r.rec.Instance != "" && r.rec.Instance != m.Instance:
		return r.lose(ctx, m, "has come back without its state folder")
	case config.Listen+config.URL == "":
		return r.lose(ctx, m, "cannot reach the hub, whose AGENT.yaml no longer has `cluster`")
	case awake && time.Since(m.heard) > lease:
		return r.lose(ctx, m, "has been silent for over "+text.Span(lease)+" (cluster.lease)")
	case s == nil || time.Since(r.tried) < beat:
		return out, false, nil
	}
	unheeded := m.online && time.Since(r.at) > again && (o.Stop != "" || !slices.Contains(m.runs, o.Run))
	if o.Stop == "" && (!r.rec.Sent || unheeded) {
		o.Assignment, err = r.assign(ctx, s, m)
	}
	if o.Instance = cmp.Or(r.rec.Instance, m.Instance); err == nil && (o.Assignment != nil || o != r.last || unheeded) {
		if err = s.publish(ctx, m.channel, orders, o.Run, o); err != nil {
			err = transient{err}
		} else if o.Assignment, r.at = nil, time.Now(); !r.rec.Sent {
			r.rec.Sent = true
			_ = save(r.path(recordFile), r.rec) // otherwise it is only sent twice
		}
	}
	switch {
	case err == nil:
		r.last = o
	case ctx.Err() == nil && !isTransient(err) && r.rec.Instance == "":
		return workers.Outcome{Reason: api.ReasonError, Failure: phrase.Text("it could not be sent to node " + m.node + ": " + err.Error())}, true, nil
	default:
		r.tried = time.Now()
	}
	return out, false, nil
}

// lose gives a run up, unless its ending has just come. It may be running still: it is not stopped,
// but it is not started either.
func (r *remote) lose(ctx context.Context, m member, why string) (out workers.Outcome, over bool, err error) {
	out = workers.Outcome{Reason: api.ReasonLost, Failure: phrase.Text(fmt.Sprintf("lost: node %s %s. It may still be running there, and was not run again; if its ending comes, it is kept", r.run.Node, why))}
	r.ending.Lock()
	if !exists(r.path(endingFile)) {
		over, err = true, save(r.path(lostFile), out)
	}
	r.ending.Unlock()
	if s := r.current(); over && s != nil && m.node != "" {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		for _, object := range r.rec.Objects { // by the time that it is back, it may not be allowed them
			s.remove(ctx, m.channel, object)
		}
		if stream, err := s.js.Stream(ctx, m.stream(orders)); err == nil && !exists(r.path(stopFile)) {
			_ = stream.Purge(ctx, jetstream.WithPurgeSubject(m.subject(orders+"."+r.rec.Run)))
		}
	}
	return out, over && err == nil, err
}

// assign packs the run's folders, and returns what the node needs to start it.
func (r *remote) assign(ctx context.Context, s *session, m member) (*assignment, error) {
	j, err := r.job()
	if err != nil {
		return nil, err
	}
	a := &assignment{Job: j.Job, Phase: r.run.Phase}
	if a.Phase.Name == workers.PhaseWork {
		if a.Folders, err = r.pack(ctx, s, m.channel, m.Instance, j.WorkDir); err != nil {
			return nil, err
		}
	}
	rec := r.rec
	rec.Instance, rec.WorkDir = m.Instance, j.WorkDir
	if err := save(r.path(recordFile), rec); err != nil {
		return nil, errors.Join(errors.New("the hub's disk could not be written"), err)
	}
	r.rec = rec
	return a, nil
}
