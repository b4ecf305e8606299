package node

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// An orphan is a run on a node that no attempt follows, as after the board was replaced. Its folder on
// the hub is all that is known of it.

// StopUnreported leaves a request to stop in each of these run folders that was sent to a node and has
// no ending yet. It needs no hub, and returns how many there are on each node.
func StopUnreported(runs []string, why string) (byNode map[string]int, err error) {
	byNode = map[string]int{}
	for _, dir := range runs {
		has := func(name string) bool { return exists(filepath.Join(dir, name)) }
		var rec record
		if load(filepath.Join(dir, recordFile), &rec) != nil || has(endingFile) || has(outcomeFile) || has(lostFile) {
			continue
		}
		byNode[rec.Node]++
		if !has(stopFile) {
			err = errors.Join(err, save(filepath.Join(dir, stopFile), why))
		}
	}
	return byNode, err
}

// stopOrphans passes on the requests to stop those of a node's runs that nobody follows. The next
// greeting repeats any that fails.
func (h *Hub) stopOrphans(s *session, m member, runs []string) {
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	for _, run := range runs {
		p, ok := h.find(m.node, run)
		h.mu.Lock()
		followed := h.watchers[p.dir] != nil
		h.mu.Unlock()
		if !ok || followed {
			continue
		}
		o := order{Run: run, Task: fmt.Sprintf("%d-%s", p.task, strings.Split(run, "-")[1]), Instance: p.Instance}
		if load(filepath.Join(p.dir, stopFile), &o.Stop) == nil {
			_ = s.publish(ctx, m.channel, orders, run, o)
		}
	}
}
