package fetch

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"strings"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// body is a response of a type worth reading.
type body struct {
	contentType string
	pdf         bool
	length      int64     // as declared, or -1
	reader      io.Reader // already decompressed
}

// openBody returns an error for a response of a type that cannot be read. The type comes from the headers or,
// if they name none, from the first bytes.
func openBody(r *http.Response, htmlOnly bool) (*body, error) {
	if e := r.Header.Get("Content-Encoding"); e == "br" || e == "zstd" || e == "deflate" || e == "compress" {
		return nil, phrase.Errorf("the server compressed the page with %s, which was not asked for", e)
	}
	b := &body{contentType: r.Header.Get("Content-Type"), length: r.ContentLength, reader: r.Body}
	kind := mediaType(b.contentType)
	if kind == "" || kind == "application/octet-stream" || kind == "binary/octet-stream" {
		buffered := bufio.NewReaderSize(r.Body, 512)
		start, err := buffered.Peek(512)
		if err != nil && err != io.EOF {
			return nil, phrase.Errorf("read the page: %w", err)
		}
		kind = mediaType(http.DetectContentType(start)) // its charset is a guess, so that is left out
		b.contentType, b.reader = kind, buffered
	}
	switch {
	case kind == "text/html" || kind == "application/xhtml+xml":
	case htmlOnly:
		return nil, phrase.Errorf("the page is %s, and only HTML is read in the browser", text.Line(kind, 60))
	case kind == "application/pdf" || kind == "application/x-pdf":
		b.contentType, b.pdf = "application/pdf", true
	case !isText(kind):
		return nil, phrase.Errorf("the page is %s; only HTML, text, JSON, XML and PDF are read", text.Line(kind, 60))
	}
	return b, nil
}

func mediaType(contentType string) string {
	kind, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(kind))
}

func isText(kind string) bool {
	if sub, ok := strings.CutPrefix(kind, "application/"); ok {
		return sub == "json" || sub == "xml" || strings.HasSuffix(sub, "+json") || strings.HasSuffix(sub, "+xml")
	}
	return strings.HasPrefix(kind, "text/") && kind != "text/event-stream"
}

// read returns the body, cut at the size limit. A PDF is useless when cut, so that is an error.
func (b *body) read(l limits) ([]byte, error) {
	limit := int64(l.pageSize)
	if b.pdf {
		limit = int64(l.pdfSize)
		if b.length > limit {
			return nil, pdfTooLarge(limit)
		}
	}
	data, err := io.ReadAll(io.LimitReader(b.reader, limit+1))
	if err != nil {
		return nil, phrase.Errorf("read the page: %w", err)
	}
	if int64(len(data)) <= limit {
		return data, nil
	}
	if b.pdf {
		return nil, pdfTooLarge(limit)
	}
	return []byte(text.Head(string(data), int(limit))), nil
}

func pdfTooLarge(limit int64) error {
	return phrase.Errorf("the PDF is larger than the limit of %s", text.Size(limit))
}

// readRobots reads a robots.txt up to its size limit. It drops a line that the limit cuts, since a shortened
// rule would match other pages.
func readRobots(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxRobots+1))
	if len(data) > maxRobots {
		data = data[:bytes.LastIndexByte(data, '\n')+1]
	}
	return data, err
}
