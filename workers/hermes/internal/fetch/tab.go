package fetch

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	cdpfetch "github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/inspector"
	cdpnetwork "github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"oyakata/internal/phrase"
)

const maxEvents = 4096 // waiting for an answer

// tab answers the requests and dialogs of one page in the browser. Frames and workers can make requests that
// it does not see, so the address guard is enforced by the relay instead.
type tab struct {
	f       *Fetcher
	start   *url.URL
	trusted string // the origin that has credentials, or ""
	frame   cdp.FrameID
	fail    context.CancelCauseFunc
	events  chan any
	workers sync.WaitGroup

	// These belong to answerEvents.
	visit       *visit
	first       *reply // until the browser has asked for it
	current     *reply
	navigations int

	mu          sync.Mutex
	loading     map[cdpnetwork.RequestID]bool
	navigating  bool
	navigatedAt time.Time
}

func newTab(f *Fetcher, v *visit, first *reply) *tab {
	t := &tab{f: f, start: first.url, visit: v, first: first, events: make(chan any, maxEvents), loading: map[cdpnetwork.RequestID]bool{}}
	if first.sent.isSet() {
		t.trusted = origin(first.url)
	}
	return t
}

// observe runs in chromedp's reading loop, so it must not wait.
func (t *tab) observe(event any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch e := event.(type) {
	case *cdpnetwork.EventRequestWillBeSent:
		// The end of a worker's script, which has no loader, is reported elsewhere.
		if e.LoaderID != "" && len(t.loading) < maxEvents &&
			(e.Type == cdpnetwork.ResourceTypeScript || e.Type == cdpnetwork.ResourceTypeXHR || e.Type == cdpnetwork.ResourceTypeFetch) {
			t.loading[e.RequestID] = true
		}
	case *cdpnetwork.EventLoadingFinished:
		delete(t.loading, e.RequestID)
	case *cdpnetwork.EventLoadingFailed:
		delete(t.loading, e.RequestID)
	case *page.EventFrameNavigated:
		if e.Frame.ParentID == "" {
			clear(t.loading)
		}
	case *inspector.EventTargetCrashed:
		t.fail(phrase.Errorf("the page crashed its tab"))
	case *cdpfetch.EventRequestPaused, *page.EventJavascriptDialogOpening:
		select {
		case t.events <- event:
		default:
			t.fail(phrase.Errorf("the page makes too many requests"))
		}
	}
}

// activity reports whether scripts or data are on their way, when the tab last got a new page,
// and whether it is getting one now.
func (t *tab) activity() (loading bool, navigatedAt time.Time, navigating bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.loading) > 0, t.navigatedAt, t.navigating
}

func (t *tab) setNavigating(navigating bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.navigating, t.navigatedAt = navigating, time.Now()
}

// answerEvents answers the tab's events until ctx ends. It ignores the errors of its answers, since the page
// may have withdrawn a request meanwhile.
func (t *tab) answerEvents(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-t.events:
			switch e := event.(type) {
			case *cdpfetch.EventRequestPaused:
				t.answer(ctx, e)
			case *page.EventJavascriptDialogOpening:
				leave := e.Type == page.DialogTypeBeforeunload
				_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: leave})
			}
		}
	}
}

func (t *tab) answer(ctx context.Context, e *cdpfetch.EventRequestPaused) {
	isPage := e.ResourceType == cdpnetwork.ResourceTypeDocument && e.FrameID == t.frame
	switch {
	case isPage && e.Request.Method == http.MethodGet:
		t.setNavigating(true)
		defer t.setNavigating(false)
		if err := t.navigate(ctx, e); err != nil {
			t.fail(err)
		}
	case isPage, // a form that submits itself
		e.ResourceType == cdpnetwork.ResourceTypeImage, e.ResourceType == cdpnetwork.ResourceTypeMedia,
		e.ResourceType == cdpnetwork.ResourceTypeFont, e.ResourceType == cdpnetwork.ResourceTypePing:
		_, _ = chromedp.Call(ctx, cdpfetch.FailRequest, cdpfetch.FailRequestParams{RequestID: e.RequestID, ErrorReason: cdpnetwork.ErrorReasonAborted})
	default:
		_, _ = chromedp.Call(ctx, cdpfetch.ContinueRequest, cdpfetch.ContinueRequestParams{RequestID: e.RequestID, Headers: t.headersWithCredentials(e)})
	}
}

// headersWithCredentials returns the headers, with credentials, for a request that the trusted page makes of
// its own origin; otherwise nil, which changes nothing. The browser drops them at a redirect.
func (t *tab) headersWithCredentials(e *cdpfetch.EventRequestPaused) (headers []*cdpfetch.HeaderEntry) {
	if t.current == nil || t.current.sent.authorization == "" || origin(t.current.url) != t.trusted ||
		e.FrameID != t.frame || e.RedirectedRequestID != "" || !strings.HasPrefix(e.Request.URL, t.trusted+"/") {
		return nil
	}
	for name, value := range e.Request.Headers {
		if strings.EqualFold(name, "Authorization") {
			return nil
		}
		headers = append(headers, &cdpfetch.HeaderEntry{Name: name, Value: fmt.Sprint(value)})
	}
	return append(headers, &cdpfetch.HeaderEntry{Name: "Authorization", Value: t.current.sent.authorization})
}

// navigate answers the tab's request for a page: the first one, or one that a script leads to.
func (t *tab) navigate(ctx context.Context, e *cdpfetch.EventRequestPaused) error {
	r := t.first
	t.first = nil
	if r != nil {
		t.setUserCookies(ctx, r)
	} else {
		var err error
		if r, err = t.next(ctx, e.Request); err != nil {
			return err
		}
	}
	t.current = r
	var headers []*cdpfetch.HeaderEntry
	if r.ok() {
		r.header.Set("Content-Type", r.contentType)
	}
	for _, name := range []string{"Content-Type", "Content-Language", "Location", "Refresh", "Set-Cookie"} {
		for _, value := range r.header.Values(name) {
			headers = append(headers, &cdpfetch.HeaderEntry{Name: name, Value: strings.ToValidUTF8(value, "")})
		}
	}
	status, body := r.status, r.body
	if r.ok() {
		status = http.StatusOK
	}
	if len(body) == 0 {
		body = []byte("\n") // with no body, the browser would make the request itself
	}
	_, _ = chromedp.Call(ctx, cdpfetch.FulfillRequest, cdpfetch.FulfillRequestParams{RequestID: e.RequestID, ResponseCode: int64(status), ResponseHeaders: headers, Body: body})
	return nil
}

// next fetches a page that a script or a redirect leads the tab to, under the same rules as the first.
func (t *tab) next(ctx context.Context, request *cdpnetwork.Request) (*reply, error) {
	t.navigations++
	if t.navigations > maxRedirects {
		return nil, phrase.Errorf("the page redirects more than %d times", maxRedirects)
	}
	u, err := parseURL(nil, request.URL)
	if err != nil {
		return nil, err
	}
	// From here on the browser keeps the cookies, since scripts set some.
	credentialHost := t.visit.credentialHost
	t.visit = newVisit(u)
	t.visit.credentialHost, t.visit.html = credentialHost, true
	if line, ok := request.Headers["Cookie"].(string); ok {
		cookies, _ := http.ParseCookie(line)
		t.visit.jar.SetCookies(u, cookies)
	}
	r, err := t.f.requestWithRetry(ctx, t.visit, u)
	if err == nil && !r.ok() && !r.redirects() {
		err = r.err()
	}
	return r, err
}

// setUserCookies hands the user's cookies to the browser: for this host alone, hidden from scripts,
// and not for requests that other sites make.
func (t *tab) setUserCookies(ctx context.Context, r *reply) {
	for pair := range strings.SplitSeq(r.sent.cookie, ";") {
		name, value, ok := strings.Cut(strings.TrimSpace(pair), "=")
		if !ok {
			continue
		}
		cookie := cdpnetwork.SetCookieParams{
			Name: name, Value: value, URL: origin(r.url), Path: "/",
			HTTPOnly: new(true), Secure: new(r.url.Scheme == "https"), SameSite: cdpnetwork.CookieSameSiteStrict,
		}
		if _, err := chromedp.Call(ctx, cdpnetwork.SetCookie, cookie); err != nil {
			t.f.log.Warn("the browser did not take a cookie", "host", r.url.Host)
		}
	}
}
