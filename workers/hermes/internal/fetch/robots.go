package fetch

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"oyakata/internal/phrase"
)

const (
	agentName = "hermes"

	robotsTTL        = 24 * time.Hour // the longest that RFC 9309 allows
	robotsFailureTTL = time.Minute
)

var errRobots = phrase.Errorf("the site's robots.txt does not allow this page to be read")

// site is what is known of an origin.
type site struct {
	lock     semaphore
	until    time.Time
	rules    robotsRules
	loopback bool
	err      error
}

// checkRobots checks u against robots.txt, and returns the gap to keep between requests to its host.
func (f *Fetcher) checkRobots(ctx context.Context, u *url.URL) (time.Duration, error) {
	f.mu.Lock()
	s := f.sites[origin(u)]
	if s == nil {
		s = &site{lock: make(semaphore, 1)}
		f.sites[origin(u)] = s
	}
	f.mu.Unlock()
	if err := s.lock.acquire(ctx); err != nil {
		return 0, err
	}
	defer s.lock.release()

	if now := f.cache.now(); !now.Before(s.until) {
		doc, err := f.robotsFile(ctx, u)
		if ctx.Err() != nil {
			return 0, context.Cause(ctx) // the next caller tries for itself
		}
		s.err, s.until = err, now.Add(robotsFailureTTL)
		if err == nil {
			s.rules = parseRobots(doc.Body)
			s.loopback = f.isLoopback(ctx, u)
			s.until = doc.Fetched.Add(robotsTTL)
		}
	}
	if s.err != nil {
		return 0, s.err
	}
	if !s.rules.allow(u) {
		return 0, errRobots
	}
	gap := min(s.rules.crawlDelay, f.limits.crawlDelay)
	if !s.loopback {
		gap = max(gap, f.limits.pace)
	}
	return gap, nil
}

func (f *Fetcher) isLoopback(ctx context.Context, u *url.URL) bool {
	if via, _ := f.network.proxyFor(u); via != nil || !f.network.allowPrivate {
		return isLoopbackName(u.Hostname())
	}
	targets, err := f.network.resolve(ctx, hostPort(u))
	return err == nil && targets[0].Addr().IsLoopback()
}

// robotsFile follows RFC 9309: a missing file allows everything, and one that cannot be reached nothing.
func (f *Fetcher) robotsFile(ctx context.Context, page *url.URL) (Document, error) {
	u := &url.URL{Scheme: page.Scheme, Host: page.Host, Path: "/robots.txt"}
	key := f.cacheKey("robots", u)
	if doc, ok := f.cache.load(key); ok && f.cache.now().Sub(doc.Fetched) < robotsTTL {
		return doc, nil
	}
	v := newVisit(u)
	v.robots = true
	r, err := f.followRedirects(ctx, v, u)
	if errors.Is(err, errPrivate) {
		return Document{}, err
	}
	if err == nil && (r.status >= 500 || r.status == http.StatusTooManyRequests) {
		err = statusError(r.status)
	}
	if err != nil {
		return Document{}, phrase.Errorf("cannot get the site's robots.txt: %w", err)
	}
	doc := Document{URL: u.String(), Body: r.body, Fetched: f.cache.now()}
	f.storeInCache(key, doc)
	return doc, nil
}
