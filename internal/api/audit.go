package api

import (
	"time"

	"oyakata/internal/phrase"
)

// The actions of the audit trail.
const (
	AuditDelegate = "delegate"
	AuditRetry    = "retry"
	AuditReply    = "reply"
	AuditHandover = "handover" // a task goes on with another worker
	AuditAttach   = "attach"   // the operator takes it over
	AuditRun      = "run"      // an attempt begins
	AuditFinish   = "finish"   // an attempt ends; the row names the model that it used
	AuditCancel   = "cancel"
	AuditMerge    = "merge"
	AuditReject   = "reject"
	AuditUndo     = "undo"
	AuditRead     = "read" // a local agent reads what is withheld from cloud callers
	AuditWithheld = "withheld_read"
	AuditRefusal  = "refusal"
	AuditRelease  = "release"
	AuditGrant    = "grant" // a permission request is allowed, or a task's access is raised
	AuditDeny     = "deny"
	AuditConfig   = "config"
	AuditNode     = "node" // a node is invited or removed
	AuditPrune    = "prune"
)

// AuditActions lists every action.
var AuditActions = []string{
	AuditDelegate, AuditRetry, AuditReply, AuditHandover, AuditAttach, AuditRun, AuditFinish, AuditCancel, AuditMerge, AuditReject, AuditUndo, AuditRead,
	AuditWithheld, AuditRefusal, AuditRelease, AuditGrant, AuditDeny, AuditConfig, AuditNode, AuditPrune,
}

// AuditRow is one entry of the audit trail. It holds no prompt, result or match.
type AuditRow struct {
	Seq    int64     `json:"seq"`
	Time   time.Time `json:"time"`
	Level  string    `json:"level"` // debug, info, warn or error
	Action string    `json:"action"`
	// Who is "operator", "oyakata", or a role with its locality: "master (cloud)", "task 7 (local)".
	Who        string   `json:"who"`
	TaskID     int64    `json:"task_id"`
	TraceID    string   `json:"trace_id"`
	Class      string   `json:"class"` // several are joined by commas
	Rule       string   `json:"rule"`
	Worker     string   `json:"worker"`
	Model      string   `json:"model"`
	Endpoint   string   `json:"endpoint"`
	Locality   Locality `json:"locality"`    // the worker's
	PromptHash string   `json:"prompt_hash"` // SHA-256, in hex
	Detail     string   `json:"detail"`
	// Hash covers the row and PrevHash, which is the Hash of the row before.
	PrevHash string `json:"prev_hash"`
	Hash     string `json:"hash"`
	// DetailWords and EndpointWords are Detail and Endpoint for a reader of either language. Hash does not cover them.
	DetailWords, EndpointWords phrase.Phrase `json:"-"`
}

// AuditQuery selects rows, newest first. Each field that is set narrows the selection.
type AuditQuery struct {
	TaskID       int64
	Action       string
	Class        string
	Worker       string
	Who          string // matches the first word of AuditRow.Who
	Since, Until time.Time
	Before       int64 // only rows below this seq
	Limit        int
}

// AuditPage is rows, newest first.
type AuditPage struct {
	Rows []AuditRow `json:"rows"`
	// Before, if set, continues the listing.
	Before int64 `json:"before,omitempty"`
}

// AuditVerdict is the result of checking the chain.
type AuditVerdict struct {
	OK       bool     `json:"ok"`
	Rows     int64    `json:"rows"`
	Pruned   int64    `json:"pruned"` // rows that retention_days has removed
	Head     string   `json:"head"`   // the last row's hash
	Problems []string `json:"problems"`
}
