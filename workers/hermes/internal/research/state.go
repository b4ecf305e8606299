package research

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"oyakata/internal/phrase"
	"oyakata/workers/hermes/internal/cite"
	"oyakata/workers/hermes/internal/home"
)

const (
	stateFile = "state.json"
	// The formats of a run's folder, which later releases must go on reading. A run on local documents has one
	// of its own, so that it is never resumed or continued as a web search.
	webVersion   = 1
	localVersion = 2
)

// state is all that a run knows. Beside it, the run's folder holds each page as pages/N.txt (the
// whole text, for quotations) and pages/N.main.txt (for the model), and raw/ until that is parsed.
type state struct {
	Version  int    `json:"version"`
	Next     step   `json:"next"`
	Topic    string `json:"topic"`
	Language string `json:"language"`
	// Requests are follow-ups and instructions. Stale says that one has come since the draft was written.
	Requests []string `json:"requests"`
	Stale    bool     `json:"stale"`

	Round   int     `json:"round"` // from 1
	Queries []query `json:"queries"`
	// Inherited counts the Queries that are an earlier run's.
	Inherited int `json:"inherited"`

	Downloads []download     `json:"downloads"` // fetched, and not yet parsed
	Sources   []cite.Source  `json:"sources"`
	Known     map[string]int `json:"known"` // a search hit's address to its source, or -1 if it cannot be read
	Shown     []string       `json:"shown"` // the passages that the model has seen, as source:index
	// Documents are the Sources that a run on local documents searches.
	Documents []int `json:"documents,omitempty"`

	Findings []cite.Finding `json:"findings"`
	// Spares are passages in which the model saw nothing, for a round that ends with no findings.
	Spares  []cite.Finding `json:"spares,omitempty"`
	Offered int            `json:"offered"`
	Found   int            `json:"found"`

	Draft string `json:"draft"`
	// Drafted counts the Findings that the draft was written from.
	Drafted   int      `json:"drafted"`
	Loops     int      `json:"loops"`
	Satisfied bool     `json:"satisfied"`
	Problems  []string `json:"problems"` // that the validator saw in the draft
	Notes     []string `json:"notes"`
}

// The outcomes of a search.
const (
	pending  = ""
	answered = "answered"
	noHits   = "no_hits"
	blocked  = "blocked"
	failed   = "failed"
)

type query struct {
	Text    string        `json:"text"`
	Outcome string        `json:"outcome"`
	Error   phrase.Phrase `json:"error,omitzero"`  // of the search, or of the last page that could not be read
	Pages   []string      `json:"pages,omitempty"` // the hits that were fetched
	Studied bool          `json:"studied"`         // the model has been through them
}

type download struct {
	Hit         string    `json:"hit"`
	URL         string    `json:"url"`
	Title       string    `json:"title"`
	ContentType string    `json:"content_type"`
	Fetched     time.Time `json:"fetched"`
}

func digest(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }

func rawFile(dir, hit string) string { return filepath.Join(dir, "raw", digest(hit)[:32]) }

func pageFile(dir string, source int, suffix string) string {
	return filepath.Join(dir, "pages", fmt.Sprint(source+1, suffix))
}

const (
	wholeText = ".txt"
	mainText  = ".main.txt"
)

// loadState reads the state in a run's folder. A source whose stored page is missing or has changed gets no
// Page. If the run has no state, the error wraps fs.ErrNotExist.
func loadState(dir string) (*state, error) {
	path := filepath.Join(dir, stateFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := &state{Known: map[string]int{}}
	if err := json.Unmarshal(data, s); err != nil {
		return nil, phrase.Errorf("%s is damaged, so start a new run: %w", path, err)
	}
	if s.Version > localVersion {
		return nil, phrase.Errorf("%s was written by a newer Hermes: upgrade this one", path)
	}
	for i := range s.Sources {
		if page, err := os.ReadFile(pageFile(dir, i, wholeText)); err == nil && digest(string(page)) == s.Sources[i].SHA256 {
			s.Sources[i].Page = &cite.Page{Text: string(page)}
		}
	}
	return s, nil
}

// loadOrCreateState loads the run's saved state. If there is none, it creates one, starting from the earlier
// run's if this run continues another.
func (r *researcher) loadOrCreateState(prompt string) (err error) {
	if r.state, err = loadState(r.dir); err == nil {
		if (r.Version == localVersion) != r.isLocal() {
			return home.BadInput(phrase.HermesSourcesChanged)
		}
		r.log.Info("resumed", "phase", string(r.Next))
		r.progress(phrase.HermesResuming.With(len(r.Sources), len(r.Findings)))
		return nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	r.state = &state{Version: webVersion, Next: normalise, Topic: prompt, Language: r.settings.Language, Known: map[string]int{}}
	if r.isLocal() {
		r.Version = localVersion
	}
	if r.Earlier != "" {
		if err := r.inherit(); err != nil {
			return err
		}
	}
	if r.FollowUp != "" {
		r.Requests = append(r.Requests, r.FollowUp)
		r.Stale = true
	}
	return r.save()
}

// inherit takes over an earlier run's pages, findings and draft. That run stays as it is.
func (r *researcher) inherit() error {
	earlier, err := loadState(r.Earlier)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // it never began
	}
	if err != nil {
		return err
	}
	if earlier.Version == localVersion && !r.isLocal() { // its findings would go into web searches
		return home.BadInput(phrase.HermesSourcesChanged)
	}
	r.Topic, r.Requests, r.Sources, r.Known = earlier.Topic, earlier.Requests, earlier.Sources, earlier.Known
	r.Findings, r.Offered, r.Found, r.Draft, r.Drafted = earlier.Findings, earlier.Offered, earlier.Found, earlier.Draft, earlier.Drafted
	r.Queries = slices.DeleteFunc(earlier.Queries, func(q query) bool { return !q.Studied })
	r.Inherited = len(r.Queries)
	if len(r.Sources) == 0 {
		return nil
	}
	pages := filepath.Join(r.dir, "pages")
	return errors.Join(os.RemoveAll(pages), os.CopyFS(pages, os.DirFS(filepath.Join(r.Earlier, "pages"))))
}

func (r *researcher) save() error {
	data, err := json.MarshalIndent(r.state, "", " ")
	if err != nil {
		return err
	}
	r.log.Debug("state", "next", string(r.Next), "queries", len(r.Queries), "sources", len(r.Sources), "findings", len(r.Findings), "loop_count", r.Loops)
	return home.WriteFile(filepath.Join(r.dir, stateFile), data, 0o600)
}

// Verify checks a report against what its run stored in dir, without the network or a model.
func Verify(report, dir string) (quotes, found int, problems []string, err error) {
	s, err := loadState(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = phrase.Errorf("the pages that this report was written from are no longer in %s, so it cannot be checked", dir)
	}
	if err != nil {
		return 0, 0, nil, err
	}
	quotes, found, problems = cite.Verify(report, s.Language, s.Sources)
	return quotes, found, problems, nil
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
