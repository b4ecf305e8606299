package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"oyakata/internal/yamlfile"
	"oyakata/workers"
)

var detectors = []string{"email", "phone", "my_number", "card", "secret"}

func (r *roster) readSecurity(n yamlfile.Node) Security {
	m := n.Mapping("data_classification", "isolation", "audit_log")
	audit := m.Get("audit_log").Mapping("retention_days", "log_level")
	// A YAML 1.1 tool that rewrites the file turns off into false.
	isolation := m.Get("isolation").Alias(map[string]string{"false": "off", "no": "off"})
	level := audit.Get("log_level").Alias(map[string]string{"warning": "warn"})
	s := Security{
		Isolation:     isolation.Enum("auto", "auto", "required", "off"),
		RetentionDays: audit.Get("retention_days").Int(90, 1, 36500),
		LogLevel:      level.Enum("info", "debug", "info", "warn", "error"),
	}
	lines := map[string]int{}
	for _, item := range m.Get("data_classification").List() {
		class := r.readClass(item)
		if first, ok := lines[class.Type]; ok && class.Type != "" {
			item.Errorf("duplicate class %s, first on line %d: keep one", yamlfile.Quote(class.Type), first)
			continue
		}
		lines[class.Type] = item.Line()
		s.Classes = append(s.Classes, class)
	}
	return s
}

func (r *roster) readClass(n yamlfile.Node) Class {
	m := n.Mapping("type", "allowed_workers", "paths", "detect", "patterns", "local_only", "withhold")
	var c Class
	if name := m.Require("type", "personal_info"); name.Code() != "" {
		c.Type = name.CheckName(name.Code())
	}
	c.AllowedWorkers = r.readNames(m.Require("allowed_workers", "[gemma]"))
	c.Detect = readSet(m.Get("detect"), nil, detectors)
	c.LocalOnly = m.Get("local_only").Bool(c.Type != "public")
	c.Withhold = m.Get("withhold").Bool(c.Type != "public")
	for _, name := range c.AllowedWorkers {
		if c.LocalOnly && !r.mayBeLocal(name) {
			m.Get("allowed_workers").Errorf("%s is a cloud worker, and %s is local-only: remove it, say local_only: false, or, if its data stays on your machines, set workers.%[1]s.locality to local", name, c.Type)
		}
	}
	for _, item := range m.Get("paths").Codes() {
		glob := item.Code()
		if strings.ContainsAny(glob, `\¥／＊`) {
			item.Errorf(`%s would match nothing: separate folders with "/", and type "/" and "*" in half-width`, yamlfile.Quote(glob))
		} else if !doublestar.ValidatePattern(glob) {
			item.Errorf("%s is not a path pattern: write it like data/customers/**", yamlfile.Quote(glob))
		}
		c.Paths = append(c.Paths, glob)
	}
	for _, item := range m.Get("patterns").List() {
		pattern := item.Text()
		if re, err := regexp.Compile(pattern); err != nil {
			item.Errorf("this is not a regular expression in RE2 syntax: %s", yamlfile.Quote(strings.TrimPrefix(err.Error(), "error parsing regexp: ")))
		} else if re.MatchString("") {
			item.Errorf("this pattern matches every text: make it need at least one character")
		}
		c.Patterns = append(c.Patterns, pattern)
	}
	return c
}

// mayBeLocal reports whether a worker could turn out to be local. For the master, the workers of nodes
// and a kind that is as local as its model, that is known only when a task starts.
func (r *roster) mayBeLocal(name string) bool {
	w := r.workers[name]
	if r.cluster != nil {
		onlyOnNodes := w.Kind == "" && !slices.Contains(r.builtIn, name)
		if onlyOnNodes || len(r.cluster.LocalNodes) > 0 {
			return true
		}
	}
	traits := workers.TraitsOf(cmp.Or(w.Kind, name))
	if traits.Ticket || w.Locality == "local" {
		return true
	}
	return w.Locality != "cloud" && (traits.LocalWithItsModel || traits.OfflineOnFiles)
}
