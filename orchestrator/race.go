package orchestrator

import (
	"errors"
	"slices"
	"strings"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/clock"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace"
)

// addRace queues a task for each of the workers, in copies that wait for accept.
func (tx *transaction) addRace(caller api.Caller, d api.Delegation, workerNames []string) (ids []int64, err error) {
	switch workspace := strings.ToLower(d.Workspace); {
	case len(workerNames) > api.MaxCandidates:
		return nil, api.Errorf(api.Invalid, "a race has at most %d workers", api.MaxCandidates)
	case workspace == api.Shared:
		return nil, api.Errorf(api.Invalid, "the tasks of a race need private copies: leave the workspace out")
	case workspace == "" || workspace == api.Auto:
		d.Workspace = api.Worktree
	}
	var first *bulletin.Task
	for _, d.Worker = range workerNames {
		t, err := tx.addTask(caller, d)
		if err != nil {
			return nil, err
		}
		if first == nil {
			first, d.Key = t, ""
		}
		if t.WithheldFor != "" {
			return nil, needsCopy("a race", t)
		}
		if isScript(t.Kind) != isScript(first.Kind) {
			return nil, api.Errorf(api.Invalid, "%s and %s cannot race, since one would run the prompt as a script", first.Worker, t.Worker)
		}
		t.Race = first.ID
		if err := tx.Save(t); err != nil {
			return nil, err
		}
		ids = append(ids, t.ID)
	}
	return ids, nil
}

// hasWon reports whether t is the candidate whose changes have been accepted. One that changed nothing is in nobody's way.
func hasWon(t bulletin.Task) bool { return t.Merged() || t.Changes == workspace.OnBranch }

// winnerOver returns the rival of t's that has been accepted, or nil.
func winnerOver(board bulletin.View, t *bulletin.Task) (*bulletin.Task, error) {
	rivals, err := rivalsOf(board, t)
	if i := slices.IndexFunc(rivals, hasWon); i >= 0 {
		return &rivals[i], err
	}
	return nil, err
}

func rivalsOf(board bulletin.View, t *bulletin.Task) ([]bulletin.Task, error) {
	if t.Race == 0 {
		return nil, nil
	}
	all, err := board.Candidates(t.Race)
	return slices.DeleteFunc(all, func(other bulletin.Task) bool { return other.ID == t.ID }), err
}

// candidateEnded stops t's rivals if it has passed a race for the first, and reports the race if it is over.
func (tx *transaction) candidateEnded(t *bulletin.Task, notifyMaster bool) error {
	t.Unreported = notifyMaster
	delegation, err := tx.Delegation(t.ID)
	if err := errors.Join(err, tx.Save(t)); err != nil {
		return err
	}
	if delegation.First && hasPassed(t) {
		rivals, err := rivalsOf(tx.View, t)
		for _, rival := range rivals {
			switch {
			case err != nil, rival.Attachment != nil:
			case rival.State != api.Done:
				err = tx.cancel(api.Caller{}, rival.ID)
			case !hasPassed(&rival):
				err = tx.releaseFollowers(&rival)
			}
		}
		if err != nil {
			return err
		}
	}
	return tx.reportRace(t.Race)
}

// hasPassed reports whether a candidate may win a race for the first. One that has done nothing may not,
// unless it could only read.
func hasPassed(t *bulletin.Task) bool {
	return t.State == api.Done && (t.Unmerged() || t.CheckResult == api.CheckPassed || t.Access == "read")
}

// reportRace tells the master of all of a race's endings at once, when no candidate can go on. Failures go
// to the operator only if no candidate is done.
func (tx *transaction) reportRace(race int64) error {
	candidates, err := tx.Candidates(race)
	if err != nil {
		return err
	}
	capacity, err := tx.capacityAt(tx.View, tx.Now)
	goesOn := func(t bulletin.Task) bool {
		return !t.State.Ended() && (t.State != api.Queued || !capacity.isSettled(&t) && capacity.holdOver(&t) == nil)
	}
	if err != nil || slices.ContainsFunc(candidates, goesOn) {
		return err
	}
	for _, t := range candidates {
		if !t.Unreported || !t.State.Ended() {
			continue
		}
		t.Unreported = false
		if t.State == api.NeedsReview && !anyInState(candidates, api.Done) && tx.Recovery[string(t.Reason)] == actionEscalate {
			t.Escalated = true
			err = errors.Join(err, tx.Emit(api.EventEscalated, &t))
		}
		err = errors.Join(err, tx.Save(&t), tx.notifyMaster(&t))
	}
	return err
}

// rejectRivals turns down the other candidates of a race that t has won.
func (tx *transaction) rejectRivals(caller api.Caller, t *bulletin.Task) error {
	rivals, err := rivalsOf(tx.View, t)
	if err != nil {
		return err
	}
	for _, listed := range rivals {
		rival, err := tx.Task(listed.ID)
		switch {
		case err != nil:
		case !rival.State.Ended():
			err = tx.cancel(caller, rival.ID)
		case rival.Unmerged() || rival.State == api.NeedsReview:
			_, err = tx.turnDown(caller, rival, phrase.RivalAccepted.With(t.ID), false)
		default:
			err = tx.releaseFollowers(rival)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// releaseFollowers takes t out of the dependencies of the queued tasks that wait for its race to be decided.
func (tx *transaction) releaseFollowers(t *bulletin.Task) error {
	rivals, err := rivalsOf(tx.View, t)
	if err != nil || len(rivals) == 0 {
		return err
	}
	dependants, err := tx.Dependants(t.ID)
	for _, d := range dependants {
		follows := slices.ContainsFunc(rivals, func(rival bulletin.Task) bool { return slices.Contains(d.DependsOn, rival.ID) })
		if err == nil && d.State == api.Queued && follows {
			err = tx.RemoveDependency(d.ID, t.ID)
		}
	}
	return err
}

// raceView compares the candidates of a race. Of one that is withheld, it gives only the state.
func (s *Settings) raceView(board bulletin.View, race int64) (*api.Race, error) {
	candidates, err := board.Candidates(race)
	view := &api.Race{ID: race}
	for _, t := range candidates {
		usage := t.Usage
		if t.Review != nil {
			usage = usage.Plus(t.Review.Usage)
		}
		c := api.Candidate{
			Task: t.ID, Worker: t.Worker, State: t.State, Changes: changesState(&t), Check: t.CheckResult, Review: t.Verdict(),
			Tokens: usage.Tokens(), CostUSD: usage.CostUSD, CostKnown: usage.IsPriced(),
		}
		if t.State == api.Cancelled && c.Review == api.VerdictFailed { // it was stopped with its author
			c.Review = ""
		}
		if t.StartedAt != nil {
			c.Seconds = summaryOf(&t, phrase.English).Elapsed(clock.Now()).Round(time.Millisecond).Seconds()
		}
		if s.withheldFor(&t) == "" {
			c.Files, c.Added, c.Deleted = len(t.Summary.Files)+t.Summary.MoreFiles, t.Summary.Added, t.Summary.Deleted
		}
		view.Candidates = append(view.Candidates, c)
	}
	return view, err
}
