package workers

import (
	"time"

	"oyakata/internal/phrase"
)

const (
	// retryTimeout is how long a CLI's requests may keep failing before it is stopped, so that the task is resumed
	// later rather than timed out. Codex, for one, waits for the network without end.
	retryTimeout = 10 * time.Minute
	// maxRetryWait is longer than any CLI waits before a retry. Failures that are further apart are not in a row,
	// though the CLI may not have shown the answers between them.
	maxRetryWait = 6 * time.Minute
	// addressGrace is how long they fail before the address is suspected. It lets a server finish starting.
	addressGrace = 3 * time.Second
	// MaxResetDelay is the furthest that a usage limit's reset is believed to be.
	MaxResetDelay = 62 * 24 * time.Hour
)

// failureWatch follows a run's failures, and decides when it should be stopped. It goes by the times in the
// log, and not by the clock, so a restarted hub comes to the same decisions.
type failureWatch struct {
	run Run
	// These are the times of the first and the last of the requests that have failed in a row.
	firstFailure, lastFailure time.Time
	// hopeless says that the last of those is a reason to stop the run.
	hopeless bool
	// stopCause is why the run should be stopped, or was. It is kept apart from the parser's report, which goes on
	// to take in whatever the CLI prints while it is being stopped.
	stopCause *Failure
	// resetAt is when the latest usage limit passes, or zero.
	resetAt time.Time
}

// observe takes the parser's reports from before and after a line, which was logged at this time.
func (w *failureWatch) observe(before, after Report, at time.Time) {
	if after.Failure.statesReset() && !before.Failure.statesReset() {
		w.resetAt = after.Failure.Reset(at.In(readLaunchNotes(w.run.Dir).location()))
		if w.resetAt.Sub(at).Abs() > MaxResetDelay {
			w.resetAt = time.Time{}
		}
	}
	if after.GiveUp && !before.GiveUp {
		w.stopCause = after.Failure
	}
	if after.Retrying != nil && after.Retrying != before.Retrying {
		w.observeRetry(after, at)
	}
}

func (w *failureWatch) observeRetry(r Report, at time.Time) {
	if r.Retries == 1 || at.Sub(w.lastFailure) > maxRetryWait {
		w.firstFailure, w.hopeless = at, false
	}
	w.lastFailure = at
	failingFor := at.Sub(w.firstFailure)
	if w.hopeless || r.GiveUp || failingFor < addressGrace {
		return
	}
	if wrong := w.wrongAddress(r.Retrying, r.Answered); wrong != nil {
		w.stopCause, w.hopeless = wrong, true
	} else if failingFor >= retryTimeout {
		w.stopCause, w.hopeless = r.Retrying, true
	}
}

// shouldStop reports whether a run that has come to this report is retrying in vain.
func (w *failureWatch) shouldStop(r Report) bool {
	return r.GiveUp || w.hopeless && r.Retries > 0
}

// wrongAddress returns the failure to report in place of f if the model's address is wrong, and otherwise nil.
// An address from which the model has answered in this conversation is right.
func (w *failureWatch) wrongAddress(f *Failure, answered bool) *Failure {
	// A sandbox's proxy reports a server that it cannot reach as an outage.
	mayBeAddress := f.Cause == CauseUnreachable || f.Cause == CauseOutage || f.Cause == CauseNoServer
	if !mayBeAddress || answered || w.run.Earlier.Tokens() > 0 {
		return nil
	}
	address := readLaunchNotes(w.run.Dir).Address
	if address == "" {
		return nil
	}
	problem := checkAddress(w.run.Dir, address).Problem
	switch {
	case problem == "":
		return nil
	case f.Cause == CauseNoServer: // its own words say what to do
		return &Failure{Message: f.Message}
	}
	return &Failure{Message: phrase.AgentWrongAddress.With(problem, w.run.Worker)}
}

// ending returns the failure with which a run has ended by itself, or nil. It settles the causes that a parser
// leaves open.
func (w *failureWatch) ending(r Report) *Failure {
	if r.Failure == nil {
		return nil
	}
	if wrong := w.wrongAddress(r.Failure, r.Answered); wrong != nil {
		return wrong
	}
	f := *r.Failure
	switch {
	case f.Cause == CauseSignInWanted && readLaunchNotes(w.run.Dir).SavedLogin:
		f.Cause = CauseExpiredLogin
	case f.Cause == CauseNoServer && w.run.Earlier.Tokens() > 0:
		f.Cause = CauseUnreachable
	}
	return &f
}
