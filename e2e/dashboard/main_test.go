//go:build e2e

// Package dashboard_test drives the dashboard in a real browser.
package dashboard_test

import (
	"os"
	"testing"

	"oyakata/internal/testkit"
	"oyakata/internal/testkit/browser"
	"oyakata/internal/testkit/product"
)

func TestMain(m *testing.M) { os.Exit(product.Run(func() int { return testkit.Run(m.Run) })) }

// signedIn shows a project's overview.
func signedIn(t *testing.T, p *product.Project) *browser.Page {
	page := browser.New(t)
	page.Open(p.Run("dashboard"))
	page.See("header", "Live")
	return page
}

func open(t *testing.T, agentYAML string) (*product.Project, *browser.Page) {
	t.Parallel()
	p := product.New(t, agentYAML)
	return p, signedIn(t, p)
}
