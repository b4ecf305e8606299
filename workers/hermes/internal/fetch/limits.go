package fetch

import (
	"context"
	"net/url"
	"time"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/wait"
)

const (
	maxRequests  = 32
	maxPerHost   = 2
	maxTabs      = 4
	maxRedirects = 10
	maxURL       = 8 << 10
	maxRobots    = 512 << 10
	maxPDF       = 32 << 20
)

// limits are the bounds that tests shorten. The timeouts do not include the wait for a turn at a host.
type limits struct {
	pageSize, pdfSize                      int
	pageTimeout, pdfTimeout, robotsTimeout time.Duration // for one request
	pace                                   time.Duration // between the starts of two requests to a host
	crawlDelay, retryAfter                 time.Duration // the most that a server may ask for
	settleTimeout, renderTimeout           time.Duration
}

func defaultLimits() limits {
	return limits{
		pageSize: 5 << 20, pdfSize: maxPDF,
		pageTimeout: 30 * time.Second, pdfTimeout: 90 * time.Second, robotsTimeout: 10 * time.Second,
		pace:       500 * time.Millisecond,
		crawlDelay: 10 * time.Second, retryAfter: 15 * time.Second,
		settleTimeout: 10 * time.Second, renderTimeout: 45 * time.Second,
	}
}

// timeoutError reports a page that took too long. It does not wrap context.DeadlineExceeded, which callers
// take to mean their own deadline.
func timeoutError(limit time.Duration) error {
	return phrase.Errorf("the page did not arrive within %s", text.Span(limit))
}

type semaphore chan struct{}

func (s semaphore) acquire(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s semaphore) release() { <-s }

// host is the queue for one server.
type host struct {
	slots      semaphore
	nextInLine semaphore // held by the request that goes next; guards last
	last       time.Time // when the latest page was asked for
	pause      time.Time // until when the server asked to be left alone; guarded by Fetcher.mu
}

func (f *Fetcher) host(u *url.URL) *host {
	name := u.Hostname()
	if isLoopbackName(name) {
		name = u.Host // each port here is another server
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hosts[name] == nil {
		f.hosts[name] = &host{slots: make(semaphore, maxPerHost), nextInLine: make(semaphore, 1)}
	}
	return f.hosts[name]
}

// waitForTurn blocks until a request may go to u's host, at least gap after the last request that had a gap.
// The caller calls release when the request has ended. While a request waits for its host, it holds none of
// the slots that all hosts share.
func (f *Fetcher) waitForTurn(ctx context.Context, u *url.URL, gap time.Duration) (release func(), err error) {
	h := f.host(u)
	if err := h.nextInLine.acquire(ctx); err != nil {
		return nil, err
	}
	defer h.nextInLine.release()
	if err := h.slots.acquire(ctx); err != nil {
		return nil, err
	}
	err = wait.Sleep(ctx, time.Until(h.last.Add(gap)))
	if err == nil {
		f.mu.Lock()
		pause := h.pause
		f.mu.Unlock()
		err = wait.Sleep(ctx, time.Until(pause))
	}
	if err == nil {
		err = f.slots.acquire(ctx)
	}
	if err != nil {
		h.slots.release()
		return nil, err
	}
	if gap > 0 {
		h.last = time.Now()
	}
	return func() {
		f.slots.release()
		h.slots.release()
	}, nil
}

// pause holds back every request to u's host.
func (f *Fetcher) pause(u *url.URL, d time.Duration) {
	h := f.host(u)
	f.mu.Lock()
	defer f.mu.Unlock()
	if until := time.Now().Add(d); until.After(h.pause) {
		h.pause = until
	}
}
