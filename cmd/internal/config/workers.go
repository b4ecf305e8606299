package config

import (
	"maps"
	"slices"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/internal/yamlfile"
)

var (
	workerKeys = []string{
		"kind", "model", "base_url", "access", "allow_commands", "network", "concurrency", "timeout",
		"locality", "env", "command", "provider", "context", "search", "search_url", "allow_private_hosts", "home", "mcp_servers", "encoding",
	}
	processKeys = []string{"concurrency", "timeout", "locality", "env"}
	vendorKeys  = slices.Concat([]string{"model", "base_url", "access", "allow_commands", "network"}, processKeys)

	// kindKeys gives the keys, besides kind, that each of our own kinds takes.
	kindKeys = map[string][]string{
		"gemma":   slices.Concat(vendorKeys, []string{"provider", "context", "mcp_servers", "encoding"}),
		"hermes":  slices.Concat([]string{"model", "base_url", "provider", "context", "search", "search_url", "allow_private_hosts", "home"}, processKeys),
		"command": slices.Concat([]string{"command", "access", "base_url"}, processKeys),
		"shell":   slices.Concat([]string{"access"}, processKeys),
		"master":  nil,
	}

	providers = map[string]string{"lmstudio": "openai", "lm-studio": "openai", "lm studio": "openai"}
	envName   = text.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// roster knows the names that a file may use for masters and workers.
type roster struct {
	aliases map[string]string // folded spelling to vendor kind
	vendors []string
	builtIn []string
	custom  []string // filled by readWorkers, as is workers
	workers map[string]Worker
	cluster *Cluster // whose nodes have workers of their own
}

func newRoster(names Names) *roster {
	r := &roster{aliases: map[string]string{}}
	for spelling, kind := range names.Agents {
		spelling = yamlfile.Fold(spelling)
		for _, s := range []string{kind, spelling, strings.ReplaceAll(spelling, "-", "_"), strings.ReplaceAll(spelling, "-", " ")} {
			r.aliases[s] = kind
		}
	}
	r.vendors = slices.Compact(slices.Sorted(maps.Values(names.Agents)))
	r.builtIn = slices.Concat(r.vendors, []string{"gemma", "hermes", "shell", "master"})
	return r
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
	workers := map[string]Worker{}
	r.workers = workers
	if n.IsList() {
		n.Errorf(`expected "name: {settings}" lines, not a list: a list of names belongs under available_workers`)
		return workers
	}
	for _, e := range n.Entries(r.canonical) {
		name := e.Value.CheckName(r.canonical(e.Key))
		workers[name] = r.readWorker(name, e.Value)
		if !slices.Contains(r.builtIn, name) && yamlfile.ValidName(name) {
			r.custom = append(r.custom, name)
		}
	}
	return workers
}

func (r *roster) readWorker(name string, n yamlfile.Node) Worker {
	m := n.Mapping(workerKeys...)
	if n.Present() && !n.IsMapping() {
		return Worker{}
	}
	w := Worker{
		Kind:        r.readKind(name, n, m),
		Model:       m.Get("model").Code(),
		BaseURL:     m.Get("base_url").ServerURL(),
		Access:      m.Get("access").Enum("", "read", "edit", "full"),
		Network:     m.Get("network").Bool(false),
		Concurrency: m.Get("concurrency").Int(0, 1, maxConcurrency),
		Timeout:     m.Get("timeout").Duration(0, minTimeout, maxTimeout),
		Locality:    readLocality(m.Get("locality")),
		Env:         readEnv(m.Get("env")),
		Provider:    m.Get("provider").Alias(providers).Enum("", "ollama", "openai"),
		Context:     m.Get("context").Int(0, 256, 1<<24),
		Encoding:    readEncoding(m.Get("encoding")),
		Servers:     readServers(m.Get("mcp_servers")),
		Research: api.Research{
			Search:    m.Get("search").Alias(map[string]string{"searx": "searxng"}).Enum("", "duckduckgo", "searxng", "tavily", "perplexity", "brave"),
			SearchURL: m.Get("search_url").ServerURL(),
			Home:      m.Get("home").Code(),
		},
	}
	if private := m.Get("allow_private_hosts"); private.Present() {
		w.Research.AllowPrivate = new(private.Bool(false))
	}
	for _, item := range m.Get("allow_commands").Codes() {
		w.AllowCommands = append(w.AllowCommands, item.Code())
	}
	if w.Kind == "command" {
		w.Command = m.Require("command", "[program, argument]").Command()
	}
	if w.Kind != "" {
		checkKindKeys(m, w.Kind)
	}
	return w
}

// readKind returns "" after a mistake.
func (r *roster) readKind(name string, n yamlfile.Node, m yamlfile.Mapping) string {
	stated := m.Get("kind")
	kind := stated.Alias(r.aliases).Enum("", slices.Concat(r.builtIn, []string{"command"})...)
	switch {
	case slices.Contains(r.builtIn, name):
		if kind != "" && kind != name {
			stated.Errorf("%s is a built-in worker: give a worker of kind %s another name", name, kind)
			return ""
		}
		return name
	case stated.Present():
		return kind
	case m.Has("command"):
		return "command"
	}
	if near := yamlfile.Suggest(name, r.builtIn); near != "" {
		n.Errorf("unknown worker: did you mean %s? A worker of your own needs a kind or a command", near)
	} else {
		n.Errorf("a worker of your own needs a command, or a kind: %s", yamlfile.Advice("", r.builtIn))
	}
	return ""
}

func checkKindKeys(m yamlfile.Mapping, kind string) {
	allowed, ours := kindKeys[kind]
	if !ours {
		allowed = vendorKeys
	}
	for _, key := range workerKeys {
		if key != "kind" && m.Has(key) && !slices.Contains(allowed, key) {
			m.Get(key).Errorf("this does not apply to a worker of kind %s: remove it", kind)
		}
	}
}

func readEncoding(n yamlfile.Node) string {
	name := yamlfile.Fold(n.Code())
	if _, err := text.LookupEncoding(name); err != nil {
		n.Errorf("%v", err)
	}
	return name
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

func readServers(n yamlfile.Node) (servers map[string]api.MCPServer) {
	for _, e := range n.Entries(yamlfile.Fold) {
		m := e.Value.Mapping("command", "url", "token_env")
		s := api.MCPServer{URL: m.Get("url").URL("http", "https"), TokenEnv: m.Get("token_env").Code()}
		if m.Has("command") == m.Has("url") || m.Has("command") && m.Has("token_env") {
			e.Value.Errorf("give either command: [program, argument], or url with an optional token_env")
		} else if m.Has("command") {
			s.Command = m.Get("command").Command()
		}
		if servers == nil {
			servers = map[string]api.MCPServer{}
		}
		servers[e.Value.CheckName(yamlfile.Fold(e.Key))] = s
	}
	return servers
}
