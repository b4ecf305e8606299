package home

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"oyakata/internal/phrase"
	"oyakata/internal/yamlfile"
)

// Upper limits of the counts.
const (
	maxQueries  = 20
	maxSearches = 20
	maxLoops    = 10
	maxSources  = 30
	maxRetry    = 10
)

var (
	languages  = []string{"ja", "en"}
	strategies = []string{workflow, Iterative}
	backends   = []string{"duckduckgo", "searxng", "tavily", "perplexity", "brave"}
	optionKeys = []string{"language", "strategy", "query_count", "min_validation", "max_validation", "loops",
		"min_sources", "max_sources", "retry", "model", "api"}
)

// Defaults returns the settings of a new config.yaml.
func Defaults() Settings {
	return Settings{
		APIBase: "http://localhost:11434/api/chat", Model: "gpt-oss:20b", Retry: 3, Timeout: time.Minute,
		Language: "ja",
		Strategy: workflow, Queries: 3, Searches: 3,
		MinLoops: 1, MaxLoops: 3,
		MinSources: 3, MaxSources: 8, Backends: []string{"duckduckgo"}, CacheFor: 24 * time.Hour,
		Browser: "auto", Container: "auto",
		LogLevel: "INFO", LogDir: defaultHome + "/log", DebugLogDir: defaultHome + "/debug_log",
		HistoryLimit: 100,
	}
}

func foldKey(key string) string {
	return strings.NewReplacer("-", "_", " ", "_").Replace(yamlfile.Fold(key))
}

// optionKey gives the key that a name stands for. The name may be an alias, or a flag.
func optionKey(name string) string {
	switch key := foldKey(strings.TrimPrefix(name, "--")); key {
	case "queries", "query":
		return "query_count"
	case "sources", "max_search":
		return "max_sources"
	case "min_search":
		return "min_sources"
	default:
		return key
	}
}

// Apply changes s by the options of a task, of a worker or of the command line (where a key is the
// flag, such as --query). When one end of a range is given and crosses the other, the other
// follows. On an error, which is an *InputError, s is unchanged.
func (s *Settings) Apply(options map[string]string) error {
	o := optionReader{values: options, names: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		key := optionKey(name)
		if !slices.Contains(optionKeys, key) {
			return BadInput(phrase.HermesUnknownOption, yamlfile.Quote(name),
				yamlfile.Advice(name, slices.Concat(optionKeys, []string{"queries", "sources"})))
		}
		if other, ok := o.names[key]; ok {
			return BadInput(phrase.HermesDuplicateOption, other, name)
		}
		o.names[key] = name
	}
	next := *s
	o.choice("language", &next.Language, languages)
	o.choice("strategy", &next.Strategy, strategies)
	o.number("query_count", &next.Queries, 1, maxQueries)
	o.number("retry", &next.Retry, 0, maxRetry)
	if next.Strategy == Iterative {
		o.number("loops", &next.Searches, 1, maxSearches)
	} else if o.number("loops", &next.MinLoops, 0, maxLoops) {
		next.MaxLoops = next.MinLoops
	}
	o.numberRange("min_validation", "max_validation", &next.MinLoops, &next.MaxLoops, 0, maxLoops)
	o.numberRange("min_sources", "max_sources", &next.MinSources, &next.MaxSources, 1, maxSources)
	if name, ok := o.names["model"]; ok {
		next.Model = strings.TrimSpace(options[name])
		if !validModel(next.Model) {
			return BadInput(phrase.HermesBadModelName, name)
		}
	}
	if name, ok := o.names["api"]; ok {
		var problem *InputError
		if next.APIBase, problem = checkAddress(options[name]); problem != nil {
			return BadInput(phrase.HermesBadOption, name, problem.Message)
		}
	}
	if o.err == nil {
		*s = next
	}
	return o.err
}

// UseSearch sets the back ends, from names separated by commas, and the search server's address. An empty
// argument leaves its setting alone, except that the address is dropped if it was for a back end that is no
// longer used.
func (s *Settings) UseSearch(names, server string) error {
	var chosen []string
	for _, name := range strings.FieldsFunc(yamlfile.Fold(names), func(r rune) bool { return r == ',' || r == ' ' }) {
		if name == "searx" {
			name = "searxng"
		}
		if !slices.Contains(backends, name) {
			return BadInput(phrase.HermesUnknownBackend, yamlfile.Quote(name), yamlfile.Advice(name, backends))
		}
		if !slices.Contains(chosen, name) {
			chosen = append(chosen, name)
		}
	}
	if server != "" {
		checked, problem := checkAddress(server)
		if problem != nil {
			return BadInput(phrase.HermesBadOption, "--search-url", problem.Message)
		}
		server = checked
	}
	if chosen != nil {
		s.SearchURL = s.searchURLFor(chosen) // before Backends changes, which it reads
		s.Backends = chosen
	}
	s.SearchURL = cmp.Or(server, s.SearchURL)
	return nil
}

// searchURLFor returns s.SearchURL if it would still be used for the same service with these back ends, and
// otherwise "". This keeps a back end from sending its key to another service's address.
func (s Settings) searchURLFor(backends []string) string {
	if slices.Contains(backends, "searxng") ||
		len(backends) > 0 && slices.Index(s.Backends, backends[0]) == 0 && !slices.Contains(s.Backends, "searxng") {
		return s.SearchURL
	}
	return ""
}

// optionReader keeps the first mistake among the options read so far.
type optionReader struct {
	values map[string]string
	names  map[string]string // each key, as it was typed
	err    error
}

func (o *optionReader) fail(code phrase.Code, args ...any) {
	if o.err == nil {
		o.err = BadInput(code, args...)
	}
}

func (o *optionReader) choice(key string, to *string, choices []string) {
	name, ok := o.names[key]
	if !ok {
		return
	}
	*to = yamlfile.Fold(o.values[name])
	if !slices.Contains(choices, *to) {
		o.fail(phrase.HermesBadChoice, name, yamlfile.Quote(o.values[name]), choices[0], choices[1])
	}
}

func (o *optionReader) number(key string, to *int, low, high int) (given bool) {
	name, ok := o.names[key]
	if !ok {
		return false
	}
	n, err := strconv.Atoi(strings.TrimSuffix(yamlfile.Fold(o.values[name]), ".0"))
	if err != nil || n < low || n > high {
		o.fail(phrase.HermesBadNumber, name, yamlfile.Quote(o.values[name]), low, high)
	}
	*to = n
	return true
}

func (o *optionReader) numberRange(minKey, maxKey string, lo, hi *int, low, high int) {
	if !orderRange(lo, hi, o.number(minKey, lo, low, high), o.number(maxKey, hi, low, high)) {
		o.fail(phrase.HermesBadRange, o.names[minKey], *lo, o.names[maxKey], *hi)
	}
}

// orderRange makes a range consistent when only one of its ends was given, by moving the other. It reports
// whether lo is then at most hi.
func orderRange(lo, hi *int, loGiven, hiGiven bool) bool {
	switch {
	case loGiven && !hiGiven:
		*hi = max(*lo, *hi)
	case hiGiven && !loGiven:
		*lo = min(*lo, *hi)
	}
	return *lo <= *hi
}

func validModel(name string) bool {
	return name != "" && len(name) <= 200 && !strings.ContainsFunc(name, unicode.IsControl)
}

// checkAddress returns a server's URL without surrounding spaces, or says what is wrong with it. The message
// never repeats the URL, which may hold a password.
func checkAddress(typed string) (string, *InputError) {
	typed = strings.TrimSpace(typed)
	u, err := url.Parse(typed)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return "", BadInput(phrase.HermesBadAddress)
	}
	if u.User != nil {
		return "", BadInput(phrase.HermesAddressHasPassword)
	}
	return typed, nil
}

func withoutPassword(typed string) string {
	u, err := url.Parse(typed)
	if err != nil {
		return ""
	}
	u.User = nil
	return u.String()
}
