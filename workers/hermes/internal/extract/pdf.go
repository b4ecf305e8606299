package extract

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	pdferrors "github.com/klippa-app/go-pdfium/errors"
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
		return unreadable("the PDF is encrypted, and cannot be read without its password")
	case errors.Is(err, pdferrors.ErrFormat):
		return unreadable("the PDF is damaged or incomplete")
	case err != nil:
		return unreadable("the PDF cannot be read: %v", err)
	case len(doc.Blocks) == 0:
		return unreadable("the PDF has no text; it may be scanned, and images are not read")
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
	var pages [][]line
	var failure error
	for i := range min(count.PageCount, maxPDFPages) {
		fragments, err := pageFragments(lib, requests.Page{ByIndex: &requests.PageByIndex{Document: file.Document, Index: i}})
		if err != nil {
			failure = fmt.Errorf("page %d: %w", i+1, err) // the other pages may be sound
		}
		pages = append(pages, fragments)
	}
	lines := readingOrder(pages)
	if len(lines) == 0 {
		return document{}, failure
	}
	doc := document{Blocks: reflow(lines), Cut: count.PageCount > maxPDFPages || failure != nil}
	if title, err := lib.FPDF_GetMetaText(&requests.FPDF_GetMetaText{Document: file.Document, Tag: "Title"}); err == nil {
		doc.Title = title.Value
	}
	if doc.Title == "" && doc.Blocks[0].Heading {
		doc.Title = doc.Blocks[0].Text
	}
	return doc, nil
}
