package web

import (
	"embed"
	"io/fs"
	"net/http"
	"strings"

	"oyakata/internal/api"
)

// bundle is built from ui/src by `make ui`, and committed, so that building needs no Node.
//
//go:embed ui/dist
var bundle embed.FS

// serveDashboard serves the bundle's files, and its page at every address that the page may show.
func serveDashboard(w http.ResponseWriter, r *http.Request) {
	file := "ui/dist" + r.URL.Path
	switch info, err := fs.Stat(bundle, file); {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		writeError(w, r, api.Errorf(api.NotFound, "there is nothing to %s at %.80s: the API is under %s, and MCP at /mcp", r.Method, r.URL.Path, apiPrefix))
	case !strings.Contains(r.URL.Path, "."):
		servePage(w, http.StatusOK)
	case err != nil || info.IsDir() || !strings.HasPrefix(r.URL.Path, "/assets/"):
		http.NotFound(w, r)
	default:
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("Cache-Control", "max-age=31536000, immutable") // an asset's name changes with its content
		http.ServeFileFS(w, r, bundle, file)
	}
}

func servePage(w http.ResponseWriter, status int) {
	page, _ := bundle.ReadFile("ui/dist/index.html")
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(page)
}
