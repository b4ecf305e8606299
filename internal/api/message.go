package api

import (
	"strconv"
	"strings"
	"time"

	"oyakata/internal/phrase"
)

// The kinds of message. Callers post the first four; oyakata writes the rest.
const (
	KindNote        = "note"
	KindProgress    = "progress"
	KindInstruction = "instruction"
	KindCaution     = "caution"
	KindQuestion    = "question"
	KindAnswer      = "answer"
	KindFollowUp    = "follow_up"
	KindFiles       = "files"
)

// KindName names a kind of message.
func KindName(kind string) phrase.Fixed {
	return map[string]phrase.Fixed{
		KindNote: KindNote, KindProgress: KindProgress, KindInstruction: KindInstruction, KindCaution: KindCaution,
		KindQuestion: KindQuestion, KindAnswer: KindAnswer, KindFollowUp: KindFollowUp, KindFiles: KindFiles,
	}[kind]
}

// PostableKinds are the kinds that a caller may post.
var PostableKinds = []string{KindNote, KindProgress, KindInstruction, KindCaution}

// Recipient is a task's id, or one of the constants. It is written as "all", "master" or the id.
type Recipient int64

// The recipients that are not a task.
const (
	Everyone  Recipient = 0
	TheMaster Recipient = -1
)

func (r Recipient) String() string {
	switch r {
	case Everyone:
		return "all"
	case TheMaster:
		return "master"
	}
	return strconv.FormatInt(int64(r), 10)
}

// Set reads a recipient as a person or a model writes one.
func (r *Recipient) Set(s string) error {
	s = strings.ToLower(strings.TrimSpace(s))
	switch s {
	case "", "all", "everyone", "null":
		*r = Everyone
	case "master":
		*r = TheMaster
	default:
		id, err := strconv.ParseInt(strings.TrimLeft(strings.TrimPrefix(s, "task"), " #"), 10, 64)
		if err != nil || id <= 0 {
			return Errorf(Invalid, "%.40q is not a recipient: give a task's id, master or all", s)
		}
		*r = Recipient(id)
	}
	return nil
}

// Type names the value in a command's help.
func (*Recipient) Type() string { return "ID|master" }

// MarshalJSON writes a string.
func (r Recipient) MarshalJSON() ([]byte, error) { return strconv.AppendQuote(nil, r.String()), nil }

// UnmarshalJSON takes a string or a number.
func (r *Recipient) UnmarshalJSON(data []byte) error { return r.Set(strings.Trim(string(data), `"`)) }

// Message is one entry on the bulletin board.
type Message struct {
	ID       int64        `json:"id"`
	Time     time.Time    `json:"time"`
	Kind     string       `json:"kind"`
	From     string       `json:"from"` // a role, or oyakata
	FromTask int64        `json:"from_task,omitempty"`
	To       Recipient    `json:"to"`
	Answers  int64        `json:"answers,omitempty"` // the question's id
	Text     string       `json:"text"`
	Files    *FileChanges `json:"files,omitempty"`
	// WithheldFor is the classes for which cloud callers get WithheldText instead.
	WithheldFor string `json:"withheld_for,omitempty"`
	// Words is Text for a reader of either language, if oyakata wrote it.
	Words phrase.Phrase `json:"-"`
}

// Sender names who wrote m.
func (m Message) Sender() phrase.Phrase {
	if m.FromTask != 0 {
		return phrase.Sprintf("task %d", m.FromTask)
	}
	return Role(m.From).Words()
}

// Quote writes m for a model. The text is indented, so that it cannot pass for another's message or
// for a heading.
func (m Message) Quote() string {
	return "- " + m.Kind + " from " + m.Sender().String() + ": " + strings.ReplaceAll(strings.TrimSpace(m.Text), "\n", "\n  ")
}

// Post asks for a message to be put on the board.
type Post struct {
	Text string    `json:"text" jsonschema:"At most 8000 bytes"`
	To   Recipient `json:"to,omitempty" jsonschema:"A task's id, or master; default: everyone"`
	Kind string    `json:"kind,omitempty" enum:"note,progress,instruction,caution" jsonschema:"Default note. A caution also reaches every later worker. A task is not done until it has read its instructions, which workers cannot post"`
}

// BoardQuery selects messages. Without a cursor a worker gets what is new for it, the master what it
// has not read and the latest, and others the latest.
type BoardQuery struct {
	Cursor string // a message's id: those after it
	Before int64  // instead: the latest of those below this id
	TaskID int64  // only those from or to this task
	Size   int    // roughly the most bytes to return
	Kind   string // only those of this kind
	// NoFiles leaves out the messages about changed files.
	NoFiles bool
}

// BoardPage is messages, oldest first.
type BoardPage struct {
	Messages []Message `json:"messages"`
	Cursor   string    `json:"cursor"`
	More     bool      `json:"more,omitempty"`
}

// Posted is a new message and, for a worker, what is new for it.
type Posted struct {
	ID       int64     `json:"id"`
	Messages []Message `json:"messages,omitempty"`
}

// Question is a worker's question. While one is open, any Question waits for that one's answer.
type Question struct {
	Text       string  `json:"text"`
	ID         int64   `json:"id,omitempty"` // of one asked before, whose answer may have been lost on the way
	TimeoutSec float64 `json:"timeout_sec,omitempty"`
}

// Answer is where a question stands, with what else is new for the worker.
type Answer struct {
	ID       int64     `json:"id"`
	Answered bool      `json:"answered"`
	Answer   string    `json:"answer,omitempty"`
	Question string    `json:"question,omitempty"` // if it is not the one just sent
	Messages []Message `json:"messages,omitempty"`
}

// MasterLog is the task id that stands for the master, in a request for a log.
const MasterLog = 0

// Notices is what the master has not read, and what waits for the operator. It holds only
// ids and states, never text that a worker wrote.
type Notices struct {
	Tasks    []Notice `json:"tasks"`
	Messages []int64  `json:"messages"`
	// Escalated are the tasks that only the operator can move on.
	Escalated []Notice `json:"escalated"`
	// Attached says whether this hub has heard from the master's terminal.
	Attached bool `json:"attached"`
	// Version differs whenever any of the above does.
	Version string `json:"version"`
}

// Notice says that a task has entered a state that the master or the operator should hear of.
type Notice struct {
	TaskID int64 `json:"task_id"`
	State  State `json:"state"`
	Seq    int64 `json:"seq"` // tells two notices about the same task apart
}

// MasterReport is what the master's terminal tells the hub.
type MasterReport struct {
	// Attach says that the terminal has started, and Shell that the operator is the master.
	Attach bool `json:"attach,omitempty"`
	Shell  bool `json:"shell,omitempty"`
	// Title names the master, and Activity says what it is now doing: busy, idle or dialog.
	Title    string `json:"title,omitempty"`
	Activity string `json:"activity,omitempty"`
	// Submitted says that the master has been sent a prompt. The hub then interrupts its waits.
	Submitted bool `json:"submitted,omitempty"`
	// TurnEnded says that the master may no longer be listening to its waits.
	TurnEnded bool `json:"turn_ended,omitempty"`
	// Interrupted says that the master has been sent Esc or Ctrl+C, and may drop what it has just been given.
	Interrupted bool `json:"interrupted,omitempty"`
	// Wakeup and Transcript are for the master's log.
	Wakeup     string `json:"wakeup,omitempty"`
	Transcript string `json:"transcript,omitempty"`
}
