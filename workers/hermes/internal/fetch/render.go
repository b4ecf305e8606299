package fetch

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/url"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	cdpfetch "github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/wait"
)

const (
	pollInterval = 100 * time.Millisecond
	quietTime    = 500 * time.Millisecond

	// A page with little text is probably a placeholder, and gets longer to change.
	thinText      = 200
	thinQuietTime = 2 * time.Second
)

//go:embed snapshot.js
var snapshotScript string

// render first fetches the page as Get does, so that the same rules hold and no tab is kept waiting for a
// host. It then opens a tab, and answers the tab's request with that page.
func (f *Fetcher) render(ctx context.Context, u *url.URL) (Document, error) {
	if _, err := findBrowser(f.browser.path, f.env); err != nil {
		return Document{}, err
	}
	v := newVisit(u)
	v.html = true
	first, err := f.getPage(ctx, v, u)
	if err != nil {
		return Document{}, err
	}
	if err := f.tabs.acquire(ctx); err != nil {
		return Document{}, err
	}
	defer f.tabs.release()
	b, err := f.browser.get(ctx)
	if err != nil {
		return Document{}, err
	}
	t := newTab(f, v, first)
	tabProxy, err := startRelay(f.network, t.trusted, f.log)
	if err != nil {
		return Document{}, phrase.Errorf("start the browser's proxy: %w", err)
	}
	defer tabProxy.close()

	// A browser context shares no cookies, storage or workers with another.
	tabCtx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithRuntimeDisabled(), chromedp.WithListener(t.observe),
		chromedp.WithNewBrowserContext(func(p *target.CreateBrowserContextParams) {
			p.ProxyServer, p.ProxyBypassList = tabProxy.url, noBypass
		}))
	defer closeTab()
	work, fail := context.WithCancelCause(tabCtx)
	t.fail = fail
	defer context.AfterFunc(ctx, func() { fail(context.Cause(ctx)) })()
	defer time.AfterFunc(f.limits.renderTimeout, func() { fail(timeoutError(f.limits.renderTimeout)) }).Stop()
	defer t.workers.Wait()
	defer fail(nil)

	doc, err := t.read(work)
	if err != nil && b.ctx.Err() != nil {
		return Document{}, phrase.Errorf("the browser died while it read the page")
	}
	if err = causeOr(work, err); err != nil {
		return Document{}, err
	}
	return doc, nil
}

func (t *tab) read(ctx context.Context) (Document, error) {
	if err := t.open(ctx); err != nil {
		return Document{}, phrase.Errorf("open a tab: %w", err)
	}
	result, err := chromedp.Call(ctx, page.Navigate, page.NavigateParams{URL: t.start.String()})
	if err != nil {
		return Document{}, phrase.Errorf("open the page: %w", err)
	}
	if result.ErrorText != "" {
		return Document{}, phrase.Errorf("the browser cannot open the page: %s", text.Line(result.ErrorText, 100))
	}
	if err := t.waitUntilSettled(ctx); err != nil {
		return Document{}, err
	}
	var snapshot struct{ URL, HTML string }
	limit := t.f.limits.pageSize
	if err := t.evaluate(ctx, fmt.Sprintf("(%s)(%d)", snapshotScript, limit), &snapshot); err != nil {
		return Document{}, phrase.Errorf("read the page from the browser: %w", err)
	}
	u, err := parseURL(nil, snapshot.URL)
	if err != nil {
		return Document{}, phrase.Errorf("follow the page's script: %w", err)
	}
	return Document{URL: u.String(), ContentType: "text/html; charset=utf-8", Body: []byte(text.Head(snapshot.HTML, limit))}, nil
}

func (t *tab) open(ctx context.Context) error {
	if err := chromedp.Do(ctx); err != nil {
		return err
	}
	c := chromedp.FromContext(ctx)
	t.frame = cdp.FrameID(c.Target.TargetID)
	deny := cdpbrowser.SetDownloadBehaviorParams{Behavior: cdpbrowser.SetDownloadBehaviorBehaviorDeny, BrowserContextID: c.BrowserContextID}
	if _, err := chromedp.CallBrowser(ctx, cdpbrowser.SetDownloadBehavior, deny); err != nil {
		return err
	}
	t.workers.Go(func() { t.answerEvents(ctx) })
	_, err := chromedp.Call(ctx, cdpfetch.Enable, cdpfetch.EnableParams{})
	return err
}

// waitUntilSettled waits until nothing is loading and the text has stopped changing. A page that never
// rests is read as it stands when the time is up.
func (t *tab) waitUntilSettled(ctx context.Context) error {
	type state struct {
		Ready    bool
		URL      string
		Text     int
		Elements int
	}
	const probe = `({ready: document.readyState != "loading", url: location.href,
		text: document.body?.innerText.length ?? 0, elements: document.getElementsByTagName("*").length})`
	var last state
	start, changed := time.Now(), time.Now()
	for {
		var now state
		err := t.evaluate(ctx, probe, &now) // fails for a moment when the page moves on
		loading, navigatedAt, navigating := t.activity()
		if err != nil || !now.Ready || loading || navigating || now != last {
			last, changed = now, time.Now()
		}
		quiet := quietTime
		if now.Text < thinText {
			quiet = thinQuietTime
		}
		limit := t.f.limits.settleTimeout
		if time.Since(changed) >= quiet || !navigating && time.Since(start) >= limit && time.Since(navigatedAt) >= limit {
			return nil
		}
		if err := wait.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// evaluate runs a script in a world of its own, where the page cannot have redefined anything.
func (t *tab) evaluate(ctx context.Context, script string, into any) error {
	world, err := chromedp.Call(ctx, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: t.frame, WorldName: agentName})
	if err != nil {
		return err
	}
	r, err := chromedp.Call(ctx, runtime.Evaluate, runtime.EvaluateParams{Expression: script, ContextID: world.ExecutionContextID, ReturnByValue: new(true)})
	if err != nil {
		return err
	}
	if r.ExceptionDetails != nil {
		return phrase.Errorf("the document cannot be read as HTML")
	}
	return json.Unmarshal(r.Result.Value, into)
}
