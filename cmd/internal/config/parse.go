package config

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"oyakata/hooks"
	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/internal/yamlfile"
)

const (
	maxFileSize    = 256 << 10
	maxConcurrency = 1024
	minTimeout     = time.Millisecond
	maxTimeout     = 30 * 24 * time.Hour
)

var topKeys = []string{
	"master_agent", "available_workers", "project_goal", "workers", "limits", "workspace", "setup", "sandbox", "checks", "check", "fix",
	"recovery", "hooks", "cluster", "menu_key", "language", "security_policy",
}

// Load reads the file that Find returned; "" gives the defaults. Its error is a *yamlfile.Error.
func Load(path string) (*Config, error) {
	if path == "" {
		return Parse("", nil)
	}
	source, err := yamlfile.Read(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	if err := refuseNearMisses(path); err != nil {
		return nil, err
	}
	return Parse(path, source)
}

// Parse validates source as the file at path, which it does not open. Its error is a
// *yamlfile.Error that lists the mistakes under the file's base name.
func Parse(path string, source []byte) (*Config, error) {
	name := FileName
	if path != "" {
		name = filepath.Base(path)
	}
	if len(source) > maxFileSize {
		return nil, yamlfile.Errorf(name, 0, "the file is larger than %s: shorten it", yamlfile.FormatSize(maxFileSize))
	}
	file, notes := splitNotes(name, source)
	top := file.Root().Mapping(topKeys...)
	roster := newRoster()
	c := &Config{
		Path:      path,
		Source:    bytes.Clone(source),
		Master:    roster.readMaster(top.Get("master_agent")),
		Goal:      strings.TrimSpace(top.Get("project_goal").Text()),
		Notes:     readNotes(file, notes),
		Workers:   roster.readWorkers(top.Get("workers")),
		Limits:    readLimits(top.Get("limits")),
		Workspace: top.Get("workspace").Enum("", "auto", "shared", "worktree"),
		Setup:     top.Get("setup").Code(),
		Sandbox:   readSandbox(top.Get("sandbox")),
		Checks:    readChecks(top.Get("checks")),
		Fix:       top.Get("fix").Int(0, 0, api.MaxFixes),
		Recovery:  readRecovery(top.Get("recovery")),
		Hooks:     readHooks(top.Get("hooks")),
		Cluster:   readCluster(top.Get("cluster")),
		MenuKey:   readMenuKey(top.Get("menu_key")),
		Language:  readLanguage(top.Get("language")),
	}
	c.Check = readDefaultCheck(top.Get("check"), c.Checks)
	// These settings name workers, so they are read once the workers and the cluster are known.
	roster.cluster = c.Cluster
	roster.readFallbacks()
	c.AvailableWorkers = roster.readAvailable(top)
	c.Security = roster.readSecurity(top.Get("security_policy"))
	if err := file.Err(); err != nil {
		return nil, err
	}
	return c, nil
}

// splitNotes separates the settings from the notes below them. Markdown without front matter is all notes.
func splitNotes(name string, source []byte) (*yamlfile.File, yamlfile.Notes) {
	if isMarkdown(name) {
		if markdown, err := yamlfile.Decode(source); err == nil && !hasFrontMatter(markdown) {
			return yamlfile.Parse(name, nil), yamlfile.Notes{Text: markdown, Line: 1}
		}
	}
	return yamlfile.ParseWithNotes(name, source)
}

func readLimits(n yamlfile.Node) Limits {
	m := n.Mapping("concurrency", "timeout", "stall", "memory", "processes", "log_size", "daily_budget_tokens", "daily_budget_usd")
	return Limits{
		Concurrency:       m.Get("concurrency").Int(4, 1, maxConcurrency),
		Timeout:           m.Get("timeout").Duration(30*time.Minute, minTimeout, maxTimeout),
		Stall:             m.Get("stall").Duration(10*time.Minute, 0, maxTimeout),
		Memory:            m.Get("memory").Size(8<<30, 1<<20, 64<<40),
		Processes:         m.Get("processes").Int(1024, 1, 1_000_000),
		LogSize:           m.Get("log_size").Size(64<<20, 1<<10, 1<<40),
		DailyBudgetTokens: m.Get("daily_budget_tokens").Int64(0, 0, 1e15),
		DailyBudgetUSD:    m.Get("daily_budget_usd").Float(0, 0, 1e9),
	}
}

func readChecks(n yamlfile.Node) map[string]string {
	checks := map[string]string{}
	for _, e := range n.Entries(yamlfile.Fold) {
		if !e.Value.Present() {
			e.Value.Errorf("the command is missing: add one, such as make test")
		}
		checks[e.Value.CheckName(e.Key)] = e.Value.Code()
	}
	return checks
}

func readDefaultCheck(n yamlfile.Node, checks map[string]string) string {
	if n.IsMapping() {
		n.Errorf("this is the name of one check: commands and their names belong under checks")
		return ""
	}
	name := yamlfile.Fold(n.Code())
	_, known := checks[name]
	switch {
	case known:
		return name
	case name == "" || name == api.NoCheck:
	case len(checks) > 0 && yamlfile.ValidName(name):
		n.Errorf("unknown check %s", text.Choose(name, slices.Sorted(maps.Keys(checks))))
	default:
		n.Errorf(`this is the name of a check, and none has it: write "check: test", and under checks, "test: COMMAND"`)
	}
	return ""
}

func readRecovery(n yamlfile.Node) Recovery {
	const notify, retry, escalate = "notify_master", "retry", "escalate_to_human"
	m := n.Mapping("timeout", "resource_exhausted", "validation_failed", "error", "limit_exceeded", "lost", "stalled",
		"retries", "backoff", "question_timeout", "permission_timeout")
	actions := map[string]string{
		"timeout": notify, "resource_exhausted": retry, "validation_failed": escalate,
		"error": notify, "limit_exceeded": notify, "lost": notify, "stalled": notify,
	}
	for reason, fallback := range actions {
		actions[reason] = m.Get(reason).Enum(fallback, notify, retry, escalate)
	}
	if actions["lost"] == retry {
		m.Get("lost").Errorf("a lost task may already have done its work, so it is never retried unasked: use %s or %s", notify, escalate)
	}
	return Recovery{
		Actions:           actions,
		Retries:           m.Get("retries").Int(3, 0, 100),
		OutageRetries:     m.Get("retries").Int(12, 0, 100), // with the default backoff, about an hour
		Backoff:           m.Get("backoff").Duration(5*time.Second, 0, 24*time.Hour),
		QuestionTimeout:   m.Get("question_timeout").Duration(10*time.Minute, minTimeout, maxTimeout),
		PermissionTimeout: m.Get("permission_timeout").Duration(time.Minute, 0, maxTimeout),
	}
}

var events = append(slices.Clone(api.EventTypes), "task.*", "*")

func readHooks(n yamlfile.Node) []hooks.Command {
	var commands []hooks.Command
	for _, item := range n.List() {
		m := item.Mapping("on", "run", "timeout")
		on := m.Require("on", "task.done")
		if on.Present() && len(on.Words()) == 0 {
			on.Errorf("name at least one event, such as task.done")
		}
		commands = append(commands, hooks.Command{
			On:      readSet(on, nil, events),
			Run:     m.Require("run", "./scripts/notify").Code(),
			Timeout: m.Get("timeout").Duration(30*time.Second, minTimeout, 24*time.Hour),
		})
	}
	return commands
}

// readSet reads a list of choices, in order and without repeats.
func readSet(n yamlfile.Node, aliases map[string]string, choices []string) []string {
	var set []string
	for _, word := range n.Words() {
		if choice := word.Alias(aliases).Enum("", choices...); choice != "" && !slices.Contains(set, choice) {
			set = append(set, choice)
		}
	}
	return set
}

var controlKey = text.Regexp(`^(?:(?:ctrl|control|c) *[-+ ] *|\^)([a-z\[\\\]^_])$`)

// sameByte lists the control keys that a terminal cannot tell from a key of their own.
var sameByte = map[string]string{"m": "Enter", "j": "Enter", "i": "Tab", "h": "Backspace", "[": "Esc"}

func readMenuKey(n yamlfile.Node) string {
	typed := n.Code()
	m := controlKey().FindStringSubmatch(yamlfile.Fold(typed))
	switch {
	case typed == "":
	case m == nil:
		n.Errorf(`%s cannot open the menu: use ctrl+ and a letter or one of \ ] ^ _, such as ctrl+g`, yamlfile.Quote(typed))
	case sameByte[m[1]] != "":
		n.Errorf("a terminal cannot tell ctrl+%s from %s: choose another, such as ctrl+g", m[1], sameByte[m[1]])
	default:
		return "ctrl+" + m[1]
	}
	return "ctrl+c"
}

var languages = map[string]string{
	"english": "en", "en-us": "en", "en_us": "en", "en-gb": "en", "en_gb": "en", "英語": "en",
	"japanese": "ja", "ja-jp": "ja", "ja_jp": "ja", "jp": "ja", "日本語": "ja",
}

func readLanguage(n yamlfile.Node) string {
	if language := n.Alias(languages).Enum("auto", "en", "ja", "auto"); language != "auto" {
		return language
	}
	return ""
}
