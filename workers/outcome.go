package workers

import (
	"strings"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/shim"
)

// A failure quotes this much of the end of the log.
const (
	quotedLines = 12
	quotedBytes = 1500
)

// Outcome is how a run ended.
type Outcome struct {
	Progress
	Result   string
	ExitCode *int
	Finished time.Time // zero if unknown
	// Reason is empty only if the run is proven done. Otherwise Failure gives the cause, the exit status
	// and the last lines of output.
	Reason  api.Reason
	Failure phrase.Phrase `json:"Error"` // a node's stored endings have that name
	// Stopped says that Stop, or the emergency stop, ended it.
	Stopped bool
	// Obstacle is set if the failure is the account's, and would meet any other task. ResetAt is when the
	// vendor says that it passes, or zero.
	Obstacle api.Obstacle `json:",omitempty"`
	ResetAt  time.Time    `json:",omitzero"`
	// NoSession says that the conversation to resume no longer exists.
	NoSession bool
	// LeftOut names the ignored files and folders that a run on a node has left there.
	LeftOut []string `json:",omitempty"`
}

// outcomeOf decides how a run ended. If it was stopped, the reason for stopping it is the cause, whatever
// the worker then printed and however it exited.
func outcomeOf(run Run, exit shim.Exit, out parsedOutput) Outcome {
	o := Outcome{Progress: out.Progress, Result: out.result, ExitCode: exit.Code, Finished: exit.Finished, Reason: api.ReasonError}
	o.Usage.CostKnown = o.Usage.CostKnown || run.Pricing.free
	var cause phrase.Phrase
	switch {
	case exit.Stop == shim.StopTimeout:
		o.Reason, cause = api.ReasonTimeout, phrase.RunTimedOut.With(exit.Detail)
	case exit.Stop == shim.StopStalled:
		o.Reason, cause = api.ReasonStalled, phrase.RunStalled.With(exit.Detail)
	case exit.Stop == shim.StopHangup:
		o.Failure = phrase.TerminalClosed.With()
		return o
	case exit.Stop == shim.StopMemory:
		o.Reason, cause = api.ReasonLimit, phrase.RunOverMemory.With(exit.Detail)
	case exit.Stop == shim.StopProcesses:
		o.Reason, cause = api.ReasonLimit, phrase.RunOverProcesses.With(exit.Detail)
	case exit.Stop == shim.StopLost:
		o.Reason, cause = api.ReasonLost, phrase.RunLost.With(exit.Detail)
	case exit.Stop == shim.StopSignal:
		o.Reason, cause = api.ReasonLost, phrase.RunLost.With(phrase.RunShimSignalled.With(exit.Detail))
	case out.incomplete && exit.Stop == "" && exit.Error == "":
		o.Reason, cause = api.ReasonLost, phrase.RunLost.With(phrase.RunOutputRemoved)
	case exit.Stop == stopGaveUp && out.stopCause != nil:
		cause = o.setCause(*out.stopCause, out.resetAt)
	case exit.Stop == stopGaveUp: // the failures were in a part of the log that has been cut
		o.Reason, cause = api.ReasonExhausted, phrase.RunGaveUp.With()
	case exit.Stop != "":
		o.Stopped = true
		cause = phrase.RunStopped.With()
	case exit.Error != "":
		cause = phrase.Text(exit.Error)
	case out.failure != nil && !out.succeeded:
		cause = o.setCause(*out.failure, out.resetAt)
	case exit.Code == nil || *exit.Code != 0:
		o.Failure = phrase.WorkerFailed.With(evidence(run, exit))
		return o
	case !out.succeeded:
		cause = phrase.RunUnfinished.With()
	default:
		o.Reason = ""
		return o
	}
	if exit.Stop != "" && exit.Error != "" {
		cause = phrase.RunAlso.With(cause, exit.Error)
	}
	o.Failure = phrase.RunFailure.With(cause, evidence(run, exit))
	return o
}

// withNote adds to the result, and to the failure if there is one, what the reader should also know.
func (o Outcome) withNote(note phrase.Phrase) Outcome {
	if note.IsZero() {
		return o
	}
	o.Result = strings.TrimLeft(strings.TrimRight(o.Result, "\n")+"\n\n"+note.String(), "\n")
	switch {
	case o.Failure.Code == phrase.WorkerFailed: // a failed check is told by this code, and quotes its argument
		o.Failure = phrase.WorkerFailed.With(phrase.RunWithNote.With(o.Failure.Args[0], note))
	case o.Reason != "":
		o.Failure = phrase.RunWithNote.With(o.Failure, note)
	}
	return o
}

// setCause records what a failure means for the task and its account, and returns the words for it.
func (o *Outcome) setCause(f Failure, resetAt time.Time) phrase.Phrase {
	o.NoSession, o.Obstacle = f.Cause == CauseNoSession, f.Cause.Obstacle()
	switch {
	case f.Cause == CauseUsageLimit:
		o.Reason, o.ResetAt = api.ReasonExhausted, resetAt.UTC()
		return phrase.AgentWithRemedy.With(f.Message, phrase.WaitForLimit.With())
	case f.Cause == CauseNoCredits:
		o.Reason = api.ReasonExhausted
		return phrase.AgentWithRemedy.With(f.Message, phrase.AddCredits.With())
	case f.Cause.Transient():
		o.Reason = api.ReasonExhausted
	}
	return f.Message
}

// evidence is what follows the cause of a failure: the exit status and the last lines of output, as
// far as there are any.
func evidence(run Run, exit shim.Exit) phrase.Phrase {
	var status phrase.Phrase
	switch {
	case exit.Code != nil && exit.Signal != "":
		status = phrase.RunExitSignal.With(*exit.Code, exit.Signal)
	case exit.Code != nil:
		status = phrase.RunExitStatus.With(*exit.Code)
	}
	page, err := Log{Dir: run.Dir, Kind: run.Kind, Over: true}.Tail(quotedLines, quotedBytes)
	if err != nil || strings.TrimSpace(page.Text) == "" {
		return status
	}
	return phrase.RunLastOutput.With(status, strings.TrimRight(page.Text, "\n"))
}
