package fetch

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"oyakata/internal/text"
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

// limits are the bounds that tests shorten. No time among them includes a wait for a turn.
type limits struct {
	pageSize, pdfSize             int
	pageTime, pdfTime, robotsTime time.Duration // for one request
	pace                          time.Duration // between the starts of two requests to a host
	crawlDelay, retryAfter        time.Duration // the most that a server may ask for
	settleTime, renderTime        time.Duration
}

func defaultLimits() limits {
	return limits{
		pageSize: 5 << 20, pdfSize: maxPDF,
		pageTime: 30 * time.Second, pdfTime: 90 * time.Second, robotsTime: 10 * time.Second,
		pace:       500 * time.Millisecond,
		crawlDelay: 10 * time.Second, retryAfter: 15 * time.Second,
		settleTime: 10 * time.Second, renderTime: 45 * time.Second,
	}
}

// tooSlow is not context.DeadlineExceeded, which callers take to be about their own deadline.
func tooSlow(limit time.Duration) error {
	return fmt.Errorf("the page did not arrive within %s", text.Span(limit))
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
	slots semaphore
	front semaphore // held by the request that goes next; guards last
	last  time.Time // when the latest page was asked for
	pause time.Time // until when the server asked to be left alone; guarded by Fetcher.mu
}

func (f *Fetcher) host(u *url.URL) *host {
	name := u.Hostname()
	if isLoopbackName(name) {
		name = u.Host // each port here is another server
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hosts[name] == nil {
		f.hosts[name] = &host{slots: make(semaphore, maxPerHost), front: make(semaphore, 1)}
	}
	return f.hosts[name]
}

// admit waits for a turn at u's host, at least gap after the last turn that had a gap. A request
// that waits for its host takes no room from other hosts.
func (f *Fetcher) admit(ctx context.Context, u *url.URL, gap time.Duration) (release func(), err error) {
	h := f.host(u)
	if err := h.front.acquire(ctx); err != nil {
		return nil, err
	}
	defer h.front.release()
	if err := h.slots.acquire(ctx); err != nil {
		return nil, err
	}
	err = sleep(ctx, time.Until(h.last.Add(gap)))
	if err == nil {
		f.mu.Lock()
		pause := h.pause
		f.mu.Unlock()
		err = sleep(ctx, time.Until(pause))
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
	return func() { f.slots.release(); h.slots.release() }, nil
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

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
