// Package fetch reads web pages politely, and only from the addresses that the user allows.
package fetch

import (
	"context"
	"errors"
	"log/slog"
	"time"
)

var (
	// ErrNoBrowser means that Render found no browser to run.
	ErrNoBrowser = errors.New("no browser was found; install Chromium, Chrome or Edge")
	// ErrPrivate means that the address guard refused a host.
	ErrPrivate = errors.New("the address is not public; set search.allow_private_hosts to read it")
)

// Options configure a Fetcher.
type Options struct {
	AllowPrivate bool
	Cache        string
	CacheFor     time.Duration
	BrowserPath  string
	Env          []string
	Log          *slog.Logger
}

// Document is a page as it was read.
type Document struct {
	URL         string
	ContentType string
	Body        []byte
	Fetched     time.Time
	Cached      bool
}

// Fetcher reads pages.
type Fetcher struct{}

// New returns a Fetcher.
func New(Options) *Fetcher { return &Fetcher{} }

// Get reads a page.
func (f *Fetcher) Get(context.Context, string) (Document, error) {
	return Document{}, errors.ErrUnsupported
}

// Render reads a page in a browser.
func (f *Fetcher) Render(context.Context, string) (Document, error) { return Document{}, ErrNoBrowser }

// Close releases everything.
func (f *Fetcher) Close() {}
