package bulletin

import (
	"errors"

	"oyakata/internal/api"
)

// releasedFormat is the last that lacks the holds, and the state of changes.
const releasedFormat = 5

// ReadBacklog counts what is open on the board at path, without changing or upgrading it. Another
// process may have it open.
func ReadBacklog(path string) (b api.Backlog, err error) {
	if err := checkFormat(path); err != nil || isUnmade(path) {
		return b, err
	}
	db := connect(path, "mode=ro", 1)
	defer db.Close()
	var format int
	if err := db.QueryRow("PRAGMA user_version").Scan(&format); err != nil || format == 0 {
		return b, err
	}
	toDecide := awaitsDecision
	if format <= releasedFormat {
		toDecide = `to_release OR unmerged AND state = 'done'`
	}
	count := func(into *int, selection string) {
		err = errors.Join(err, db.QueryRow(`SELECT count(*) FROM `+selection).Scan(into))
	}
	count(&b.Questions, `tasks WHERE state = 'waiting'`)
	count(&b.Failed, `tasks WHERE state = 'needs_review'`)
	count(&b.ToDecide, `tasks WHERE (`+toDecide+`) AND +state NOT IN ('waiting', 'needs_review')`)
	count(&b.Running, `tasks WHERE state = 'running'`)
	count(&b.Queued, `tasks WHERE state = 'queued'`)
	if format > releasedFormat {
		count(&b.Accounts, `holds WHERE ended_at = 0 AND cause IN ('no_credits', 'expired_login')`)
	}
	if err != nil {
		return api.Backlog{}, unreadable(path, err)
	}
	b.NeedsYou = b.Questions + b.Failed + b.ToDecide + b.Accounts
	return b, nil
}
