package extract

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"strings"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	maxPDFPages  = 300
	maxPDFMemory = 512 << 20
	// The interpreter starts much sooner than the compiler, and runs much
	// slower. It gets the PDFs for which that is a gain.
	interpretedPages = 8
	interpretedBytes = 1 << 20
)

var errLongPDF = errors.New("too long to interpret")

func readPDF(body []byte) document {
	var doc document
	err := errLongPDF
	if len(body) <= interpretedBytes {
		doc, err = runPDFium(body, true)
	}
	if errors.Is(err, errLongPDF) {
		doc, err = runPDFium(body, false)
	}
	switch {
	case errors.Is(err, pdferrors.ErrPassword), errors.Is(err, pdferrors.ErrSecurity):
		doc.Err = "the PDF is encrypted, and cannot be read without its password"
	case errors.Is(err, pdferrors.ErrFormat):
		doc.Err = "the PDF is damaged or incomplete"
	case err != nil:
		doc.Err = "the PDF cannot be read: " + err.Error()
	case len(doc.Blocks) == 0:
		doc.Err = "the PDF has no text; it may be scanned, and images are not read"
	}
	return doc
}

func runPDFium(body []byte, interpret bool) (document, error) {
	config := wazero.NewRuntimeConfig()
	if interpret {
		config = wazero.NewRuntimeConfigInterpreter()
	}
	ctx := experimental.WithCompilationWorkers(context.Background(), min(runtime.GOMAXPROCS(0), 4))
	pool, err := webassembly.Init(webassembly.Config{
		Context:  ctx,
		MaxTotal: 1,
		FSConfig: wazero.NewFSConfig(), // the default mounts the whole file system
		Stdout:   io.Discard,
		Stderr:   io.Discard,
		RuntimeConfig: config.WithMemoryLimitPages(maxPDFMemory >> 16).
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling),
	})
	if err != nil {
		return document{}, err
	}
	defer func() { _ = pool.Close() }()
	lib, err := pool.GetInstanceWithContext(ctx)
	if err != nil {
		return document{}, err
	}
	file, err := lib.OpenDocument(&requests.OpenDocument{File: &body})
	if err != nil {
		return document{}, err
	}
	count, err := lib.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: file.Document})
	if err != nil {
		return document{}, err
	}
	if interpret && count.PageCount > interpretedPages {
		return document{}, errLongPDF
	}
	var lines []line
	var failure error
	for i := range min(count.PageCount, maxPDFPages) {
		more, err := pageLines(lib, requests.Page{ByIndex: &requests.PageByIndex{Document: file.Document, Index: i}})
		if err != nil {
			failure = fmt.Errorf("page %d: %w", i+1, err) // the other pages may be sound
		}
		lines = append(lines, withoutPageNumber(more)...)
	}
	if len(lines) == 0 {
		return document{}, failure
	}
	doc := document{Blocks: reflow(lines)}
	if title, err := lib.FPDF_GetMetaText(&requests.FPDF_GetMetaText{Document: file.Document, Tag: "Title"}); err == nil {
		doc.Title = title.Value
	}
	if doc.Title == "" && doc.Blocks[0].Heading {
		doc.Title = doc.Blocks[0].Text
	}
	return doc, nil
}

func pageLines(lib pdfium.Pdfium, page requests.Page) ([]line, error) {
	loaded, err := lib.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return nil, err
	}
	handle := loaded.TextPage
	defer func() { _, _ = lib.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: handle}) }()
	count, err := lib.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: handle})
	if err != nil {
		return nil, err
	}
	var lines []line
	var units []uint16
	first, last := -1, -1
	for i := range count.Count + 1 {
		r := '\n'
		if i < count.Count {
			char, err := lib.FPDFText_GetUnicode(&requests.FPDFText_GetUnicode{TextPage: handle, Index: i})
			if err != nil {
				return lines, err
			}
			r = rune(char.Unicode)
		}
		// PDFium writes a hyphen at the end of a line, and the break after it, as one character.
		ends := r == '\n' || r == '\x02'
		if r == '\x02' {
			r = '-'
		}
		if r > ' ' {
			last = i
			if first < 0 {
				first = i
			}
		}
		if r > 0xFFFF {
			units = utf16.AppendRune(units, r)
		} else if r >= ' ' || r == '\t' {
			units = append(units, uint16(r))
		}
		if !ends {
			continue
		}
		if s := strings.TrimSpace(normalizeLetters(string(utf16.Decode(units)))); s != "" {
			l, err := measure(lib, handle, first, last)
			if err != nil {
				return lines, err
			}
			l.text = s
			lines = append(lines, l)
		}
		units = units[:0]
		first = -1
	}
	return lines, nil
}

// measure returns the position and font size of the line from the character first to the character last.
func measure(lib pdfium.Pdfium, page references.FPDF_TEXTPAGE, first, last int) (line, error) {
	start, err1 := lib.FPDFText_GetCharOrigin(&requests.FPDFText_GetCharOrigin{TextPage: page, Index: first})
	end, err2 := lib.FPDFText_GetCharOrigin(&requests.FPDFText_GetCharOrigin{TextPage: page, Index: last})
	font, err3 := lib.FPDFText_GetFontSize(&requests.FPDFText_GetFontSize{TextPage: page, Index: first})
	scale, err4 := lib.FPDFText_GetMatrix(&requests.FPDFText_GetMatrix{TextPage: page, Index: first})
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return line{}, err
	}
	size := font.FontSize * math.Hypot(float64(scale.Matrix.C), float64(scale.Matrix.D))
	if start.Y-end.Y > math.Abs(end.X-start.X)+size {
		// Vertical writing is horizontal writing turned by a quarter.
		return line{left: -start.Y, right: -end.Y, y: start.X, size: size}, nil
	}
	return line{left: start.X, right: end.X, y: start.Y, size: size}, nil
}
