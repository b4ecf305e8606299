//go:build e2e

package dashboard_test

import (
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestPermissionRequestsAreAllowedAndDenied(t *testing.T) {
	p, page := open(t, "")
	id := p.Shell(product.AskPermission("host", "packages.example") + product.AskPermission("command", "rm <b>all</b>"))
	page.See("[role=group]", "workers: {shell: {network: [packages.example]}}")
	page.Until(`!document.querySelector("[role=group] button.primary").disabled`)
	page.Click("Allow for this task")
	page.See("[role=group]", "rm <b>all</b>")
	page.Open(p.Status().URL + "/tasks/1")
	page.Fill("Why not (optional)", "keep them")
	page.Click("Deny")
	product.Contains(t, p.Expect(id, api.Done, "").Result, `{"state":"allowed"}`, `{"state":"denied","why":"keep them"}`)
}
