package hub

import (
	"oyakata/internal/statedir"
	"oyakata/orchestrator"
	"oyakata/workers/node"
)

// What commands may do to a project's state whether or not a hub is running.

// VerifyBoard reads the whole board without changing it, and says what to do if it cannot be used.
func VerifyBoard(state statedir.Dir) error { return orchestrator.VerifyBoard(state) }

// StopRunsOnNodes leaves a request to stop in each of these run folders that a node has yet to report
// on, for a hub to pass on. It returns how many there are on each node.
func StopRunsOnNodes(runs []string, why string) (byNode map[string]int, err error) {
	return node.StopUnreported(runs, why)
}
