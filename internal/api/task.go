package api

import (
	"strconv"
	"strings"
	"time"

	"oyakata/internal/phrase"
)

// State is where a task is in its life.
type State string

// The states.
const (
	Queued      State = "queued"
	Running     State = "running"
	Waiting     State = "waiting"
	Done        State = "done"
	NeedsReview State = "needs_review"
	Cancelled   State = "cancelled"
)

// States lists every state, in the order of a task's life.
var States = []State{Queued, Running, Waiting, NeedsReview, Done, Cancelled}

// Words names the state.
func (s State) Words() phrase.Phrase { return phrase.Fixed(s).Words() }

// Ended reports whether nothing more happens in this state unless someone acts.
func (s State) Ended() bool { return s == Done || s == NeedsReview || s == Cancelled }

// Reason is why a task needs review.
type Reason string

// The reasons.
const (
	ReasonError      Reason = "error"
	ReasonTimeout    Reason = "timeout"
	ReasonExhausted  Reason = "resource_exhausted"
	ReasonValidation Reason = "validation_failed"
	ReasonLimit      Reason = "limit_exceeded"
	ReasonLost       Reason = "lost"
	ReasonPolicy     Reason = "policy"
	ReasonStalled    Reason = "stalled"
	ReasonConflict   Reason = "conflict"
)

// Words names the reason.
func (r Reason) Words() phrase.Phrase { return phrase.Fixed(r).Words() }

// Usage is what models consumed. InputTokens includes CachedTokens.
type Usage struct {
	InputTokens  int64   `json:"input_tokens"`
	OutputTokens int64   `json:"output_tokens"`
	CachedTokens int64   `json:"cached_tokens"`
	CostUSD      float64 `json:"cost_usd"`
	// CostKnown is false if some of the tokens have no price, so that CostUSD is too low.
	CostKnown bool `json:"cost_known"`
}

// IsPriced reports whether CostUSD is all that was spent.
func (u Usage) IsPriced() bool { return u.CostKnown || u.Tokens() == 0 }

// Tokens is what counts against the budget.
func (u Usage) Tokens() int64 { return u.InputTokens + u.OutputTokens }

// Plus returns the sum of two.
func (u Usage) Plus(more Usage) Usage {
	return Usage{u.InputTokens + more.InputTokens, u.OutputTokens + more.OutputTokens, u.CachedTokens + more.CachedTokens, u.CostUSD + more.CostUSD, u.IsPriced() && more.IsPriced()}
}

// The workspaces.
const (
	Auto     = "auto"     // a private copy, whose changes land when the task is done
	Worktree = "worktree" // a private copy, whose changes wait for accept
	Shared   = "shared"   // the operator's own folder
)

// Workspaces lists every workspace.
var Workspaces = []string{Auto, Worktree, Shared}

// TaskChanges is what a task has done to the project's files. Each list has the first 200 names.
type TaskChanges struct {
	State string   `json:"state" enum:"none,pending,landed,rejected,undone"`
	Files []string `json:"files"`
	// MoreFiles counts the changed files beyond those in Files.
	MoreFiles int `json:"more_files,omitempty"`
	// LeftOut is what it wrote that never lands: ignored files and folders, and its setup's output.
	LeftOut []string `json:"left_out"`
	// Reverts are the files in which pending changes would undo or delete the operator's uncommitted work.
	Reverts []string `json:"reverts,omitempty"`
	// Includes are the other tasks whose changes an accept brings along. In its answer, they are those that it has brought.
	Includes []int64 `json:"includes,omitempty"`
	// Commit is the last commit that an accept made of them, and Branch is where it put that.
	Commit string `json:"commit,omitempty"`
	Branch string `json:"branch,omitempty"`
	// OnlyOnBranch says that they have landed there, and are not in the operator's files.
	OnlyOnBranch bool `json:"only_on_branch,omitempty"`
}

// Ticket is the kind of a task that the master does itself.
const Ticket = "master"

// Task is a piece of delegated work.
type Task struct {
	ID        int64    `json:"id"`
	Title     string   `json:"title"`
	Worker    string   `json:"worker"`
	State     State    `json:"state"`
	Reason    Reason   `json:"reason"`
	Result    string   `json:"result"`
	Error     string   `json:"error"`
	ExitCode  *int     `json:"exit_code"`
	Attempts  int      `json:"attempts"`
	Kind      string   `json:"kind"`
	Node      string   `json:"node,omitempty"` // where it runs or last ran, if not on the hub's machine
	Locality  Locality `json:"locality"`
	Access    string   `json:"access"`
	Key       string   `json:"key,omitempty"`
	Workspace string   `json:"workspace"`
	Check     string   `json:"check,omitempty"`
	// CheckResult is empty until the check has run on the task's present work.
	CheckResult string  `json:"check_result,omitempty" enum:"passed,failed"`
	Fixes       int     `json:"fixes,omitempty"` // the rounds of mending since someone last asked for a run
	Model       string  `json:"model,omitempty"` // if one was chosen for it
	Review      *Review `json:"review,omitempty"`
	ReviewOf    int64   `json:"review_of,omitempty"` // the task whose changes it reviews
	Race        *Race   `json:"race,omitempty"`
	Attached    bool    `json:"attached,omitempty"` // the operator has taken it over in a terminal
	// Permission is what it waits to be allowed. Any further requests come after this one.
	Permission *Permission `json:"permission,omitempty"`
	// ResumeAt is when a queued task is next tried, if it waits for a hold or for an automatic retry.
	ResumeAt *time.Time `json:"resume_at,omitempty"`
	// LastActivityAt is when a running task last printed anything, or was seen to work.
	LastActivityAt *time.Time `json:"last_activity_at,omitempty"`
	// Unread says that the caller is the master, and has a notice of it.
	Unread bool `json:"-"`
	// ResultCut says that Result is only the beginning, as it is in listings.
	ResultCut bool   `json:"result_cut,omitempty"`
	Prompt    string `json:"prompt,omitempty"`   // only when one task is fetched
	Step      string `json:"step,omitempty"`     // the latest thing that the worker did
	Held      string `json:"held,omitempty"`     // why a queued task has not started, or why its changes wait
	Question  string `json:"question,omitempty"` // what a waiting task asks
	Unmerged  bool   `json:"unmerged,omitempty"` // its copy has changes to accept
	Ref       string `json:"ref,omitempty"`      // where the state folder's repository keeps them
	Escalated bool   `json:"escalated,omitempty"`
	Repeated  bool   `json:"repeated,omitempty"` // the delegation's key had been used: nothing was started
	// Withheld says that cloud callers are not shown its result, and Released that the operator has let that out.
	Withheld  bool `json:"withheld,omitempty"`
	Released  bool `json:"released,omitempty"`
	ToRelease bool `json:"to_release,omitempty"` // it waits for the operator to release it, or to accept it as it is
	Screened  bool `json:"screened,omitempty"`   // some of it is withheld from this caller
	// QuestionID identifies Question, for a reply that is to answer no other.
	QuestionID int64        `json:"question_id,omitempty"`
	Changes    *TaskChanges `json:"changes,omitempty"`
	// Outputs are the files that release would copy into the project; only when one task is fetched.
	Outputs []string `json:"outputs,omitempty"`

	DataClass  string     `json:"data_class"`
	DependsOn  []int64    `json:"depends_on"`
	Merged     bool       `json:"merged"`
	AcceptedBy string     `json:"accepted_by"`
	TraceID    string     `json:"trace_id"`
	Usage      Usage      `json:"usage"`
	CreatedAt  time.Time  `json:"created_at"`
	StartedAt  *time.Time `json:"started_at"`
	FinishedAt *time.Time `json:"finished_at"`
}

// Place names a task's worker, with the node on which it runs or last ran.
func (t Task) Place() string {
	if t.Node == "" {
		return t.Worker
	}
	return t.Worker + "@" + t.Node
}

// Elapsed is how long the task ran, has been running, or has been queued.
func (t Task) Elapsed(now time.Time) time.Duration {
	from := t.CreatedAt
	if t.StartedAt != nil {
		from = *t.StartedAt
	}
	if t.FinishedAt != nil {
		now = *t.FinishedAt
	}
	return now.Sub(from)
}

// AutoKey begins a key that a client made up so that it can send a delegation again safely.
const AutoKey = "auto:"

// Delegation asks for a new task. The schemas of the delegate tool and of the REST route come from
// its fields and their tags, as package schema describes.
type Delegation struct {
	Worker     string            `json:"worker" jsonschema:"A name from your brief. Several, with commas, race: accept one"`
	Prompt     string            `json:"prompt" jsonschema:"Self-contained: the worker sees nothing of this conversation. At most 1 MiB"`
	Title      string            `json:"title,omitempty" jsonschema:"A few words, for lists"`
	DataClass  string            `json:"data_class,omitempty" jsonschema:"The class of the data, if the project has classes"`
	Files      []string          `json:"files,omitempty" jsonschema:"Paths that the task concerns"`
	DependsOn  []ID              `json:"depends_on,omitempty" jsonschema:"It starts when these tasks are done, and sees their results and changes"`
	Workspace  string            `json:"workspace,omitempty" enum:"auto,worktree,shared" jsonschema:"auto: a private copy that lands when done. worktree: one that waits for accept. shared: in place"`
	Access     string            `json:"access,omitempty" enum:"read,edit,full" jsonschema:"At most the worker's own, which is the default"`
	Check      string            `json:"check,omitempty" jsonschema:"The name of a check from your brief, which must pass for the task to be done"`
	Review     string            `json:"review,omitempty" jsonschema:"A worker who must approve the changes"`
	Fix        *int              `json:"fix,omitempty" jsonschema:"How often a failed check or review goes back to the worker, 0 to 10"`
	First      bool              `json:"first,omitempty" jsonschema:"In a race, cancel the rest once one passes"`
	Model      string            `json:"model,omitempty" jsonschema:"One of the worker's models in your brief"`
	TimeoutSec float64           `json:"timeout_sec,omitempty"`
	Key        string            `json:"key,omitempty" jsonschema:"A repeated key returns the first task and starts nothing"`
	Options    map[string]string `json:"options,omitempty" jsonschema:"Strings for that kind of worker"`
}

// Timeout is TimeoutSec as a duration. Zero leaves the limit to the worker.
func (d Delegation) Timeout() time.Duration {
	return time.Duration(d.TimeoutSec * float64(time.Second))
}

// ID is an integer as models write one: 7, 7.0 or "7".
type ID int64

// UnmarshalJSON accepts each form that ID lists, and null as 0.
func (n *ID) UnmarshalJSON(data []byte) error {
	parsed, err := strconv.ParseInt(strings.TrimSuffix(strings.Trim(string(data), `"#`), ".0"), 10, 64)
	if err != nil && string(data) != "null" {
		return Errorf(Invalid, "%.40s is not an integer: task ids are small integers, which the list of tasks shows", data)
	}
	*n = ID(parsed)
	return nil
}

// Integers returns ids as plain integers.
func Integers(ids []ID) []int64 {
	plain := make([]int64, len(ids))
	for i, id := range ids {
		plain[i] = int64(id)
	}
	return plain
}

// Plan is tasks to create together or not at all.
type Plan struct {
	Steps []Step `json:"steps"`
}

// Step is one task of a plan.
type Step struct {
	Delegation
	Name  string   `json:"name"`
	After []string `json:"after,omitempty"` // names of earlier steps
}

// TaskQuery selects tasks, newest first. With neither IDs, State nor All it selects all that is
// unfinished or needs something, and the latest of the rest.
type TaskQuery struct {
	IDs    []int64
	State  State
	All    bool
	Before int64 // only ids below this
	Limit  int
	Latest int  // how many of the rest; 0 is 200
	Unread bool // with those that the master has not read

	Since  time.Time // only those that are unfinished, or have ended or been accepted since then
	Group  string    // one of Groups
	Worker string
	Class  string
	Search string // words of the title or the prompt, or an id
	Brief  bool   // without results
}

// The groups into which an overview sorts all tasks.
const (
	GroupAttention = "attention" // questions, reviews, and work to accept or release
	GroupRunning   = "running"
	GroupQueued    = "queued"
	GroupFinished  = "finished"
)

// Groups lists every group.
var Groups = []string{GroupAttention, GroupRunning, GroupQueued, GroupFinished}

// Attempt is one try of a task.
type Attempt struct {
	TaskID     int64      `json:"task_id"`
	N          int        `json:"n"`
	Worker     string     `json:"worker"`
	Node       string     `json:"node,omitempty"`
	StartedAt  time.Time  `json:"started_at"`
	FinishedAt *time.Time `json:"finished_at"`
	Ending     string     `json:"ending"` // done, cancelled, interrupted or a Reason; empty while it runs
	Usage      Usage      `json:"usage"`
	// The rest is given only for one task's attempts.
	FollowUp    string `json:"follow_up,omitempty"` // what it was told in place of the task's prompt
	Attached    bool   `json:"attached,omitempty"`  // the operator worked in it, and it was told nothing
	Error       string `json:"error,omitempty"`
	LogCursor   string `json:"log_cursor,omitempty"` // where its part of the task's log begins
	Check       string `json:"check,omitempty"`      // the command
	CheckOutput string `json:"check_output,omitempty"`
	Late        string `json:"late,omitempty"` // how it ended on its node, after it was taken for lost
}

// AttemptList is attempts, oldest first.
type AttemptList struct {
	Attempts []Attempt `json:"attempts"`
	More     bool      `json:"more,omitempty"` // there were earlier ones too
}

// TaskList is one page of tasks.
type TaskList struct {
	Tasks []Task `json:"tasks"`
	// Before, if set, continues the listing.
	Before int64 `json:"before,omitempty"`
	// Total is the number of tasks in the group that was asked for, on all of its pages.
	Total int `json:"total,omitempty"`
	// TimedOut says that a wait returned before its tasks had ended or needed help.
	TimedOut bool `json:"timed_out,omitempty"`
	// Interrupted says that it returned early, because the operator has something to say.
	Interrupted bool `json:"interrupted,omitempty"`
	// Unheard says that the caller may have stopped listening, so that nothing counts as read.
	Unheard bool `json:"-"`
}

// Wait says what to wait for. Without IDs it is the tasks that are unfinished now.
type Wait struct {
	IDs     []int64
	All     bool
	Timeout time.Duration
}

// LogQuery selects part of a task's log, or of its diff.
type LogQuery struct {
	Cursor string
	Before string // the page that ends here, instead of from Cursor; "end" is the last
	Tail   int    // the last lines, instead of from Cursor
	Raw    bool   // the worker's own stdout, unparsed
	Size   int    // roughly the most bytes to return
	// Follow waits this long for more when there is nothing after Cursor.
	Follow time.Duration
	// Zone is that of the times in the log. Nil means the hub's.
	Zone *time.Location
}

// LogPage is part of a task's log.
type LogPage struct {
	Log    string `json:"log"`
	Raw    []byte `json:"raw,omitempty"`
	Cursor string `json:"cursor"` // where this page ends
	More   bool   `json:"more"`   // whether more is already written
	State  State  `json:"state,omitempty"`
	// Start is where a page asked for with Before begins, unless that is the beginning.
	Start string `json:"start,omitempty"`
}

// LogMatches are the lines of a log that contain the words searched for.
type LogMatches struct {
	Matches []LogMatch `json:"matches"`
	More    bool       `json:"more,omitempty"`
}

// LogMatch is a line that a search found. The page of the log from Cursor begins with it.
type LogMatch struct {
	Cursor string `json:"cursor"`
	Line   string `json:"line"`
}

// DiffQuery selects part of a task's changes.
type DiffQuery struct {
	LogQuery
	// Paths, if any, are the files and folders to show. Each is from the project's folder, and may have wildcards.
	Paths []string
	// File, in place of Paths, is one file, named exactly as in the list of files.
	File string
	// Stat asks for the list of the files in place of the patch.
	Stat bool
	// Folded asks for a patch to read, not to apply. It opens with the list of the files, and leaves out the
	// content of binary files, and of lock files unless Paths names them.
	Folded bool
}

// FileStat says how one file is changed.
type FileStat struct {
	Path    string `json:"path"`
	OldPath string `json:"old_path,omitempty"` // of a file that is renamed
	Status  string `json:"status" enum:"added,deleted,modified,renamed"`
	Added   int    `json:"added"` // lines
	Deleted int    `json:"deleted"`
	Binary  bool   `json:"binary,omitempty"`
	Link    bool   `json:"link,omitempty"` // it is a symbolic link, or was one
	// Mode is git's, such as 100755. It is given if it has changed, or if a new file is a program.
	Mode string `json:"mode,omitempty"`
}

// FilePage is part of a file as a task has left it.
type FilePage struct {
	Raw    []byte `json:"raw"`
	Cursor string `json:"cursor"`
	More   bool   `json:"more"`
}

// DiffPage is part of a task's changes.
type DiffPage struct {
	// Files is given if Stat was asked for. Diff then has the same list as text.
	Files  []FileStat `json:"files,omitempty"`
	Diff   string     `json:"diff"`
	Raw    []byte     `json:"raw,omitempty"` // instead of Diff, if asked for: a file need not be UTF-8
	Cursor string     `json:"cursor"`
	More   bool       `json:"more"`
	// Attempt is the task's latest as the page was read.
	Attempt int `json:"attempt"`
	// ChangesHash identifies all of the changes, however little of them the page has, and a withheld
	// task's result with them. Only a page asked for without a cursor has it, so that it is never
	// newer than any page that was read.
	ChangesHash string `json:"changes_hash,omitempty"`
}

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
