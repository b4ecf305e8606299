// Package extract turns untrusted pages (HTML, PDF, Word, Markdown and plain text) into text.
// Each page is read by a process of its own, in a container where there is
// one, so a page can neither stall the others nor put words into them.
package extract

import (
	"cmp"
	"context"
	"log/slog"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/text"
)

// MaxBody is the most bytes in one Input.
const MaxBody = 32 << 20

const (
	maxText     = 4 << 20 // bytes of one page's text; the rest is left out
	maxTitle    = 300     // characters
	maxMemory   = 1 << 30 // bytes of one child
	maxChildren = 4
	pageTimeout = 20 * time.Second
	pdfTimeout  = 90 * time.Second
)

// Input is a page as it was fetched, whose ContentType may be empty or wrong. It may also be a local file, whose
// URL begins with "file:".
type Input struct {
	URL, ContentType string
	Body             []byte
}

// Page is what an Input says, as valid UTF-8 with no controls but newline and tab.
type Page struct {
	Title string
	// Text is the main content. Paragraphs, list items, table rows and code
	// blocks are separated by a blank line. A heading is a paragraph that
	// begins with "# "; any other paragraph that would is indented by a space.
	Text string
	// Whole is all the visible text, in the same form but with headings
	// unmarked. Every paragraph of Text occurs in it.
	Whole       string
	NeedsScript bool          // an HTML page that is an empty shell without JavaScript
	Redirect    string        // where an HTML page sends its reader on to; it may be set beside Err
	Cut         bool          // some of it was left out: it is over a limit, or a page of a PDF is damaged
	Err         phrase.Phrase // why the page could not be read
}

// Options configure a Parser.
type Options struct {
	Runtime string   // auto (the default), bubblewrap or none
	Self    []string // the command that reaches Serve
	Env     []string // bwrap is found on its PATH; the child gets none of it
	Log     *slog.Logger
}

// Parser reads pages in child processes. It is safe for concurrent use.
type Parser struct {
	self                    []string
	container               *sandbox.Profile // nil for a plain child process
	log                     *slog.Logger
	slots                   chan struct{}
	pageTimeout, pdfTimeout time.Duration
}

// New chooses where pages are read, and logs the choice.
func New(o Options) (*Parser, error) {
	program, err := exec.LookPath(o.Self[0])
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return nil, phrase.Errorf("find the program that parses pages: %w", err)
	}
	p := &Parser{
		self:        slices.Concat([]string{program}, o.Self[1:]),
		log:         cmp.Or(o.Log, slog.New(slog.DiscardHandler)).With("component", "CONTAINER"),
		slots:       make(chan struct{}, min(max(runtime.GOMAXPROCS(0), 2), maxChildren)),
		pageTimeout: pageTimeout,
		pdfTimeout:  pdfTimeout,
	}
	switch o.Runtime {
	case "none":
		p.log.Info("Pages are parsed in a plain child process, without a container", "reason", "container.runtime is none")
	case "", "auto", "bubblewrap":
		// The only writable folder is in memory, so not even a killed parser leaves anything behind.
		profile := sandbox.Profile{Base: sandbox.Empty, Private: []string{"/job"}, PrivateSize: 16 << 20, Dir: "/job", HostEnv: o.Env}
		err := profile.Try(slices.Concat(p.self, []string{probeArg})...)
		switch {
		case err == nil:
			p.container = &profile
			p.log.Info("Pages are parsed in a bubblewrap container with no network")
		case o.Runtime == "bubblewrap":
			return nil, phrase.Errorf("container.runtime is bubblewrap, but %w; install bubblewrap and allow user namespaces, or set container.runtime to auto or none", err)
		default:
			p.log.Warn("Pages are parsed in a plain child process, without a container", "reason", err.Error())
		}
	default:
		return nil, phrase.Errorf("unknown container.runtime %s", text.Choose(o.Runtime, []string{"auto", "bubblewrap", "none"}))
	}
	return p, nil
}

// Parse reads one input, as soon as there is room for another child. A page that cannot be read has Err
// set. The error is for the end of ctx, or a child that cannot start.
func (p *Parser) Parse(ctx context.Context, in Input) (Page, error) {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return Page{}, context.Cause(ctx)
	}
	page, err := p.parseInChild(ctx, in)
	return page, cmp.Or(context.Cause(ctx), err)
}
