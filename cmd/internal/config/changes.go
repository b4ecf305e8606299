package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/yamlfile"
)

// Changes returns one line for each setting that differs, in order of name, for the operator to
// see what they approve. A nil Config is the defaults. Commands are shown whole, values under
// env never, and control characters escaped.
func Changes(approved, changed *Config) []phrase.Phrase {
	before, after := flatten(approved), flatten(changed)
	all := maps.Clone(before)
	maps.Copy(all, after)
	var changes []phrase.Phrase
	for _, name := range slices.Sorted(maps.Keys(all)) {
		was, had := before[name]
		is, has := after[name]
		var how phrase.Phrase
		switch {
		case had && has && was == is:
			continue
		case had && has && is.hidden:
			how = phrase.Sprintf("changed")
		case had && has:
			how = phrase.Sprintf("%s -> %s", was.value, is.value)
		case has:
			how = phrase.Sprintf("added%s", is.suffix())
		default:
			how = phrase.Sprintf("removed%s", was.suffix())
		}
		changes = append(changes, phrase.Sprintf("%s: %s", name, how))
	}
	return changes
}

type setting struct {
	value  string
	hidden bool // a change is reported without the value
}

func (s setting) suffix() string {
	if s.hidden {
		return ""
	}
	return " " + s.value
}

// settings holds a Config's values, ready to print, by their names in the file.
type settings map[string]setting

func (s settings) set(name string, value any) { s[name] = setting{value: show(value)} }

// setNonZero sets those of the values that are not zero or empty.
func (s settings) setNonZero(prefix string, values map[string]any) {
	for name, value := range values {
		if list, ok := value.([]string); ok && len(list) == 0 || value == "" || value == 0 || value == time.Duration(0) {
			continue
		}
		s.set(prefix+name, value)
	}
}

// flatten returns every setting of c. A nil c is the defaults.
func flatten(c *Config) settings {
	if c == nil {
		c, _ = Parse("", nil) // an empty file has no mistakes
	}
	s := settings{}
	s.setNonZero("", map[string]any{
		"master_agent":          c.Master.Name,
		"master_agent.command":  c.Master.Command,
		"master_agent.base_url": c.Master.BaseURL,
		"master_agent.model":    c.Master.Model,
		"master_agent.locality": c.Master.Locality,
		"project_goal":          c.Goal,
		"workspace":             c.Workspace,
		"setup":                 c.Setup,
		"check":                 c.Check,
		"fix":                   c.Fix,
		"sandbox.read":          c.Sandbox.Read,
		"sandbox.write":         c.Sandbox.Write,
		"menu_key":              c.MenuKey,
		"language":              c.Language,
	})
	if c.AvailableWorkers != nil {
		s.set("available_workers", c.AvailableWorkers)
	}
	if c.Notes != "" {
		s["notes"] = setting{value: c.Notes, hidden: true} // too long for a line
	}
	for name, w := range c.Workers {
		s.addWorker("workers."+show(name)+".", w)
	}
	for name, command := range c.Checks {
		s.set("checks."+show(name), command)
	}
	for i, h := range c.Hooks {
		s.setNonZero(fmt.Sprintf("hooks[%d].", i), map[string]any{"on": h.On, "run": h.Run, "timeout": h.Timeout})
	}
	if c.Cluster != nil {
		s.setNonZero("cluster.", map[string]any{"listen": c.Cluster.Listen, "url": c.Cluster.URL, "credentials": c.Cluster.Credentials, "lease": c.Cluster.Lease})
		for _, name := range c.Cluster.LocalNodes {
			s.set("cluster.nodes."+show(name)+".locality", "local")
		}
	}
	s.addLimits(c.Limits)
	s.addRecovery(c.Recovery)
	s.addSecurity(c.Security)
	return s
}

func (s settings) addWorker(prefix string, w Worker) {
	s.setNonZero(prefix, map[string]any{
		"kind": w.Kind, "model": w.Model, "models": w.Models, "fallback": w.Fallback, "base_url": w.BaseURL, "access": w.Access,
		"allow_commands": w.AllowCommands, "concurrency": w.Concurrency, "timeout": w.Timeout,
		"locality": w.Locality, "command": w.Command, "network": w.Hosts,
	})
	s.addDriverSettings(prefix, w.Settings)
	if p := w.Price; p != nil {
		s.set(prefix+"price.input", p.Input)
		s.set(prefix+"price.output", p.Output)
		s.set(prefix+"price.cached", *cmp.Or(p.Cached, &p.Input))
	}
	if w.Network {
		s.set(prefix+"network", true)
	}
	for name, value := range w.Env {
		s[prefix+"env."+show(name)] = setting{value: value, hidden: true}
	}
}

// addDriverSettings adds a driver's own settings under their JSON names, leaving out what is not stated.
func (s settings) addDriverSettings(prefix string, own any) {
	var fields map[string]any
	data, err := json.Marshal(own)
	if err == nil {
		err = json.Unmarshal(data, &fields)
	}
	if err != nil {
		panic(fmt.Sprintf("config: the settings %T are not a JSON object: %v", own, err))
	}
	for name, value := range fields {
		if nested, ok := value.(map[string]any); ok {
			s.addDriverSettings(prefix+show(name)+".", nested)
		} else if value != nil && value != "" && value != 0.0 {
			s.set(prefix+show(name), value)
		}
	}
}

func (s settings) addLimits(l Limits) {
	s.set("limits.concurrency", l.Concurrency)
	s.set("limits.timeout", l.Timeout)
	s.set("limits.stall", l.Stall)
	s.set("limits.memory", yamlfile.FormatSize(l.Memory))
	s.set("limits.processes", l.Processes)
	s.set("limits.log_size", yamlfile.FormatSize(l.LogSize))
	s.set("limits.daily_budget_tokens", l.DailyBudgetTokens)
	s.set("limits.daily_budget_usd", l.DailyBudgetUSD)
}

func (s settings) addRecovery(r Recovery) {
	for reason, action := range r.Actions {
		s.set("recovery."+reason, action)
	}
	s.set("recovery.retries", r.Retries)
	s.set("recovery.retries (resource_exhausted)", r.OutageRetries)
	s.set("recovery.backoff", r.Backoff)
	s.set("recovery.question_timeout", r.QuestionTimeout)
	s.set("recovery.permission_timeout", r.PermissionTimeout)
}

func (s settings) addSecurity(p Security) {
	s.set("security_policy.isolation", p.Isolation)
	s.set("security_policy.audit_log.retention_days", p.RetentionDays)
	s.set("security_policy.audit_log.log_level", p.LogLevel)
	for _, c := range p.Classes {
		s.setNonZero("security_policy.data_classification."+show(c.Type)+".", map[string]any{
			"allowed_workers": c.AllowedWorkers, "paths": c.Paths, "detect": c.Detect, "patterns": c.Patterns,
			"local_only": c.LocalOnly, "withhold": c.Withhold,
		})
	}
}

var bareWord = text.Regexp(`^[\pL\pN_./:@+*=-]+$`)

// show formats a value. It quotes all text but single words, so that different values never look alike.
func show(value any) string {
	switch v := value.(type) {
	case string:
		if bareWord().MatchString(v) {
			return v
		}
		return strconv.Quote(v)
	case []string:
		return showList(v)
	case []any:
		return showList(v)
	case float64:
		return yamlfile.FormatFloat(v)
	case time.Duration:
		return yamlfile.FormatDuration(v)
	}
	return fmt.Sprint(value)
}

func showList[T any](list []T) string {
	items := make([]string, len(list))
	for i, item := range list {
		items[i] = show(item)
	}
	return "[" + strings.Join(items, ", ") + "]"
}
