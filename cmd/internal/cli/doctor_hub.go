package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"oyakata/cmd/internal/config"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/orchestrator"
)

// hubReport is what a running hub says of itself.
type hubReport struct {
	api.Status
	workers []api.WorkerInfo
	err     error
}

func (a *app) queryHub(ctx context.Context) (v hubReport) {
	v.Status, v.err = a.probe(ctx)
	if v.err != nil || !v.Running {
		return v
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	if c, err := a.connect(noStart); err == nil {
		v.workers, _ = c.Workers(ctx) // not every role may list them
	}
	return v
}

// misdirected reports whether OYAKATA_URL leads to no hub, or OYAKATA_TOKEN opens none.
func (v hubReport) misdirected() bool {
	return agentVariables() != "" && (!v.Running || api.CodeOf(v.err) == api.Unauthorized)
}

// board checks the whole board for damage, which a hub never does. It skips that for an agent, which may not read it.
func (c *checkup) board(p project, v hubReport) {
	if agentVariables() != "" {
		return
	}
	path := p.state.Board()
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		if v.Running {
			c.fail("board", exitFailure, phrase.Sprintf("%s was removed or emptied while the hub was running, so what it records will be lost: run `oyakata stop`, then put the file back or start afresh", path))
		}
		return
	}
	if err := orchestrator.VerifyBoard(p.state); err != nil {
		c.fail("board", exitFailure, err)
		return
	}
	c.add("board", "ok", "%s is whole", path)
}

// hub checks that a running hub is up to date, and finds the workers that are found here.
func (c *checkup) hub(here []api.WorkerInfo, v hubReport) {
	switch {
	case v.misdirected(): // the check of the environment reports this
		return
	case v.err != nil:
		c.fail("hub", exitFailure, v.err)
	case !v.Running:
		c.add("hub", "ok", "not running; it starts when it is needed")
	case v.Version != api.Version():
		c.add("hub", "warn", "it is version %s, and this program is %s: run `oyakata stop`; workers carry on", v.Version, api.Version())
	default:
		c.add("hub", "ok", "pid %d at %s", v.PID, v.URL)
	}
	for _, w := range here {
		if w.Problem == "" && slices.ContainsFunc(v.workers, func(there api.WorkerInfo) bool { return there.Name == w.Name && there.Problem != "" }) {
			c.add("hub", "warn", "worker %s is on this shell's PATH, but not on the hub's: run `oyakata reload`", w.Name)
		}
	}
}

func (c *checkup) nodes(cfg *config.Config, s api.Status) {
	switch {
	case cfg == nil || cfg.Cluster == nil:
		return
	case s.ClusterProblem != "":
		c.fail("nodes", exitFailure, s.ClusterProblem)
	case !s.Running:
		c.add("nodes", "note", "none can join while no hub is running: `oyakata serve` keeps one up")
		return
	case len(s.Nodes) == 0:
		c.add("nodes", "note", "none has been invited: run `oyakata node invite NAME > FILE`")
	}
	for _, n := range s.Nodes {
		status := phrase.Fixed("warn")
		if n.State == "online" || n.State == "events" {
			status = "ok"
		}
		c.add("node "+n.Name, status, "%s", describeNode(n))
	}
}
