// Package corpus is a small web on loopback: Python's manual in English, the Debian Reference in
// Japanese, and a real searx that searches them and nothing else. It needs the Debian packages searx,
// python3-doc and debian-reference-ja.
package corpus

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"io/fs"
	"mime"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// python is Debian's, which has searx's libraries.
const python = "/usr/bin/python3"

//go:embed index.py
var indexScript string

// manuals maps the first part of a page's path to its folder.
func manuals() map[string]string {
	return map[string]string{"python": "/usr/share/doc/python3/html", "debian": "/usr/share/debian-reference"}
}

// Corpus is the running servers. Neither address ends in a slash.
type Corpus struct {
	// SearchURL is the root of searx.
	SearchURL string
	// PagesURL has pages such as /python/library/random.html and /debian/ch01.ja.html.
	PagesURL string

	t        testing.TB
	database string
	added    sync.Map // path to page
}

type page struct {
	contentType string
	body        []byte
}

// Start serves the corpus until the test ends. It takes seconds, so share it among subtests.
func Start(t testing.TB) *Corpus {
	t.Helper()
	for _, file := range []string{searxProgram, exampleSettings, manuals()["python"] + "/index.html", manuals()["debian"] + "/index.ja.html"} {
		if _, err := os.Stat(file); err != nil {
			t.Fatalf("run apt-get install --no-install-recommends searx python3-doc debian-reference-ja: %v", err)
		}
	}
	dir := t.TempDir()
	c := &Corpus{t: t, database: filepath.Join(dir, "corpus.db")}
	pages := httptest.NewServer(http.HandlerFunc(c.serve))
	t.Cleanup(pages.Close)
	c.PagesURL = pages.URL

	awaitSearx := startSearx(t, dir, c.database)
	folders := map[string]string{}
	for name, folder := range manuals() {
		folders[c.PagesURL+"/"+name] = folder
	}
	c.index(map[string]any{"folders": folders})
	c.SearchURL = awaitSearx()
	return c
}

// Add serves body at PagesURL+path, and has searches find it by title and text. It replaces any page
// that is there.
func (c *Corpus) Add(path, contentType string, body []byte, title, text string) {
	c.t.Helper()
	path = "/" + strings.TrimPrefix(path, "/")
	c.added.Store(path, page{contentType, bytes.Clone(body)})
	c.index(map[string]any{"url": c.PagesURL + path, "title": title, "text": text})
}

func (c *Corpus) index(job map[string]any) {
	c.t.Helper()
	input, err := json.Marshal(job)
	if err != nil {
		c.t.Fatal(err)
	}
	cmd := exec.CommandContext(c.t.Context(), python, "-I", "-c", indexScript, c.database)
	cmd.Stdin = bytes.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		c.t.Fatalf("index the corpus: %v\n%s", err, out)
	}
}

func (c *Corpus) serve(w http.ResponseWriter, r *http.Request) {
	p, ok := c.find(r.URL.Path)
	if !ok {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", p.contentType)
	_, _ = w.Write(p.body) // a reader may stop early
}

// find names no charset for the manuals, so that a reader must find it in the page.
func (c *Corpus) find(urlPath string) (page, bool) {
	if p, ok := c.added.Load(urlPath); ok {
		return p.(page), true
	}
	manual, file, _ := strings.Cut(strings.TrimPrefix(urlPath, "/"), "/")
	folder, ok := manuals()[manual]
	if !ok {
		return page{}, false
	}
	body, err := fs.ReadFile(os.DirFS(folder), file)
	contentType, _, _ := strings.Cut(mime.TypeByExtension(path.Ext(file)), ";")
	return page{contentType, body}, err == nil
}
