package orchestrator

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/permission"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox/proxy"
	"oyakata/policy"
)

// A task's sandbox, or its ACP client, asks for what the task may not do by itself. The task then waits
// for the operator, but not for long. Whoever enforces the answer has asked for it, so a worker that makes a
// request of its own gains nothing that the operator has not seen.

const (
	// maxRequests bounds how often one attempt goes unanswered or is denied, before the rest is denied unasked.
	maxRequests = 10
	// longestPoll is how long one call waits for the answer.
	longestPoll = 25 * time.Second
	// readingTime is how long the operator may still be answering a request that has gone.
	readingTime = 20 * time.Second
)

// RequestPermission puts a worker's request to the operator, and waits a while for the answer.
func (o *Orchestrator) RequestPermission(ctx context.Context, caller api.Caller, r permission.Request) (permission.Answer, error) {
	if err := o.authorize(caller, policy.Ask, "ask for a permission"); err != nil {
		return permission.Answer{}, err
	}
	if err := checkRequest(r); err != nil {
		return permission.Answer{}, err
	}
	digest := hash(string(r.Kind) + " " + r.Subject)
	answer := permission.Answer{State: permission.Pending}
	err := o.commit(func(tx *transaction) (err error) {
		answer, err = tx.findOrAddRequest(caller, r, digest)
		return err
	})
	if err != nil || answer.State != permission.Pending {
		return answer, err
	}
	_, err = o.waitFor(ctx, longestPoll, eventsOf([]int64{caller.TaskID}), func() (bool, error) {
		all, err := o.board.Permissions(caller.TaskID)
		if found := requestLike(all, caller.Attempt, digest); found != nil {
			answer = found.Answer
		}
		return answer.State != permission.Pending, err
	})
	return answer, err
}

func checkRequest(r permission.Request) error {
	switch r.Kind {
	case permission.Host:
		if host, err := proxy.ParseHost(r.Subject); err != nil || host.String() != r.Subject || strings.Contains(r.Subject, "*") {
			return api.Errorf(api.Invalid, "name one host, such as example.com or example.com:8443")
		}
	case permission.Command, permission.Edit, permission.Tool:
	default:
		return api.Errorf(api.Invalid, "the kind must be host, command, edit or tool")
	}
	return api.CheckText("subject", r.Subject, permission.MaxSubject)
}

// requestLike returns the request that decides one with this digest, or nil. Only what was allowed outlasts its attempt.
func requestLike(all []bulletin.Permission, attempt int, digest string) *bulletin.Permission {
	if i := slices.IndexFunc(all, func(p bulletin.Permission) bool {
		return p.Digest == digest && (p.State == permission.Allowed || p.Attempt == attempt)
	}); i >= 0 {
		return &all[i]
	}
	return nil
}

// mayAsk reports whether anything can be granted to t. A node's owner alone decides what runs there.
func (s *Settings) mayAsk(t *bulletin.Task) bool {
	return t.Node == "" && !s.Policy.Confine(t.DataClass).Offline
}

func (tx *transaction) findOrAddRequest(caller api.Caller, r permission.Request, digest string) (permission.Answer, error) {
	denied := permission.Answer{State: permission.Denied}
	t, a, err := tx.runningTask(caller.TaskID)
	if err != nil || !tx.mayAsk(t) {
		return denied, err
	}
	all, err := tx.Permissions(t.ID)
	if found := requestLike(all, a.N, digest); found != nil {
		return found.Answer, err
	}
	notAllowed := slices.DeleteFunc(all, func(p bulletin.Permission) bool { return p.Attempt != a.N || p.State == permission.Allowed })
	if err != nil || tx.PermissionTimeout == 0 || a.Stop != "" || len(notAllowed) >= maxRequests {
		return denied, err
	}
	r.Subject = tx.sanitize(withControlsShown(r.Subject))
	p := &bulletin.Permission{
		TaskID: t.ID, Attempt: a.N, Request: r, Digest: digest, Answer: permission.Answer{State: permission.Pending}, ExpiresAt: tx.Now.Add(tx.PermissionTimeout),
	}
	return p.Answer, errors.Join(tx.SavePermission(p), tx.showNextRequest(t, a))
}

// withControlsShown spells out each character that could hide part of a command from its reader.
func withControlsShown(s string) string {
	var shown strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) || r == '\n' {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return shown.String()
}

// showNextRequest brings t up to date with its requests: it waits for the oldest that is pending, or runs again.
func (tx *transaction) showNextRequest(t *bulletin.Task, a *bulletin.Attempt) error {
	all, err := tx.Permissions(t.ID)
	if err != nil {
		return err
	}
	shown := t.PermissionID
	t.PermissionID = 0
	if i := slices.IndexFunc(all, func(p bulletin.Permission) bool { return p.State == permission.Pending }); i >= 0 {
		t.PermissionID = all[i].ID
	}
	switch {
	case t.PermissionID == shown || t.PermissionID == 0 && t.AsksQuestion():
		return tx.Emit(api.EventPermission, t)
	case t.PermissionID == 0:
		return errors.Join(tx.resume(t, a), tx.Emit(api.EventPermission, t))
	}
	if err := errors.Join(tx.suspend(t, a), tx.Emit(api.EventPermission, t), tx.Emit(api.EventEscalated, t)); err != nil || tx.withheldFor(t) != "" {
		return err
	}
	return tx.notifyMaster(t)
}

// expireRequests leaves unanswered the requests whose time has ended. It returns when the next one's will, or the zero time.
func (tx *transaction) expireRequests() (time.Time, error) {
	for {
		p, err := tx.NextToExpire()
		switch {
		case p == nil || err != nil:
			return time.Time{}, err
		case p.ExpiresAt.After(tx.Now):
			return p.ExpiresAt, nil
		}
		t, a, err := tx.runningTask(p.TaskID)
		if err != nil {
			return time.Time{}, err
		}
		p.State = permission.Unanswered
		if err := errors.Join(tx.SavePermission(p), tx.auditDecision(api.Caller{}, t, p), tx.showNextRequest(t, a)); err != nil {
			return time.Time{}, err
		}
	}
}

// Allow grants a request, for the rest of its task. One that has gone unanswered or was denied can still be
// allowed, if it is named.
func (o *Orchestrator) Allow(caller api.Caller, id int64, d api.Decision) (api.Decided, error) {
	return o.decide(caller, id, d, permission.Allowed)
}

// Deny refuses a request, for the rest of its attempt.
func (o *Orchestrator) Deny(caller api.Caller, id int64, d api.Decision) (api.Decided, error) {
	return o.decide(caller, id, d, permission.Denied)
}

func (o *Orchestrator) decide(caller api.Caller, id int64, d api.Decision, state permission.State) (decided api.Decided, err error) {
	const verb = "answer permission requests"
	if err := o.authorize(caller, policy.Administer, verb); err != nil {
		return decided, err
	}
	if d.Why != "" {
		if err := api.CheckText("reason", d.Why, permission.MaxSubject); err != nil {
			return decided, err
		}
	}
	decided.Task, err = o.editTask(caller, verb, id, func(tx *transaction, t *bulletin.Task) error {
		p, err := tx.requestMeant(t, d.Request)
		if err != nil {
			return err
		}
		decided.Answered = tx.permissionView(t, *p)
		switch {
		case p.State == state:
			return nil
		case p.State == permission.Allowed:
			return api.Errorf(api.Conflict, "request %d has been allowed already, and task %d may be using it: cancel the task to stop that", p.ID, id)
		case !tx.mayAsk(t):
			return api.Errorf(api.Refused, "task %d is now local-only or on a node, so nothing can be granted to it", id)
		}
		p.Answer = permission.Answer{State: state, Why: tx.sanitize(d.Why)}
		if err := errors.Join(tx.SavePermission(p), tx.auditDecision(caller, t, p)); err != nil {
			return err
		}
		a, err := tx.OpenAttempt(id)
		if a == nil {
			return err
		}
		// The operator is there, so those that have waited behind this one get their whole time.
		return errors.Join(tx.PostponePermissions(id, tx.Now.Add(tx.PermissionTimeout)), tx.passOnReason(caller, t, p), tx.showNextRequest(t, a))
	})
	return decided, err
}

// requestMeant returns the request that an answer is for. One that names none is refused if it may have been
// written for a request that has just gone.
func (tx *transaction) requestMeant(t *bulletin.Task, named int64) (*bulletin.Permission, error) {
	all, err := tx.Permissions(t.ID)
	if err != nil {
		return nil, err
	}
	var choices phrase.Phrase
	hasJustGone := false
	var meant *bulletin.Permission
	for i, p := range all {
		if p.ID == named || named == 0 && p.ID == t.PermissionID {
			meant = &all[i]
		}
		if p.State == permission.Pending || p.State == permission.Unanswered && p.Attempt == t.Attempts {
			state := map[permission.State]phrase.Fixed{permission.Pending: "still open", permission.Unanswered: "unanswered"}[p.State]
			choices = phrase.Sprintf("%s\n  --request %d: %s (%s)", choices, p.ID, p.Kind.Describe(p.Subject), state)
			hasJustGone = hasJustGone || p.State == permission.Unanswered && tx.Now.Sub(p.ExpiresAt) < readingTime
		}
	}
	switch {
	case meant != nil && (named != 0 || !hasJustGone):
		return meant, nil
	case named != 0:
		return nil, api.Errorf(api.NotFound, "task %d has made no request %d", t.ID, named)
	case choices.IsZero() && t.Verdict() == api.VerdictPending:
		return nil, api.Errorf(api.Conflict, "task %d asks for no permission: it is under review, and its reviewer is task %d", t.ID, t.Review.Task)
	case choices.IsZero():
		return nil, api.Errorf(api.Conflict, "task %d is %s, and asks for no permission", t.ID, t.State)
	}
	return nil, api.Stalef("a request of task %d's has gone unanswered, so nothing was done: name the one that you mean%s", t.ID, choices)
}

// passOnReason tells a worker why a host was denied. A proxy's refusal has no words that its model would see.
func (tx *transaction) passOnReason(caller api.Caller, t *bulletin.Task, p *bulletin.Permission) error {
	if p.Why == "" || p.Kind != permission.Host {
		return nil
	}
	m := &api.Message{Kind: api.KindInstruction, To: api.Recipient(t.ID), Text: "You may not reach " + p.Subject + ": " + p.Why}
	if isScript(t.Kind) { // which would fail for an instruction that it has not read
		m.Kind = api.KindNote
	}
	return tx.post(caller, m, t)
}

// auditPendingRequests records as unanswered the requests that end with t's attempt.
func (tx *transaction) auditPendingRequests(t *bulletin.Task) error {
	if t.PermissionID == 0 {
		return nil
	}
	all, err := tx.Permissions(t.ID)
	for _, p := range all {
		if err == nil && p.State == permission.Pending {
			p.State = permission.Unanswered
			err = tx.auditDecision(api.Caller{}, t, &p)
		}
	}
	return err
}

func (tx *transaction) auditDecision(caller api.Caller, t *bulletin.Task, p *bulletin.Permission) error {
	row := api.AuditRow{Action: api.AuditDeny, PromptHash: p.Digest, DetailWords: p.Kind.Noun().Words()}
	if p.State == permission.Allowed {
		row.Action = api.AuditGrant
	}
	if tx.withheldFor(t) == "" {
		row.DetailWords = phrase.Sprintf("%s %s", row.DetailWords, p.Subject)
	}
	if p.State == permission.Unanswered {
		row.DetailWords = phrase.Sprintf("%s, unanswered", row.DetailWords)
	}
	return tx.audit(caller, t, row)
}

func (s *Settings) permissionView(t *bulletin.Task, p bulletin.Permission) api.Permission {
	view := api.Permission{ID: p.ID, Kind: p.Kind, Subject: p.Subject, Grant: s.workerAt(t.Worker, t.Node).GrantLine(p.Request), ExpiresAt: p.ExpiresAt.UTC()}
	if p.Kind == permission.Host {
		view.Host = p.Subject
	}
	return view
}

// shownRequest returns the request for which t waits, or nil.
func shownRequest(board bulletin.View, t *bulletin.Task) *bulletin.Permission {
	if t.PermissionID == 0 {
		return nil
	}
	all, _ := board.Permissions(t.ID) // the task is then shown without it
	if i := slices.IndexFunc(all, func(p bulletin.Permission) bool { return p.ID == t.PermissionID }); i >= 0 {
		return &all[i]
	}
	return nil
}

// grantedHosts returns the hosts that the operator has allowed a task.
func grantedHosts(board bulletin.View, id int64) (hosts []string, err error) {
	all, err := board.Permissions(id)
	for _, p := range all {
		if p.Kind == permission.Host && p.State == permission.Allowed {
			hosts = append(hosts, p.Subject)
		}
	}
	return hosts, err
}

// auditRaise records that the operator has given t more access than it had.
func (tx *transaction) auditRaise(caller api.Caller, t *bulletin.Task, before string) error {
	if policy.Lower(before, t.Access) == t.Access {
		return nil
	}
	return tx.audit(caller, t, api.AuditRow{Action: api.AuditGrant, DetailWords: phrase.Sprintf("%s access, in place of %s", t.Access, before)})
}

// checkMayChooseAccess refuses an access that a reply or a retry names, unless it is the operator's.
func checkMayChooseAccess(caller api.Caller, access string) error {
	if access == "" {
		return nil
	}
	return policy.Allow(caller, policy.Administer, "change a task's access")
}
