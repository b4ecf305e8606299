//go:build e2e

package dashboard_test

import (
	"path/filepath"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestTheSwitcherShowsOtherProjectsAndStartsOnlyTheOneThatIsOpened(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	shop := product.In(t, filepath.Join(filepath.Dir(p.Dir), "shop"), p.Env, "")
	blog := product.In(t, filepath.Join(filepath.Dir(p.Dir), "<b>blog"), p.Env, "")
	shop.Expect(shop.Shell("exit 1", "--title", "Mend the cart"), api.NeedsReview, "")
	blog.Expect(blog.Shell("true"), api.Done, "")
	shop.Run("stop")
	blog.Run("stop")

	page := signedIn(t, p)
	page.See(".switcher .count", "1")
	page.Click("Switch project")
	page.See(".projects", "1 failed")
	page.See(".projects", "<b>blog")
	if shop.Status().Running {
		t.Fatal("listing it has started its hub")
	}
	page.Click("shop")
	page.See(".group-attention", "Mend the cart")
	page.See(".switcher", "shop")
	if blog.Status().Running {
		t.Error("a hub that nobody asked for was started")
	}
	page.Click("Switch project")
	page.Click(filepath.Base(p.Dir))
	page.See("main", "No tasks yet")
}
