//go:build e2e

package dashboard_test

import (
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestTheSwitcherShowsOtherProjectsAndStartsOnlyTheOneThatIsOpened(t *testing.T) {
	t.Parallel()
	p := product.New(t, "").Sibling("first")
	shop, blog := p.Sibling("shop"), p.Sibling("<b>blog")
	p.Expect(p.Shell("true", "--title", "Where it began"), api.Done, "")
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
	page.Click("first")
	page.See("main", "Where it began")
}
