package workers

import (
	"fmt"
	"strings"
	"time"

	"oyakata/internal/agentcli"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/shim"
	"oyakata/internal/text"
)

// lastLines is how much of the log a failure quotes.
const lastLines = 12

// Outcome is how a run ended.
type Outcome struct {
	Progress
	Result   string
	ExitCode *int
	Finished time.Time // zero if unknown
	// Reason is empty only if the run is proven done. Failure then gives the cause, the exit status
	// and the last lines of output.
	Reason  api.Reason
	Failure phrase.Phrase `json:"Error"` // a node's stored endings have that name
	// Stopped says that Stop, or the emergency stop, ended it.
	Stopped bool
	// NoSession says that the conversation to resume no longer exists.
	NoSession bool
}

// judge decides how a run ended. If it was stopped, the reason for stopping it is the cause, whatever
// the worker then printed and however it exited.
func judge(run Run, exit shim.Exit, v verdict) Outcome {
	o := Outcome{Progress: v.Progress, Result: v.result, ExitCode: exit.Code, Finished: exit.Finished, Reason: api.ReasonError}
	cause := ""
	switch {
	case exit.Stop == shim.StopTimeout:
		o.Reason, cause = api.ReasonTimeout, "timed out after "+exit.Detail
	case exit.Stop == shim.StopMemory:
		o.Reason, cause = api.ReasonLimit, "it used too much memory ("+exit.Detail+"; see limits.memory)"
	case exit.Stop == shim.StopProcesses:
		o.Reason, cause = api.ReasonLimit, "it started too many processes ("+exit.Detail+"; see limits.processes)"
	case exit.Stop == shim.StopLost:
		o.Reason, cause = api.ReasonLost, "lost: "+exit.Detail+". It may have done part of its work, and was not run again"
	case exit.Stop == shim.StopSignal:
		o.Reason, cause = api.ReasonLost, "lost: its supervisor was told to stop ("+exit.Detail+"), as at a shutdown. It may have done part of its work, and was not run again"
	case exit.Stop == stopGaveUp && v.stopCause != nil:
		cause = o.blame(run.Kind, *v.stopCause)
	case exit.Stop == stopGaveUp: // the failures were in a part of the log that has been cut
		cause = "it was stopped because its requests to the model kept failing"
	case exit.Stop != "":
		o.Stopped, cause = true, "it was stopped"
	case exit.Error != "":
		cause = exit.Error
	case v.failure != nil && !v.succeeded:
		cause = o.blame(run.Kind, *v.failure)
	case exit.Code == nil || *exit.Code != 0:
		cause = "the worker failed"
	case !v.succeeded:
		cause = "the worker exited without reporting that it had finished"
	default:
		o.Reason = ""
		return o
	}
	if exit.Error != "" && cause != exit.Error {
		cause += "; " + exit.Error
	}
	o.Failure = phrase.Text(cause + status(exit) + quote(run))
	if cause == "the worker failed" {
		o.Failure = phrase.WorkerFailed.With(status(exit) + quote(run))
	}
	return o
}

func (o *Outcome) blame(kind string, f agentcli.Failure) string {
	cause := text.Line(f.Message, 800)
	switch f.Cause {
	case agentcli.CauseExhausted:
		o.Reason = api.ReasonExhausted
	case agentcli.CauseNoSession:
		o.NoSession = true
	case agentcli.CauseAuth:
		if cli, ok := agentcli.Lookup(kind); ok {
			cause = strings.TrimSuffix(cause, ".") + ". " + strings.TrimSuffix(cli.Info().SignIn, ".")
		}
	}
	return cause
}

func status(exit shim.Exit) string {
	switch {
	case exit.Code == nil:
		return ""
	case exit.Signal != "":
		return fmt.Sprintf(" (exit status %d, signal: %s)", *exit.Code, exit.Signal)
	}
	return fmt.Sprintf(" (exit status %d)", *exit.Code)
}

func quote(run Run) string {
	page, err := Log{Dir: run.Dir, Kind: run.Kind, Over: true}.Tail(lastLines, 1500)
	if err != nil || strings.TrimSpace(page.Text) == "" {
		return ""
	}
	return "\nLast output:\n" + strings.TrimRight(page.Text, "\n")
}
