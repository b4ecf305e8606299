package api

// This file has the requests that act on a task which exists.

// Reply is what someone says to a task. The fields after Worker say what they saw as they wrote it,
// and each is optional. If one no longer holds, the reply is refused as stale.
type Reply struct {
	Text       string `json:"text"`
	Worker     string `json:"worker,omitempty"` // who is to go on with it, in place of its own
	Access     string `json:"access,omitempty"` // in place of its own; only the operator may name one
	QuestionID int64  `json:"question_id,omitempty"`
	// State is the state that the sender saw. Queued and running count as one state, and so do
	// all the ended states, because a reply means the same in each of them.
	State   State `json:"state,omitempty"`
	Attempt int   `json:"attempt,omitempty"`
}

// ReplyTo returns a reply that is good only while the task is as t has it.
func ReplyTo(t Task, text string) Reply {
	r := Reply{Text: text, QuestionID: t.QuestionID, State: t.State}
	if t.State == Waiting && !t.AsksQuestion() {
		r.State = Running
	}
	if t.State.Ended() { // a correction to a running task also applies to its next attempt
		r.Attempt = t.Attempts
	}
	return r
}

// Acceptance says what was seen of the work that is accepted, and where it is to land. Each field is
// optional. If what was seen no longer holds, the accept is refused as stale.
type Acceptance struct {
	// State and Reason keep an accept from overriding a check that has failed, or a reject that was made, since.
	State       State  `json:"state,omitempty"`
	Reason      Reason `json:"reason,omitempty"`
	Attempt     *int   `json:"attempt,omitempty"`      // the task's attempts; 0 is before it has run
	ChangesHash string `json:"changes_hash,omitempty"` // from its DiffPage
	Committing
}

// Committing asks for accepted changes to become commits.
type Committing struct {
	Commit  bool   `json:"commit,omitempty" jsonschema:"Also commit the task's changes, and nothing else"`
	Branch  string `json:"branch,omitempty" jsonschema:"Instead, commit them on this new branch, leaving the files alone. Later accepts may add to it"`
	Message string `json:"message,omitempty" jsonschema:"Make one commit with this message"`
}

// Commits reports whether c asks for anything.
func (c Committing) Commits() bool { return c.Commit || c.Branch != "" }

// Rejection names the tasks whose work is turned down.
type Rejection struct {
	IDs []int64 `json:"ids"`
}

// Rejected is the tasks that were turned down, and the dependants that were cancelled with them.
type Rejected struct {
	Tasks      []Task `json:"tasks"`
	Dependants []Task `json:"dependants"`
}

// Cancellation names the tasks to stop, or all that are unfinished.
type Cancellation struct {
	IDs []int64 `json:"ids,omitempty"`
	All bool    `json:"all,omitempty"`
}

// Retry asks for a task to run again, perhaps on another worker.
type Retry struct {
	Worker string `json:"worker,omitempty"`
	Access string `json:"access,omitempty"` // in place of its own; only the operator may name one
}

// WithheldText stands for a title or a message that the caller may not read.
const WithheldText = "[withheld]"

// Release asks for a withheld result to be shown to cloud callers, and for its files to land.
type Release struct {
	// Attempt, if set, is the one whose result the operator has read. A later one's is refused.
	Attempt int `json:"attempt,omitempty"`
	// ChangesHash, if set, is from the task's DiffPage. Any other result or files are refused.
	ChangesHash string `json:"changes_hash,omitempty"`
}

// Collect asks for old finished tasks to be removed.
type Collect struct {
	OlderThanSec float64 `json:"older_than_sec"`
	DryRun       bool    `json:"dry_run"`
}

// Collected is what was, or would be, removed.
type Collected struct {
	Tasks []int64 `json:"tasks"`
	Bytes int64   `json:"bytes"`
	// Refs hold the work of removed tasks that was never accepted.
	Refs []string `json:"refs,omitempty"`
}
