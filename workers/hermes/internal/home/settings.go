package home

import "time"

// The strategies.
const (
	workflow  = "workflow"
	Iterative = "iterative"
)

// Settings is config.yaml, with whatever a task, a flag or AGENT.yaml has changed. It holds no
// secret, since a run keeps a copy to resume with; the fields' names are that copy's keys.
type Settings struct {
	APIBase     string        // ollama.api_base
	Provider    string        // ollama.provider: ollama, openai, or empty to detect it
	Model       string        // ollama.model
	Context     int           // ollama.context, in tokens; 0: a sensible window
	Retry       int           // ollama.retry
	Timeout     time.Duration // ollama.timeout_sec: the silence between tokens
	FirstToken  time.Duration // ollama.first_token_sec; 0: ten times Timeout
	ToolCalling bool          // ollama.tool_calling: ask by a tool call rather than in JSON mode

	Language string // language: ja or en

	Strategy string // research.strategy
	Queries  int    // research.query_count: the workflow's, in a round
	Searches int    // research.loops: the iterative strategy's

	// Documents are the absolute paths of the files and folders to research in place of the web. They come from
	// --source or a task's files, never from config.yaml.
	Documents []string `json:",omitempty"`

	MinLoops, MaxLoops int // validation.min_loops, max_loops

	MinSources, MaxSources int           // search.min_sources, max_sources: for each query
	Backends               []string      // search.backend: one, or a list to try in order
	SearchURL              string        // search.url
	AllowPrivate           bool          // search.allow_private_hosts
	CacheFor               time.Duration // search.cache_hours

	Browser     string // browser.mode: auto, always or off
	BrowserPath string // browser.path
	Container   string // container.runtime: auto, bubblewrap or none

	LogLevel, LogDir, DebugLogDir string // logging.*
	HistoryLimit                  int    // cli.history_limit
}
