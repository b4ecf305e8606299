package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	"oyakata/internal/sandbox"
	"oyakata/internal/text"
	"oyakata/internal/webtext"
)

const (
	fetchTimeout = 30 * time.Second
	maxPage      = 2 << 20
)

type fetcher struct {
	limit int
	allow func(netip.AddrPort) bool // nil allows every address
}

func newFetcher(o Options) fetcher {
	if o.Access == "full" || o.Sandboxed {
		return fetcher{limit: o.Limit}
	}
	return fetcher{limit: o.Limit, allow: func(a netip.AddrPort) bool { return sandbox.PublicAddress(a.Addr()) }}
}

func (f fetcher) tool() Tool {
	return readOnlyTool("fetch", "Read a web page.", f.fetch,
		Param{Name: "url", Type: "string", Required: true}, Param{Name: "offset", Type: "integer"})
}

// client returns a client that checks each address as it is dialled, which covers redirects and names
// that resolve differently the second time. It then uses no proxy, which would hide that address.
func (f fetcher) client() *http.Client {
	transport := &http.Transport{DisableKeepAlives: true}
	if f.allow == nil {
		transport.Proxy = http.ProxyFromEnvironment
	} else {
		transport.DialContext = (&net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
			if a, err := netip.ParseAddrPort(address); err != nil || !f.allow(a) {
				return fmt.Errorf("%w: fetch reaches only public addresses", ErrDenied)
			}
			return nil
		}}).DialContext
	}
	return &http.Client{Transport: transport, Timeout: fetchTimeout}
}

func (f fetcher) fetch(ctx context.Context, args Args) (string, error) {
	address := strings.TrimSpace(args.String("url"))
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || req.URL.Host == "" || (req.URL.Scheme != "http" && req.URL.Scheme != "https") {
		return "", errors.New("url must begin with http:// or https://. For a file, use read_file")
	}
	req.Header.Set("User-Agent", "oyakata")
	resp, err := f.client().Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusBadRequest {
		return "", fmt.Errorf("the server answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	raw, err := io.ReadAll(io.LimitReader(resp.Body, maxPage))
	if err != nil {
		return "", fmt.Errorf("read the page: %w", err)
	}
	page, err := pageText(raw, resp.Header.Get("Content-Type"), resp.Request.URL)
	if err != nil {
		return "", err
	}
	if len(raw) == maxPage {
		page += "\n[only the first " + text.Size(maxPage) + " of the page was fetched]"
	}
	start := len(text.Head(page, max(args.integer("offset"), 0)))
	part := text.Head(page[start:], f.limit-noteRoom)
	if end := start + len(part); end < len(page) {
		part += fmt.Sprintf("\n[%d of %d bytes; for more, fetch with offset %d]", end, len(page), end)
	} else if part == "" {
		part = "[no text]"
	}
	return part, nil
}

func pageText(raw []byte, contentType string, base *url.URL) (string, error) {
	if contentType == "" {
		contentType, _, _ = strings.Cut(http.DetectContentType(raw), ";")
	}
	kind, _, _ := mime.ParseMediaType(contentType) // a bad header is as good as none
	page, err := webtext.Decode(raw, contentType)
	if err != nil {
		return "", fmt.Errorf("decode the page: %w", err)
	}
	if strings.Contains(page, "\x00") || kind == "application/pdf" {
		return "", fmt.Errorf("the page is not text (%s)", text.Line(kind, 60))
	}
	if strings.Contains(kind, "html") {
		page = htmlText(unixLines(page), base)
	}
	return text.Plain(page), nil
}
