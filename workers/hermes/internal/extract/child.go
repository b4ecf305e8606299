package extract

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// maxOutput leaves room for JSON's escapes and for each block's own fields.
const maxOutput = 4 * maxText

// parseInChild reads one input in a new child. The error is for a child that cannot start.
func (p *Parser) parseInChild(ctx context.Context, in Input) (Page, error) {
	if len(in.Body) > MaxBody {
		return Page{Err: phrase.Sprintf("the page is larger than %s", text.Size(MaxBody))}, nil
	}
	limit := p.pageTimeout
	if isPDF(in.Body) {
		limit = p.pdfTimeout
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, phrase.Errorf("parsing took more than %s", text.Span(limit)))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	stdout := &limitedBuffer{limit: maxOutput, full: func() { stop(phrase.Errorf("the parser wrote more than %s", text.Size(maxOutput))) }}
	stderr := &limitedBuffer{limit: 4096, full: func() {}}
	cmd := p.command(ctx)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	// The pipe stays open until the child has ended. The child exits if it closes, since that means that
	// this process has died.
	stdin, err := cmd.StdinPipe()
	if err == nil {
		// A container dies with the thread that started it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err = cmd.Start()
	}
	if err != nil && ctx.Err() == nil {
		return Page{}, phrase.Errorf("start the page parser: %w", err)
	}
	if err == nil {
		var feed sync.WaitGroup
		feed.Go(func() {
			// A failed write means that the child has gone, which Wait reports.
			_ = json.NewEncoder(stdin).Encode(request{text.Head(in.URL, 4096), text.Head(in.ContentType, 1024), len(in.Body)})
			_, _ = stdin.Write(in.Body)
		})
		err = cmd.Wait()
		feed.Wait()
	}

	var page Page
	switch {
	case ctx.Err() != nil:
		page.Err = phrase.Of(context.Cause(ctx))
	case err != nil:
		first, _, _ := strings.Cut(stderr.data.String(), "\n")
		page.Err = phrase.Sprintf("the parser stopped: %s", text.Line(cmp.Or(first, err.Error()), maxFailure))
	default:
		page = decodeDocument(stdout.data.Bytes()).page()
	}
	p.log.Debug("Parsed a page", "bytes", len(in.Body), "text", len(page.Whole), "error", page.Err.String())
	return page, nil
}

func (p *Parser) command(ctx context.Context) *exec.Cmd {
	args := slices.Concat(p.self[1:], []string{pageArg})
	if p.container != nil {
		cmd, err := p.container.Command(ctx, append([]string{p.self[0]}, args...)...)
		if err != nil {
			return &exec.Cmd{Err: err} // Start reports it
		}
		return cmd
	}
	cmd := exec.CommandContext(ctx, p.self[0], args...)
	cmd.Env = []string{}
	cmd.WaitDelay = time.Second
	return cmd
}

func decodeDocument(data []byte) document {
	var doc document
	// Every block opens a brace. Counting first keeps a flood of empty blocks out of memory.
	if bytes.Count(data, []byte("{")) > maxText/2 || json.Unmarshal(data, &doc) != nil {
		return unreadable("the parser's answer is malformed")
	}
	return doc
}

// limitedBuffer keeps the first bytes written to it, and calls full for the rest.
type limitedBuffer struct {
	data  bytes.Buffer
	limit int
	full  func()
}

func (c *limitedBuffer) Write(b []byte) (int, error) {
	room := c.limit - c.data.Len()
	if len(b) > room {
		c.full()
	}
	c.data.Write(b[:min(room, len(b))])
	return len(b), nil
}
