package policy

import (
	"slices"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// UnknownClass is the Rule of a Refusal for a class that does not exist. The message of such a Refusal
// repeats what the caller typed.
const UnknownClass = "unknown class"

// Refusal is a refusal by class, with what the audit trail records of it.
type Refusal struct {
	Label
	Worker string // the worker that was refused the data
	reason *api.Error
}

// Error says why, without repeating what matched.
func (r *Refusal) Error() string { return r.reason.Message }

// Words is Error for a reader of either language.
func (r *Refusal) Words() phrase.Phrase { return r.reason.Words() }

// Unwrap gives the error its api.Code.
func (r *Refusal) Unwrap() error { return r.reason }

// Refuse returns a *Refusal, with the code api.Refused and a message formatted as by phrase.Sprintf.
func Refuse(l Label, worker, english string, args ...any) error {
	return &Refusal{l, worker, api.NewError(api.Refused, phrase.Sprintf(english, args...))}
}

// Route decides whether a worker may take data with this label, and returns the label to store. If the
// class Public exists, a task without a class gets it, unless the task is exempt. The error is a *Refusal.
func (r Rules) Route(l Label, worker string, locality api.Locality, exempt bool) (Label, error) {
	var names, allowed []string
	for _, c := range r.Classes {
		names = append(names, c.Name)
	}
	if l.Classes == "" && !exempt && slices.Contains(names, Public) {
		l = l.With(Public, "unlabelled")
	}
	if l.Classes == "" || l.Classes == Public && !slices.Contains(names, Public) {
		return l, nil
	}
	localOnly := ""
	for n, name := range classNames(l.Classes) {
		i := slices.Index(names, name)
		if i < 0 {
			return l, Refuse(Label{Rule: UnknownClass}, worker, "unknown data class %s (classes are set under security_policy in AGENT.yaml)", text.Choose(name, names))
		}
		c := r.Classes[i]
		if n == 0 {
			allowed = slices.Clone(c.Workers)
		}
		allowed = slices.DeleteFunc(allowed, func(w string) bool { return !slices.Contains(c.Workers, w) })
		if c.LocalOnly {
			localOnly = name
		}
	}
	switch {
	case !slices.Contains(allowed, worker):
		return l, Refuse(l, worker, "%s data may not go to worker %s (rule: %s): the allowed workers are %s", l.Classes, worker, l.Rule, listOrNone(allowed))
	case localOnly != "" && locality != api.Local:
		return l, Refuse(l, worker, "%s data is local-only (rule: %s), and worker %s is not local: its model is on another machine, or is forwarded to a cloud. The allowed workers are %s; for a server of your own, set locality: local",
			localOnly, l.Rule, worker, listOrNone(allowed))
	}
	return l, nil
}

// Unusable reports whether no task could be given to a worker: every task has a class, since Public
// exists, and no class allows the worker.
func (r Rules) Unusable(worker string) bool {
	return slices.ContainsFunc(r.Classes, func(c Class) bool { return c.Name == Public }) && r.Unlisted(worker)
}

// Unlisted reports whether there are classes, and none allows a worker.
func (r Rules) Unlisted(worker string) bool {
	return len(r.Classes) > 0 && !slices.ContainsFunc(r.Classes, func(c Class) bool { return slices.Contains(c.Workers, worker) })
}
