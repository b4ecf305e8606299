package orchestrator

import (
	"cmp"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/workers"
)

// chooseCheck gives t the project's default check, if it names none and its changes would be known.
func (s *Settings) chooseCheck(t *bulletin.Task, asked string) {
	traits := workers.TraitsOf(t.Kind)
	changesFiles := !traits.Ticket && !traits.ChangesNoFiles && t.Access != "read" && t.WithheldFor == ""
	if asked == "" && changesFiles && (t.HasCopy() || !traits.Script) {
		t.Check = s.Check
	}
}

// checkFix refuses rounds of mending that t could never have.
func checkFix(t *bulletin.Task, fix *int) error {
	switch {
	case fix == nil || *fix == 0:
	case *fix < 0 || *fix > api.MaxFixes:
		return api.Errorf(api.Invalid, "fix is a number of rounds between 0 and %d", api.MaxFixes)
	case isScript(t.Kind):
		return api.Errorf(api.Invalid, "a script cannot mend its own work: leave fix out, or give the task to an agent")
	case t.Check == "" && t.Review == nil:
		return api.Errorf(api.Invalid, "fix sends back a failed check or review, and this task has neither: name a check or a reviewer")
	}
	return nil
}

// sendBackToMend queues t again, in the same conversation, if its check has failed or its reviewer has
// rejected it, and it has a round of mending left. Its brief will have the output or the findings.
func (tx *transaction) sendBackToMend(t *bulletin.Task) (sent bool, err error) {
	fault := "Your work has failed its check"
	switch {
	case t.Reason != api.ReasonValidation || isScript(t.Kind):
		return false, nil
	case t.CheckResult == api.CheckFailed:
	case t.Verdict() == api.VerdictReject:
		fault = "The reviewer has rejected your work"
	default:
		return false, nil
	}
	delegation, err := tx.Delegation(t.ID)
	if err != nil || t.Fixes >= *cmp.Or(delegation.Fix, &tx.Fix) {
		return false, err
	}
	t.Fixes++
	t.FollowUp = fault + ", as shown above. Mend the cause, without weakening any test or check, then report on the whole task again."
	return true, tx.requeueAtFront(t)
}
