package orchestrator

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/policy"
	"oyakata/workers"
)

const (
	pruneInterval = time.Hour
	// readInterval is how often a repeated read of one thing gets a row, so that polling cannot fill the disk.
	readInterval = time.Minute
	maxDetail    = 2000
)

// Audit is how the audit trail is kept.
type Audit struct {
	Level     string // debug, info, warn or error
	Retention time.Duration
	// Source is the configuration as it was written, and Changes is how it differs from the last.
	Source  []byte
	Changes []phrase.Phrase
}

var (
	levels = []string{"debug", "info", "warn", "error"}
	// levelOf gives the level of each action that is not at info.
	levelOf = map[string]string{
		api.AuditRead: "debug", api.AuditCancel: "debug",
		api.AuditWithheld: "warn", api.AuditRelease: "warn", api.AuditGrant: "warn", api.AuditConfig: "warn", api.AuditNode: "warn", api.AuditRefusal: "error",
	}
)

// recentReads remembers which reads have been audited lately.
type recentReads struct {
	mu    sync.Mutex
	since time.Time
	reads map[string]bool
}

// isFirst reports whether a read is the first of its kind in this interval.
func (r *recentReads) isFirst(read string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.since) > readInterval {
		r.since, r.reads = time.Now(), map[string]bool{}
	}
	seen := r.reads[read]
	r.reads[read] = true
	return !seen
}

func callerName(c api.Caller) string {
	switch c.Role {
	case "":
		return "oyakata"
	case api.Operator:
		return string(c.Role)
	case api.Worker:
		return fmt.Sprintf("task %d (%s)", c.TaskID, c.Locality)
	}
	return fmt.Sprintf("%s (%s)", c.Role, c.Locality)
}

func hash(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }

// wants reports whether an action is recorded. A release, a grant and a change of configuration are recorded at
// every level.
func (a Audit) wants(action string) bool {
	return action == api.AuditRelease || action == api.AuditGrant || action == api.AuditConfig ||
		slices.Index(levels, cmp.Or(levelOf[action], "info")) >= slices.Index(levels, cmp.Or(a.Level, "info"))
}

// audit adds a row to this transaction, with the detail in its DetailWords. What the row leaves empty is taken
// from t, which may be nil.
func (tx *transaction) audit(caller api.Caller, t *bulletin.Task, row api.AuditRow) error {
	if !tx.Settings.Audit.wants(row.Action) {
		return nil
	}
	row.Level, row.Who = cmp.Or(levelOf[row.Action], "info"), callerName(caller)
	row.Detail = detailIn(phrase.English, row.DetailWords)
	if len(row.DetailWords.String()) > maxDetail {
		row.DetailWords = phrase.Phrase{}
	}
	if t != nil {
		row.TaskID, row.TraceID, row.Worker = t.ID, t.TraceID, cmp.Or(row.Worker, t.Worker)
		row.Class, row.Rule = cmp.Or(row.Class, t.DataClass), cmp.Or(row.Rule, t.ClassRule)
	}
	if w := tx.auditedWorker(t, row); w.Name != "" {
		if t != nil && row.Worker == t.Worker {
			w = asAssigned(w, t)
			w.Model = cmp.Or(t.Model, w.Model)
		}
		row.Model, row.EndpointWords, row.Locality = cmp.Or(row.Model, w.Model), w.Destination(), w.Locality
		if w.Node != "" {
			row.EndpointWords = phrase.Join(": ", phrase.Sprintf("node %s", w.Node), row.EndpointWords)
		}
		row.Endpoint = row.EndpointWords.String()
	}
	return tx.Tx.Audit(row)
}

func detailIn(language string, detail phrase.Phrase) string {
	return text.Line(detail.In(language), maxDetail)
}

// translateAudit puts a row's prose into a language. No hash covers its phrases, so each is used only if it says
// in English what the row does.
func translateAudit(row *api.AuditRow, language string) {
	if detailIn(phrase.English, row.DetailWords) == row.Detail {
		row.Detail = detailIn(language, row.DetailWords)
	}
	if row.EndpointWords.String() == row.Endpoint {
		row.Endpoint = row.EndpointWords.In(language)
	}
}

// auditedWorker is the worker that a row is about: where it ran, or else the first place where it may.
func (s *Settings) auditedWorker(t *bulletin.Task, row api.AuditRow) workers.Worker {
	if t != nil && row.Worker == t.Worker && (row.Action == api.AuditRun || t.Attempts > 0 && row.Action != api.AuditRetry) {
		return s.workerAt(t.Worker, t.Node)
	}
	for _, w := range s.places(row.Worker) {
		if t == nil || row.Worker != t.Worker || w.Locality == t.Locality && (t.Pin == "" || t.Pin == cmp.Or(w.Node, api.HubNode)) {
			return w
		}
	}
	return s.Workers[row.Worker]
}

// pruneAudit removes the rows that are past their retention, at most once in pruneInterval.
func (tx *transaction) pruneAudit() error {
	retention := tx.Settings.Audit.Retention
	if retention == 0 || tx.Now.Sub(tx.o.auditPruned) < pruneInterval {
		return nil
	}
	tx.afterCommit(func() { tx.o.auditPruned = tx.Now })
	_, err := tx.PruneAudit(tx.Now.Add(-retention))
	return err
}

// auditSettings records settings that differ from the last that the audit trail has.
func (tx *transaction) auditSettings(s *Settings) error {
	last, err := tx.AuditRows(api.AuditQuery{Action: api.AuditConfig, Limit: 1})
	sum := hash(string(s.Audit.Source))
	if err != nil || len(last.Rows) > 0 && last.Rows[0].PromptHash == sum {
		return err
	}
	return tx.audit(api.Caller{Role: api.Operator}, nil, api.AuditRow{Action: api.AuditConfig, PromptHash: sum, DetailWords: summarizeChanges(s.Audit.Changes)})
}

// summarizeChanges keeps the values of the settings that say who may see what, and only the names of the
// rest: a goal or a command is text, and a pattern may be the secret itself.
func summarizeChanges(changes []phrase.Phrase) phrase.Phrase {
	plain := []string{
		"master_agent", "available_workers", "kind", "model", "models", "fallback", "base_url", "locality", "access", "network", "allowed_workers",
		"paths", "detect", "local_only", "withhold", "isolation", "retention_days", "log_level",
	}
	var kept []phrase.Phrase
	for _, line := range changes {
		name, _, _ := strings.Cut(line.String(), ": ")
		if strings.HasPrefix(name, "checks.") || !slices.Contains(plain, name[strings.LastIndexByte(name, '.')+1:]) {
			line = phrase.Sprintf("%s: changed", name)
		}
		kept = append(kept, line)
	}
	return phrase.Join("; ", kept...)
}

// runDetail says how an attempt of t really runs, since its machine may be unable to isolate it.
func (s *Settings) runDetail(t *bulletin.Task, attempt int) phrase.Phrase {
	detail := phrase.Sprintf("attempt %d, at %s access", attempt, t.Access)
	if t.Node != "" {
		detail = phrase.Sprintf("%s, on node %s", detail, t.Node)
	}
	switch {
	case s.Isolated && (t.Node == "" || s.node(t.Node).Sandbox):
		return phrase.Sprintf("%s, isolated", detail)
	case len(s.Policy.Classes) > 0:
		return phrase.Sprintf("%s, not isolated", detail)
	}
	return detail
}

// auditRefusal returns err. If that is a refusal, it first records it, with the task and the prompt that
// it is about. Either may be zero.
func (o *Orchestrator) auditRefusal(caller api.Caller, id int64, prompt string, err error) error {
	if api.CodeOf(err) == api.Refused {
		_ = o.commit(func(tx *transaction) error { // the caller is told either way
			t, _ := tx.Task(id)
			return tx.recordRefusal(caller, t, prompt, err)
		})
	}
	return err
}

func (tx *transaction) recordRefusal(caller api.Caller, t *bulletin.Task, prompt string, err error) error {
	row := api.AuditRow{Action: api.AuditRefusal, Rule: "role", DetailWords: phrase.Of(err)}
	if r, ok := errors.AsType[*policy.Refusal](err); ok {
		row.Class, row.Rule, row.Worker = r.Classes, r.Rule, r.Worker
		if r.Rule == policy.UnknownClass {
			row.DetailWords = phrase.Phrase{}
		}
	}
	if prompt != "" {
		row.PromptHash = hash(prompt)
	}
	return errors.Join(tx.audit(caller, t, row), tx.Emit(api.EventRefused, t))
}

// AuditTrail returns rows of the audit trail, newest first.
func (o *Orchestrator) AuditTrail(caller api.Caller, q api.AuditQuery) (api.AuditPage, error) {
	if err := o.authorize(caller, policy.Monitor, "read the audit trail"); err != nil {
		return api.AuditPage{}, err
	}
	if q.Action != "" && !slices.Contains(api.AuditActions, q.Action) {
		return api.AuditPage{}, api.Errorf(api.Invalid, "unknown action %s", text.Choose(q.Action, api.AuditActions))
	}
	page, err := o.board.AuditRows(q)
	for i := range page.Rows {
		translateAudit(&page.Rows[i], caller.Language)
	}
	if !(policy.Reader{Caller: caller}).SeesAll() {
		// A short prompt can be guessed from its hash, and from the hashes that cover that.
		for i := range page.Rows {
			row := &page.Rows[i]
			row.PromptHash, row.Detail, row.Hash, row.PrevHash, row.Model = "", "", "", "", ""
		}
	}
	return page, err
}

// VerifyAudit checks the audit trail's chain.
func (o *Orchestrator) VerifyAudit(caller api.Caller) (api.AuditVerdict, error) {
	if err := o.authorize(caller, policy.Monitor, "read the audit trail"); err != nil {
		return api.AuditVerdict{}, err
	}
	verdict, err := o.board.VerifyAudit(caller.Language)
	if !(policy.Reader{Caller: caller}).SeesAll() {
		verdict.Head = ""
	}
	return verdict, err
}
