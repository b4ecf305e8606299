package fetch

import (
	"context"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/publicsuffix"

	"oyakata/internal/phrase"
	"oyakata/internal/wait"
	"oyakata/internal/webtext"
)

// visit is a request and the redirects that follow from it.
type visit struct {
	robots         bool           // it is for robots.txt, which has its own limits and needs no permission
	html           bool           // nothing but HTML will do
	credentialHost string         // the host and port that may be sent credentials; "" once a redirect has left it
	jar            http.CookieJar // some sites redirect until their cookie comes back
}

func newVisit(u *url.URL) *visit {
	jar, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // never fails
	return &visit{credentialHost: u.Host, jar: jar}
}

// reply is a server's answer. Only a success has a body.
type reply struct {
	url         *url.URL
	status      int
	header      http.Header
	contentType string
	body        []byte
	sent        credentials
}

type statusError int

func (s statusError) Error() string { return s.Words().String() }

func (s statusError) Words() phrase.Phrase {
	return phrase.Sprintf("the server answered HTTP %s", strings.TrimSpace(fmt.Sprint(int(s), " ", http.StatusText(int(s)))))
}

func (r *reply) ok() bool { return r.status/100 == 2 }

func (r *reply) redirects() bool {
	switch r.status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return r.header.Get("Location") != ""
	}
	return false
}

// redirectTarget returns the address that the answer sends a reader on to, or "".
func (r *reply) redirectTarget() string {
	if r.redirects() {
		return r.header.Get("Location")
	}
	refresh := webtext.ParseRefresh(r.header.Get("Refresh"), r.url.String())
	if r.ok() && refresh.IsPrompt() && strings.Contains(r.contentType, "html") {
		return refresh.Target
	}
	return ""
}

func (r *reply) err() error {
	err := statusError(r.status)
	if name := variableSuffix(r.url.Hostname()); r.status == http.StatusUnauthorized && name != "" {
		return phrase.Errorf("%w; its credentials go in HERMES_AUTH_%s or HERMES_COOKIE_%[2]s", err, name)
	}
	return err
}

func (f *Fetcher) get(ctx context.Context, u *url.URL) (Document, error) {
	return f.getDocument(ctx, newVisit(u), u)
}

func (f *Fetcher) getWithoutCredentials(ctx context.Context, u *url.URL) (Document, error) {
	v := newVisit(u)
	v.credentialHost = ""
	return f.getDocument(ctx, v, u)
}

func (f *Fetcher) getDocument(ctx context.Context, v *visit, u *url.URL) (Document, error) {
	r, err := f.getPage(ctx, v, u)
	if err != nil {
		return Document{}, err
	}
	return Document{URL: withoutFragment(r.url).String(), ContentType: r.contentType, Body: r.body}, nil
}

// getPage follows redirects from u, and returns an error unless the last answer is a success.
func (f *Fetcher) getPage(ctx context.Context, v *visit, u *url.URL) (*reply, error) {
	r, err := f.followRedirects(ctx, v, u)
	if err == nil && !r.ok() {
		return nil, r.err()
	}
	return r, err
}

// followRedirects returns the first answer that is not a redirect.
func (f *Fetcher) followRedirects(ctx context.Context, v *visit, u *url.URL) (*reply, error) {
	for range maxRedirects + 1 {
		r, err := f.requestWithRetry(ctx, v, u)
		if err != nil {
			return nil, err
		}
		target := r.redirectTarget()
		if target == "" {
			return r, nil
		}
		if u, err = parseURL(u, target); err != nil {
			return nil, phrase.Errorf("follow a redirect: %w", err)
		}
	}
	return nil, phrase.Errorf("the page redirects more than %d times", maxRedirects)
}

// requestWithRetry requests u if robots.txt allows, and once more if the server names a short wait.
func (f *Fetcher) requestWithRetry(ctx context.Context, v *visit, u *url.URL) (*reply, error) {
	if u.Host != v.credentialHost {
		v.credentialHost = ""
	}
	var gap time.Duration
	if !v.robots {
		var err error
		if gap, err = f.checkRobots(ctx, u); err != nil {
			return nil, err
		}
	}
	r, err := f.requestOnce(ctx, v, u, gap)
	if err != nil {
		return nil, err
	}
	if after, ok := r.retryAfter(); ok && after <= f.limits.retryAfter {
		f.log.Info("the server is busy; trying once more", "host", u.Host, "after", after)
		return f.requestOnce(ctx, v, u, gap)
	}
	return r, nil
}

// retryAfter returns how long a busy server asks to be left alone, and whether it does.
func (r *reply) retryAfter() (time.Duration, bool) {
	if r.status != http.StatusTooManyRequests && r.status != http.StatusServiceUnavailable {
		return 0, false
	}
	return wait.RetryAfter(r.header, time.Now())
}

// requestOnce makes one request and reads its answer. The timeout starts only when the request's turn at the
// host has come.
func (f *Fetcher) requestOnce(ctx context.Context, v *visit, u *url.URL, gap time.Duration) (*reply, error) {
	release, err := f.waitForTurn(ctx, u, gap)
	if err != nil {
		return nil, err
	}
	defer release()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	startClock := func(limit time.Duration) *time.Timer {
		return time.AfterFunc(limit, func() { cancel(timeoutError(limit)) })
	}
	limit := f.limits.pageTimeout
	if v.robots {
		limit = f.limits.robotsTimeout
	}
	clock := startClock(limit)
	defer clock.Stop()

	request, sent, err := f.newRequest(ctx, v, u)
	if err != nil {
		return nil, err
	}
	response, err := f.network.send(request, sent.isSet())
	if err != nil {
		return nil, causeOr(ctx, err)
	}
	defer response.Body.Close()
	v.jar.SetCookies(u, response.Cookies())
	r := &reply{url: u, status: response.StatusCode, header: response.Header, sent: sent}
	if after, ok := r.retryAfter(); ok {
		f.pause(u, min(after, f.limits.retryAfter))
	}
	if !r.ok() {
		return r, nil
	}
	if v.robots {
		r.body, err = readRobots(response.Body)
	} else {
		var b *body
		if b, err = openBody(response, v.html); err != nil {
			return nil, causeOr(ctx, err)
		}
		if b.pdf && clock.Stop() {
			defer startClock(f.limits.pdfTimeout).Stop()
		}
		r.contentType = b.contentType
		r.body, err = b.read(f.limits)
	}
	if err != nil {
		return nil, causeOr(ctx, err)
	}
	return r, nil
}

// newRequest builds the request for u, and also returns the credentials that it carries.
func (f *Fetcher) newRequest(ctx context.Context, v *visit, u *url.URL) (*http.Request, credentials, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, credentials{}, err
	}
	r.Header.Set("User-Agent", f.agent)
	r.Header.Set("Accept", "text/html,application/xhtml+xml,application/pdf;q=0.9,text/*;q=0.8,*/*;q=0.5")
	var c credentials
	if u.Host == v.credentialHost {
		c = credentialsFor(f.env, u.Hostname())
	}
	if c.isSet() && !f.network.canSendCredentials(ctx, u) {
		f.log.Warn("credentials are withheld over plain http", "host", u.Host)
		c = credentials{}
	}
	if c.authorization != "" {
		r.Header.Set("Authorization", c.authorization)
	}
	if c.cookie != "" {
		r.Header.Set("Cookie", c.cookie)
	}
	for _, cookie := range v.jar.Cookies(u) {
		r.AddCookie(cookie)
	}
	return r, c, nil
}
