// Package policy decides who may do what, with which worker, on which data. It keeps no state. A
// refusal is an api.Error that says why. Only Rules.FollowLinks, and the rules that it returns, look
// at the file system.
//
// A set of classes is a string: their names, sorted and joined by commas, as Union writes it.
package policy

import (
	"slices"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// Action is a class of operations that the same roles may perform. Nobody may do the zero value.
type Action int

// The actions.
const (
	ListTasks Action = iota + 1 // list tasks, and read the board
	post
	Ask        // put a question to the master
	Monitor    // read logs, wait, and follow events
	Direct     // delegate, retry, cancel, accept
	Administer // reload, stop, issue tokens, gc
)

var roles = map[Action][]api.Role{
	ListTasks:  {api.Operator, api.Master, api.Observer, api.Worker},
	post:       {api.Operator, api.Master, api.Worker},
	Ask:        {api.Worker},
	Monitor:    {api.Operator, api.Master, api.Observer},
	Direct:     {api.Operator, api.Master},
	Administer: {api.Operator},
}

// Allow decides whether c may perform an action, which verb names for the refusal.
func Allow(c api.Caller, action Action, verb phrase.Fixed) error {
	if slices.Contains(roles[action], c.Role) {
		return nil
	}
	if action == Ask {
		return api.Errorf(api.Refused, "only a worker can %s, from inside its task", verb)
	}
	who := phrase.Fixed("the operator")
	if slices.Contains(roles[action], api.Master) {
		who = "the master or the operator"
	}
	return api.Errorf(api.Refused, "the %s role may not %s: ask %s", c.Role, verb, who)
}

// Grant is what the operator's configuration allows of one worker.
type Grant struct {
	Worker    string // its name
	Access    string // read, edit or full
	ForMaster bool   // the master may use it
}

// Access decides whether c may put a worker to work, and returns the level at which it runs: the
// one asked for, or else the configured one. Only the operator may go above that. offered is the
// master's workers, for the refusal.
func Access(c api.Caller, g Grant, asked string, offered []string) (string, error) {
	if c.Role != api.Operator && !g.ForMaster {
		return "", api.Errorf(api.Refused, "the master may not use worker %s, which is not in available_workers (%s): pick one of those, or ask the operator",
			g.Worker, listOrNone(offered))
	}
	if asked == "" {
		return g.Access, nil
	}
	level := slices.Index(api.AccessLevels, strings.ToLower(asked))
	if level < 0 {
		return "", api.Errorf(api.Invalid, "unknown access %s", text.Choose(asked, api.AccessLevels))
	}
	if c.Role != api.Operator && level > slices.Index(api.AccessLevels, g.Access) {
		return "", api.Errorf(api.Refused, "worker %s is limited to %s access in AGENT.yaml: only the operator can give it %s", g.Worker, g.Access, api.AccessLevels[level])
	}
	return api.AccessLevels[level], nil
}

// Lower returns the lesser of two access levels. One that is unknown is below them all.
func Lower(a, b string) string {
	if slices.Index(api.AccessLevels, a) < slices.Index(api.AccessLevels, b) {
		return a
	}
	return b
}

// Accept decides whether c may accept a task that has ended badly. checksEscalate says that a failed
// check or review goes to the operator. A task whose check or review never finished is then the operator's too.
func Accept(c api.Caller, t api.Task, checksEscalate bool) error {
	switch {
	case c.Role == api.Operator:
	case t.Escalated:
		return api.Errorf(api.Refused, "task %d was escalated, so only the operator can accept it: tell them, or have it run again", t.ID)
	case !checksEscalate || t.State == api.Done:
	case t.Check != "" && t.CheckResult != api.CheckPassed:
		return api.Errorf(api.Refused, "task %d has not passed its check, so only the operator can accept it: tell them, or have it run again", t.ID)
	case t.Review != nil && t.Review.Verdict != api.VerdictApprove:
		return api.Errorf(api.Refused, "task %d has not been approved by its reviewer, so only the operator can accept it: tell them, or have it run again", t.ID)
	}
	return nil
}

// MayPost decides whether c may post a message of this kind. An instruction can make another task
// run again, so a worker may not post one.
func MayPost(c api.Caller, kind string) error {
	if kind == api.KindInstruction {
		return Allow(c, Direct, "post instructions")
	}
	return Allow(c, post, "post")
}

func listOrNone(names []string) phrase.Phrase {
	if len(names) == 0 {
		return phrase.Sprintf("none")
	}
	return phrase.Text(strings.Join(names, ", "))
}
