package home

import (
	"slices"
	"strings"
	"time"

	"oyakata/internal/phrase"
	"oyakata/internal/yamlfile"
)

var topKeys = []string{"ollama", "language", "research", "validation", "search", "browser", "container", "logging", "task", "cli"}

// section is a mapping whose unknown keys are warnings, where yamlfile.Mapping makes them errors.
type section struct {
	nodes  map[string]yamlfile.Node
	absent yamlfile.Node
}

func (s section) get(key string) yamlfile.Node {
	if n, ok := s.nodes[key]; ok {
		return n
	}
	return s.absent
}

// keyReader collects the warnings about one file.
type keyReader struct {
	file     string
	warnings []phrase.Phrase
}

func (r *keyReader) section(n yamlfile.Node, known ...string) section {
	s := section{nodes: map[string]yamlfile.Node{}, absent: yamlfile.Parse("", nil).Root()}
	for _, e := range n.Entries(foldKey) {
		if key := foldKey(e.Key); slices.Contains(known, key) {
			s.nodes[key] = e.Value
		} else if len(r.warnings) < 20 {
			key, _, _ = strings.Cut(e.Key, "=") // what follows may be a secret
			r.warnings = append(r.warnings, phrase.HermesUnknownKey.With(r.file, e.Line, yamlfile.Quote(key), yamlfile.Advice(key, known)))
		}
	}
	return s
}

// readSettings returns the settings of a config.yaml, and warnings about unknown keys. It records invalid
// values as errors of root's file.
func readSettings(root yamlfile.Node) (Settings, []phrase.Phrase) {
	s, r := Defaults(), keyReader{file: configName}
	top := r.section(root, topKeys...)
	s.Language = top.get("language").Enum(s.Language, languages...)

	m := r.section(top.get("ollama"), "api_base", "provider", "model", "context", "retry", "timeout_sec", "first_token_sec", "tool_calling")
	s.APIBase = readAddress(m.get("api_base"), s.APIBase)
	s.Provider = m.get("provider").Alias(map[string]string{"lmstudio": "openai"}).Enum("", "ollama", "openai")
	s.Model = readLiteral(m.get("model"), s.Model)
	if s.Model != "" && !validModel(s.Model) {
		m.get("model").Errorf("write a model's name, such as gpt-oss:20b")
	}
	s.Context = m.get("context").Int(0, 0, 1<<22)
	if s.Context > 0 && s.Context < 1024 {
		m.get("context").Errorf("%d tokens are too few: use 1024 or more, or 0 for the default", s.Context)
	}
	s.Retry = m.get("retry").Int(s.Retry, 0, maxRetry)
	s.Timeout = m.get("timeout_sec").Duration(s.Timeout, time.Second, 24*time.Hour)
	s.FirstToken = m.get("first_token_sec").Duration(0, 0, 24*time.Hour)
	s.ToolCalling = m.get("tool_calling").Bool(false)

	m = r.section(top.get("research"), "strategy", "query_count", "loops")
	s.Strategy = m.get("strategy").Enum(s.Strategy, strategies...)
	s.Queries = m.get("query_count").Int(s.Queries, 1, maxQueries)
	s.Searches = m.get("loops").Int(s.Searches, 1, maxSearches)

	m = r.section(top.get("validation"), "min_loops", "max_loops")
	readRange(m, "min_loops", "max_loops", &s.MinLoops, &s.MaxLoops, 0, maxLoops)

	m = r.section(top.get("search"), "min_sources", "max_sources", "backend", "url", "allow_private_hosts", "cache_hours")
	readRange(m, "min_sources", "max_sources", &s.MinSources, &s.MaxSources, 1, maxSources)
	var chosen []string
	for _, word := range m.get("backend").Words() {
		if name := word.Alias(map[string]string{"searx": "searxng"}).Enum("", backends...); !slices.Contains(chosen, name) {
			chosen = append(chosen, name)
		}
	}
	if chosen != nil {
		s.Backends = chosen
	}
	s.SearchURL = readAddress(m.get("url"), "")
	s.AllowPrivate = m.get("allow_private_hosts").Bool(false)
	s.CacheFor = time.Duration(m.get("cache_hours").Float(s.CacheFor.Hours(), 0, 24*365) * float64(time.Hour))

	m = r.section(top.get("browser"), "mode", "path")
	// Programs that rewrite YAML turn a bare off into false.
	s.Browser = m.get("mode").Alias(map[string]string{"false": "off"}).Enum(s.Browser, "auto", "always", "off")
	s.BrowserPath = readLiteral(m.get("path"), "")

	s.Container = r.section(top.get("container"), "runtime").get("runtime").Enum(s.Container, "auto", "bubblewrap", "none")

	m = r.section(top.get("logging"), "level", "log_dir", "debug_log_dir")
	s.LogLevel = m.get("level").Alias(map[string]string{"warn": "warning"}).Enum(s.LogLevel, "DEBUG", "INFO", "WARNING", "ERROR")
	s.LogDir = readLiteral(m.get("log_dir"), s.LogDir)
	s.DebugLogDir = readLiteral(m.get("debug_log_dir"), s.DebugLogDir)

	r.section(top.get("task"), "default_schedule").get("default_schedule").Enum("", "manual") // only checked: it has one choice
	s.HistoryLimit = r.section(top.get("cli"), "history_limit").get("history_limit").Int(s.HistoryLimit, 1, 100_000)
	return s, r.warnings
}

func readLiteral(n yamlfile.Node, fallback string) string {
	if n.Text() == "" {
		return fallback
	}
	return n.Code()
}

func readAddress(n yamlfile.Node, fallback string) string {
	typed := readLiteral(n, "")
	if typed == "" {
		return fallback
	}
	checked, problem := checkAddress(typed)
	if problem != nil {
		n.Errorf("%v", problem)
	}
	return checked
}

func readRange(m section, minKey, maxKey string, lo, hi *int, low, high int) {
	first, last := m.get(minKey), m.get(maxKey)
	*lo, *hi = first.Int(*lo, low, high), last.Int(*hi, low, high)
	if !orderRange(lo, hi, first.Present(), last.Present()) {
		first.Errorf("%d is more than %s (%d): change one", *lo, maxKey, *hi)
	}
}
