// Package fetch reads web pages politely, and only from the addresses that the user allows.
package fetch

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"sync"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

var (
	// ErrNoBrowser means that Render found no browser to run.
	ErrNoBrowser = phrase.Errorf("no browser was found; install Chromium, Chrome or Edge, or set browser.path")
	// errPrivate means that the address guard refused a host.
	errPrivate = phrase.Errorf("not a public address; set search.allow_private_hosts to true to read such hosts")
)

// Options configure a Fetcher.
type Options struct {
	AllowPrivate bool          // turns the address guard off
	Cache        string        // a folder; "" for none
	CacheFor     time.Duration // how long a page is reused; zero for no cache
	BrowserPath  string        // "": find Chromium, Chrome or Edge on Env's PATH and in the usual places
	Env          []string      // proxies, per-host credentials and PATH; of two settings the later wins
	Log          *slog.Logger  // nil for none
}

// Document is a page as it was read. Its JSON is the header of an entry in the cache.
type Document struct {
	URL         string    `json:"url"` // after redirects, without a fragment unless it was rendered
	ContentType string    `json:"content_type"`
	Fetched     time.Time `json:"fetched"`
	Body        []byte    `json:"-"`
	cached      bool
}

// Fetcher reads pages. It is safe for concurrent use.
type Fetcher struct {
	env     []string
	log     *slog.Logger
	agent   string
	limits  limits
	network *network
	cache   *cache
	slots   semaphore // requests in flight to all hosts
	tabs    semaphore
	browser *launcher

	mu    sync.Mutex
	hosts map[string]*host
	sites map[string]*site
}

// New returns a Fetcher, which starts nothing until it is used. Close it.
func New(o Options) *Fetcher {
	f := &Fetcher{
		env:     o.Env,
		log:     cmp.Or(o.Log, slog.New(slog.DiscardHandler)).With("component", "BROWSER"),
		agent:   agentName + "/" + api.Version(),
		limits:  defaultLimits(),
		network: newNetwork(o.AllowPrivate, o.Env),
		cache:   newCache(o.Cache, o.CacheFor),
		slots:   make(semaphore, maxRequests),
		tabs:    make(semaphore, maxTabs),
		hosts:   map[string]*host{},
		sites:   map[string]*site{},
	}
	f.browser = &launcher{path: o.BrowserPath, env: o.Env, agent: f.agent, log: f.log, lock: make(semaphore, 1)}
	return f
}

// Get reads a page as its server sends it: HTML, text, JSON, XML or PDF. A PDF over the size
// limit is an error, and anything else is cut there. Errors do not repeat the address asked for.
func (f *Fetcher) Get(ctx context.Context, url string) (Document, error) {
	return f.read(ctx, "get", url, f.get)
}

// Follow is Get for the address that a page sends its reader on to. first is the address that the reader
// asked for. As after any redirect, a host other than that one is sent no credentials.
func (f *Fetcher) Follow(ctx context.Context, first, target string) (Document, error) {
	from, fromErr := parseURL(nil, first)
	to, toErr := parseURL(nil, target)
	if fromErr == nil && toErr == nil && from.Host == to.Host {
		return f.Get(ctx, target)
	}
	return f.read(ctx, "follow", target, f.getWithoutCredentials)
}

// Render reads an HTML page in a headless browser, and returns its DOM in UTF-8 once the scripts
// have settled.
func (f *Fetcher) Render(ctx context.Context, url string) (Document, error) {
	return f.read(ctx, "render", url, f.render)
}

// Close stops the browser and removes its profile. Call it when Get and Render have returned. It may be
// called more than once.
func (f *Fetcher) Close() {
	f.browser.close()
	f.network.close()
}

func (f *Fetcher) read(ctx context.Context, kind, address string, load func(context.Context, *url.URL) (Document, error)) (Document, error) {
	u, err := parseURL(nil, address)
	if err != nil {
		return Document{}, err
	}
	if kind != "render" {
		u = withoutFragment(u) // only scripts can see it
	}
	key := f.cacheKey(kind, u)
	if doc, ok := f.cache.load(key); ok {
		return doc, nil
	}
	doc, err := load(ctx, u)
	if err != nil {
		return Document{}, causeOr(ctx, err)
	}
	doc.Fetched = f.cache.now()
	f.storeInCache(key, doc)
	f.log.Debug("read a page", "by", kind, "host", u.Host, "size", text.Size(int64(len(doc.Body))))
	return doc, nil
}

// cacheKey includes the run's rights. A page that was read with the address guard off, or with credentials, is
// served only to a run with the same setting and credentials.
func (f *Fetcher) cacheKey(kind string, u *url.URL) string {
	c := credentialsFor(f.env, u.Hostname())
	return fmt.Sprintf("%s %t %q %q %s", kind, f.network.allowPrivate, c.authorization, c.cookie, u)
}

func (f *Fetcher) storeInCache(key string, doc Document) {
	if err := f.cache.store(key, doc); err != nil {
		f.log.Warn("cannot write to the page cache", "error", err)
	}
}

// causeOr returns the reason why ctx ended, if it has, and otherwise err.
func causeOr(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}
