package client

import (
	"context"
	"time"

	"oyakata/internal/api"
)

// Audit hands each page of the rows that q selects to each, newest first, until it has given
// q.Limit rows or, without a limit, all. It reports whether older rows remain.
func (c *Client) Audit(ctx context.Context, q api.AuditQuery, each func([]api.AuditRow) error) (more bool, err error) {
	for given := 0; ; {
		page, err := get[api.AuditPage](ctx, c, "audit?"+query(
			"task_id", q.TaskID, "action", q.Action, "class", q.Class, "worker", q.Worker, "who", q.Who,
			"since", timestamp(q.Since), "until", timestamp(q.Until), "before", q.Before, "limit", min(max(q.Limit-given, 0), api.MaxList)))
		if err != nil {
			return false, err
		}
		given += len(page.Rows)
		q.Before = page.Before
		if err := each(page.Rows); err != nil || q.Before == 0 || q.Limit > 0 && given >= q.Limit {
			return q.Before != 0, err
		}
	}
}

// VerifyAudit checks the audit trail's chain.
func (c *Client) VerifyAudit(ctx context.Context) (api.AuditVerdict, error) {
	return do[api.AuditVerdict](ctx, c, call{path: "audit/verify", blocks: 10 * time.Minute})
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}
