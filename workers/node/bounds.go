package node

import (
	"slices"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/workers"
)

// The hub does not trust a node, so it holds what one reports to what a local run could.
const (
	maxWorkers    = 100
	maxNameLength = 300 // of a session or a model
)

var workerName = text.Regexp(`^[\pL\pN][\pL\pN_.-]{0,63}$`)

// validWorkers returns the workers whose names AGENT.yaml could hold, since names reach briefs and tables.
func (o Offer) validWorkers() []workers.Worker {
	offered := o.Workers[:min(len(o.Workers), maxWorkers)]
	return slices.DeleteFunc(offered, func(w workers.Worker) bool { return !workerName().MatchString(w.Name) })
}

func boundProgress(p workers.Progress) workers.Progress {
	p.Step = text.Line(p.Step, workers.StepLength)
	p.Repeating = text.Line(p.Repeating, workers.StepLength)
	p.Session = text.Head(p.Session, maxNameLength)
	p.Model = text.Head(p.Model, maxNameLength)
	p.Usage.InputTokens = max(p.Usage.InputTokens, 0)
	p.Usage.OutputTokens = max(p.Usage.OutputTokens, 0)
	p.Usage.CachedTokens = max(p.Usage.CachedTokens, 0)
	p.Usage.CostUSD = max(p.Usage.CostUSD, 0)
	return p
}

// boundObstacle drops an obstacle that this version does not know, or that comes with a success. It drops a
// reset that is not a usage limit's, or is further from now than any vendor's.
func boundObstacle(o workers.Outcome, now time.Time) workers.Outcome {
	if o.Reason == "" || o.Obstacle != api.UsageLimit && !o.Obstacle.NeedsOperator() {
		o.Obstacle = ""
	}
	if o.Obstacle != api.UsageLimit || o.ResetAt.Sub(now).Abs() > workers.MaxResetDelay {
		o.ResetAt = time.Time{}
	}
	return o
}
