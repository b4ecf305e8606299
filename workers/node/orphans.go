package node

import (
	"context"
	"errors"
)

// An orphan is a run on a node that no attempt follows, as after the board was replaced. Its folder on
// the hub is all that is known of it.

// StopUnreported leaves a request to stop in each of these run folders that was sent to a node and has
// no ending yet. It needs no hub, and returns how many there are on each node.
func StopUnreported(runs []string, why string) (byNode map[string]int, err error) {
	byNode = map[string]int{}
	for _, dir := range runs {
		f := runFolder{dir: dir}
		if load(f.path(recordFile), &f.record) != nil || f.has(endingFile) || f.has(outcomeFile) || f.has(lostFile) {
			continue
		}
		byNode[f.Node]++
		if !f.has(stopFile) {
			err = errors.Join(err, save(f.path(stopFile), why))
		}
	}
	return byNode, err
}

// stopOrphans passes on the requests to stop those of a node's runs that nobody follows. The next
// greeting repeats any that fails.
func (h *Hub) stopOrphans(s *session, m member, runs []string) {
	ctx, cancel := context.WithTimeout(s.ctx, requestTimeout)
	defer cancel()
	for _, run := range runs {
		f, ok := h.findRun(m.node, run)
		if !ok {
			continue
		}
		h.mu.Lock()
		followed := h.watchers[f.dir] != nil
		h.mu.Unlock()
		o := order{Run: run, Task: f.name.taskFolder(), Instance: f.Instance}
		if !followed && load(f.path(stopFile), &o.Stop) == nil {
			_ = s.publish(ctx, m.channel, orders, run, o)
		}
	}
}
