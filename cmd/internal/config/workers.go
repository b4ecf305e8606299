package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/llm"
	"oyakata/internal/text"
	"oyakata/internal/yamlfile"
	"oyakata/workers"
	"oyakata/workers/agentcli"
	_ "oyakata/workers/registry" // the kinds that a file may name
)

var envName = text.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)

// roster knows the names that a file may use for masters and workers.
type roster struct {
	aliases map[string]string // from each folded spelling of a vendor's CLI to its kind
	vendors []string          // the kinds that can also be masters
	builtIn []string          // the kinds that have a worker of their own name
	kinds   []string
	keys    []string // that any kind takes

	custom  []string // the names of the file's own workers; filled by readWorkers, as is workers
	workers map[string]Worker
	// fallbacks has each worker's, by its name, until all names are known.
	fallbacks map[string]yamlfile.Node
	cluster   *Cluster // whose nodes have workers of their own
}

func newRoster() *roster {
	r := &roster{aliases: map[string]string{}, keys: append([]string{"kind"}, workers.SharedKeys...)}
	spellings := agentcli.Names()
	for spelling, kind := range spellings {
		for _, separator := range []string{"-", "_", " "} {
			r.aliases[strings.ReplaceAll(spelling, "-", separator)] = kind
		}
	}
	r.vendors = slices.Compact(slices.Sorted(maps.Values(spellings)))
	r.builtIn = slices.Clone(r.vendors)
	for _, d := range workers.Drivers() {
		r.keys = appendNew(r.keys, d.Keys()...)
		r.kinds = append(r.kinds, d.Kind())
		if !d.Traits().NeedsCommand {
			r.builtIn = appendNew(r.builtIn, d.Kind())
		}
	}
	r.kinds = appendNew(slices.Clone(r.builtIn), r.kinds...) // in the order in which messages list them
	return r
}

// appendNew appends those of the words that list does not have.
func appendNew(list []string, words ...string) []string {
	for _, word := range words {
		if !slices.Contains(list, word) {
			list = append(list, word)
		}
	}
	return list
}

// canonical makes gemini-cli and Gemini the same worker.
func (r *roster) canonical(name string) string {
	name = yamlfile.Fold(name)
	if kind, ok := r.aliases[name]; ok {
		return kind
	}
	return name
}

func (r *roster) readMaster(n yamlfile.Node) Master {
	if n.IsList() {
		n.Errorf("expected one name, not a list: for a program of your own, write {command: [program, argument]}")
		return Master{}
	}
	if !n.IsMapping() {
		return Master{Name: r.masterName(n, "auto")}
	}
	m := n.Mapping("name", "command", "base_url", "model", "locality")
	master := Master{
		Name:     "auto",
		BaseURL:  m.Get("base_url").ServerURL(),
		Model:    m.Get("model").Code(),
		Locality: readLocality(m.Get("locality")),
	}
	name := m.Get("name")
	switch {
	case yamlfile.Fold(name.Text()) == "command", !name.Present() && m.Has("command"):
		master.Name, master.Command = "command", m.Require("command", "[program, argument]").Command()
	case m.Has("command"):
		m.Get("command").Errorf("give either name or command, not both")
		return master
	case name.Present():
		master.Name = r.masterName(name, "")
	}
	if master.Name == "" || slices.Contains(r.vendors, master.Name) {
		return master
	}
	for _, key := range []string{"base_url", "model", "locality"} {
		if m.Has(key) && (key != "locality" || master.Name != "command") {
			m.Get(key).Errorf("this does not apply to the %s master: remove it, or set name to an agent CLI", master.Name)
		}
	}
	return master
}

func (r *roster) masterName(n yamlfile.Node, fallback string) string {
	return n.Alias(r.aliases).Enum(fallback, slices.Concat(r.vendors, []string{"shell", "auto"})...)
}

func (r *roster) readWorkers(n yamlfile.Node) map[string]Worker {
	r.workers, r.fallbacks = map[string]Worker{}, map[string]yamlfile.Node{}
	if n.IsList() {
		n.Errorf(`expected "name: {settings}" lines, not a list: a list of names belongs under available_workers`)
		return r.workers
	}
	for _, e := range n.Entries(r.canonical) {
		name := e.Value.CheckName(r.canonical(e.Key))
		r.workers[name] = r.readWorker(name, e.Value)
		if !slices.Contains(r.builtIn, name) && yamlfile.ValidName(name) {
			r.custom = append(r.custom, name)
		}
	}
	return r.workers
}

// readWorker reads the keys that all kinds share, and leaves the rest to the kind's driver.
func (r *roster) readWorker(name string, n yamlfile.Node) Worker {
	m := n.Mapping(r.keys...)
	if n.Present() && !n.IsMapping() {
		return Worker{}
	}
	w := Worker{
		Kind:        r.readKind(name, n, m),
		Model:       m.Get("model").Code(),
		BaseURL:     m.Get("base_url").ServerURL(),
		Access:      m.Get("access").Enum("", api.AccessLevels...),
		Concurrency: m.Get("concurrency").Int(0, 1, maxConcurrency),
		Timeout:     m.Get("timeout").Duration(0, minTimeout, maxTimeout),
		Locality:    readLocality(m.Get("locality")),
		Env:         readEnv(m.Get("env")),
	}
	w.Models = readModels(m.Get("models"), w.Model)
	w.Price, r.fallbacks[name] = readPrice(m.Get("price")), m.Get("fallback")
	w.Network, w.Hosts = readNetwork(m.Get("network"))
	for _, item := range m.Get("allow_commands").Codes() {
		w.AllowCommands = append(w.AllowCommands, item.Code())
	}
	if w.Kind == "" {
		return w
	}
	driver := workers.DriverOf(w.Kind)
	if driver.Traits().NeedsCommand {
		w.Command = m.Require("command", "[program, argument]").Command()
	}
	w.Settings = driver.ReadSettings(m)
	for _, key := range r.keys {
		if key != "kind" && m.Has(key) && !slices.Contains(driver.Keys(), key) {
			m.Get(key).Errorf("this does not apply to a worker of kind %s: remove it", w.Kind)
		}
	}
	return w
}

// readModels reads the models that a task may choose. A worker has one locality, so none may leave the
// machine unless its usual model does.
func readModels(n yamlfile.Node, usual string) (models []string) {
	for _, item := range n.Codes() {
		for _, model := range strings.Fields(strings.ReplaceAll(item.Code(), ",", " ")) {
			if llm.Forwarded(model) && !llm.Forwarded(usual) {
				item.Errorf("%s runs in the cloud, and this worker's own model does not: give it a worker of its own", yamlfile.Quote(model))
			}
			models = appendNew(models, model)
		}
	}
	return models
}

// readPrice reads dollars for a million tokens.
func readPrice(n yamlfile.Node) *workers.Price {
	if !n.Present() {
		return nil
	}
	const most = 1e6
	m := n.Mapping("input", "output", "cached")
	price := &workers.Price{Input: m.Require("input", "0.3").Float(0, 0, most), Output: m.Require("output", "2.5").Float(0, 0, most)}
	if m.Get("cached").Present() {
		price.Cached = new(m.Get("cached").Float(0, 0, most))
	}
	return price
}

func (r *roster) readFallbacks() {
	for _, name := range slices.Sorted(maps.Keys(r.fallbacks)) {
		n, w := r.fallbacks[name], r.workers[name]
		if !n.Present() {
			continue
		}
		w.Fallback = r.readNames(n)
		for _, other := range w.Fallback {
			if traits := workers.TraitsOf(cmp.Or(r.workers[other].Kind, other)); other == name || traits.Script || traits.Ticket {
				n.Errorf("%s cannot take over the tasks of %s: name another agent", other, name)
			}
		}
		r.workers[name] = w
	}
}

// readKind returns "" after a mistake.
func (r *roster) readKind(name string, n yamlfile.Node, m yamlfile.Mapping) string {
	stated := m.Get("kind")
	kind := stated.Alias(r.aliases).Enum("", r.kinds...)
	_, isCLI := agentcli.Lookup(name)
	switch {
	case isCLI && m.Has("command") && kind != name: // it takes the place of the built-in one
		return cmp.Or(kind, workers.Command)
	case slices.Contains(r.builtIn, name):
		if kind != "" && kind != name {
			stated.Errorf("%s is a built-in worker: give a worker of kind %s another name", name, kind)
			return ""
		}
		return name
	case stated.Present():
		return kind
	case m.Has("command"):
		return workers.Command
	}
	if near := yamlfile.Suggest(name, r.builtIn); near != "" {
		n.Errorf("unknown worker: did you mean %s? A worker of your own needs a kind or a command", near)
	} else {
		n.Errorf("a worker of your own needs a command, or a kind: %s", yamlfile.Advice("", r.builtIn))
	}
	return ""
}

func readLocality(n yamlfile.Node) string { return n.Enum("", "local", "cloud") }

// readEnv keeps letter case, so http_proxy and HTTP_PROXY are two variables. No message repeats
// a value.
func readEnv(n yamlfile.Node) map[string]string {
	var env map[string]string
	for _, e := range n.Entries(strings.TrimSpace) {
		switch {
		case !envName().MatchString(e.Key):
			n.ErrorAt(e.Line, `write each variable as "NAME: value", with only letters, digits and "_" in its name`)
		case strings.HasPrefix(e.Key, "OYAKATA_"):
			e.Value.Errorf("oyakata sets the OYAKATA_ variables itself: choose another name")
		}
		if env == nil {
			env = map[string]string{}
		}
		env[e.Key] = e.Value.Text()
	}
	return env
}

func (r *roster) readAvailable(top yamlfile.Mapping) []string {
	n := top.Get("available_workers")
	if n.Present() {
		return r.readNames(n)
	}
	// Someone who comments out every item does not expect the master to get every worker.
	if top.Has("available_workers") {
		n.Errorf("the list is missing: name the workers, write [] for none, or remove the key to use those found")
	}
	return nil
}

// readNames never returns nil, since an empty list is not an absent one.
func (r *roster) readNames(n yamlfile.Node) []string {
	known := slices.Concat(r.builtIn, r.custom)
	if r.cluster != nil {
		for _, word := range n.Words() {
			if name := r.canonical(word.Text()); yamlfile.ValidName(name) {
				known = append(known, name)
			}
		}
	}
	return append([]string{}, readSet(n, r.aliases, known)...)
}
