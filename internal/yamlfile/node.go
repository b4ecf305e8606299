package yamlfile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"oyakata/internal/phrase"
)

const maxMergeDepth = 16

// Node is a value in a File, or the absence of one. A key with nothing after it is absent too.
// Nodes come from File.Root; the zero Node is not usable.
type Node struct {
	file *File
	yaml *yaml.Node // nil when absent; never an alias
	name string
	line int
}

// Entry is one key of a mapping, with its value.
type Entry struct {
	Key   string // as typed
	Line  int    // the key's
	Value Node
}

// Mapping is a node whose keys have been checked against those that the caller knows.
type Mapping struct {
	node   Node
	values map[string]Node
}

func (f *File) node(y *yaml.Node, name string, line int) Node {
	n := Node{file: f, name: name, line: line}
	if y.Kind == yaml.AliasNode {
		y = y.Alias
	} else if y.Kind == yaml.ScalarNode && !isNull(y) {
		n.line = y.Line
	}
	if !f.spend(y, line) {
		return n
	}
	// YAML would drop the "!" of "! grep x" as a tag, and so invert the command.
	if f.startsWithTag(y) {
		n.Errorf("put a value that starts with ! in quotes")
	}
	if !isNull(y) {
		n.yaml = y
	}
	return n
}

func (f *File) startsWithTag(y *yaml.Node) bool {
	if y.Style&yaml.TaggedStyle != 0 {
		return !strings.HasPrefix(y.Tag, "!!") || y.Tag == "!!binary"
	}
	if y.Kind != yaml.ScalarNode || y.Line < 1 || y.Line > len(f.lines) {
		return false
	}
	line := f.lines[y.Line-1]
	return y.Column >= 1 && y.Column <= len(line) && line[y.Column-1] == '!'
}

func isNull(y *yaml.Node) bool { return y.Kind == yaml.ScalarNode && y.Tag == "!!null" }

// Present reports whether there is a value.
func (n Node) Present() bool { return n.yaml != nil }

// IsMapping reports whether the value has keys.
func (n Node) IsMapping() bool { return n.Present() && n.yaml.Kind == yaml.MappingNode }

// IsList reports whether the value is written as a list.
func (n Node) IsList() bool { return n.Present() && n.yaml.Kind == yaml.SequenceNode }

// Line returns the line of a single value. For a list or a mapping it is the line of its key, and for
// a missing key the line of the parent.
func (n Node) Line() int { return n.line }

// Errorf records a mistake at the node's line, after its name (such as limits.timeout).
func (n Node) Errorf(english string, args ...any) { n.ErrorAt(n.line, english, args...) }

// ErrorAt is Errorf for another line, such as that of an Entry.
func (n Node) ErrorAt(line int, english string, args ...any) {
	n.file.Errorf(line, "%s", phrase.Join(": ", phrase.Text(n.name), phrase.Sprintf(english, args...)))
}

func (n Node) childName(key string) string {
	// What follows "=" is a value typed as NAME=value, and may be a secret.
	key, _, _ = strings.Cut(key, "=")
	if quoted := Quote(key); quoted != `"`+key+`"` {
		key = quoted
	}
	if n.name == "" {
		return key
	}
	return n.name + "." + key
}

// List returns a list's items, leaving out empty ones. Any other value is a list of one.
func (n Node) List() []Node {
	if !n.Present() {
		return nil
	}
	if !n.IsList() {
		return []Node{n}
	}
	var items []Node
	for _, item := range n.items() {
		if item.Present() {
			items = append(items, item)
		}
	}
	return items
}

func (n Node) items() []Node {
	items := make([]Node, len(n.yaml.Content))
	for i, y := range n.yaml.Content {
		items[i] = n.file.node(y, n.name+"["+strconv.Itoa(i)+"]", y.Line)
	}
	return items
}

// Entries returns a mapping whose keys are the user's own, in order, with merge keys (<<)
// applied. Two keys are duplicates when identity, such as Fold, gives the same for both.
func (n Node) Entries(identity func(string) string) []Entry { return n.entries(identity, 0) }

func (n Node) entries(identity func(string) string, depth int) []Entry {
	if !n.Present() {
		return nil
	}
	if !n.IsMapping() {
		advice := cmp.Or(punctuationAdvice(n.yaml.Value), `write "key: value" lines`)
		n.Errorf("expected keys and values, not %s: %s", n.shape(), advice)
		return nil
	}
	var entries []Entry
	var merges []Node
	lines := map[string]int{}
	for pair := range slices.Chunk(n.yaml.Content, 2) {
		line := pair[0].Line
		if pair[0].Tag == "!!merge" {
			merges = append(merges, n.file.node(pair[1], n.name, line).List()...)
			continue
		}
		key, ok := n.file.node(pair[0], n.name, line).key()
		if !ok {
			continue
		}
		if first, ok := lines[identity(key)]; ok {
			remedy := phrase.Fixed("keep one")
			if pair[1].Kind == yaml.MappingNode {
				remedy = "move what this one holds under the first"
			}
			n.ErrorAt(line, "duplicate key %s, first on line %d: %s", quoteKey(key), first, remedy)
			continue
		}
		lines[identity(key)] = line
		entries = append(entries, Entry{key, line, n.file.node(pair[1], n.childName(key), line)})
	}
	for _, source := range merges {
		if depth == maxMergeDepth {
			n.Errorf("merge keys (<<) form a loop or nest too deeply: write the values out")
			break
		}
		source.name = n.name
		for _, e := range source.entries(identity, depth+1) {
			if _, ok := lines[identity(e.Key)]; !ok {
				lines[identity(e.Key)] = e.Line
				entries = append(entries, e)
			}
		}
	}
	return entries
}

func (n Node) key() (string, bool) {
	if !n.Present() || n.yaml.Kind != yaml.ScalarNode {
		n.Errorf("expected a name before the colon: put text that has brackets or colons in quotes")
		return "", false
	}
	return n.Text(), true
}

// quoteKey quotes a key for a message. It leaves out a value that was typed as part of the key, which
// may be a secret.
func quoteKey(key string) string {
	if at := strings.IndexAny(key, "=:："); at >= 0 {
		key = key[:at] + "…"
	}
	return Quote(key)
}

// Mapping checks the node's keys against known ones, which are in lower case with underscores.
// Letter case, width, and a dash or space for an underscore do not count. A key that starts
// with "x-" and only holds an anchor is allowed as well.
func (n Node) Mapping(known ...string) Mapping {
	m := Mapping{node: n, values: map[string]Node{}}
	for _, e := range n.Entries(foldKey) {
		key := foldKey(e.Key)
		switch {
		case slices.Contains(known, key):
			e.Value.name = n.childName(key)
			m.values[key] = e.Value
		case strings.HasPrefix(key, "x_") && e.Value.Present() && e.Value.yaml.Anchor != "":
		default:
			advice := phrase.Or(punctuationAdvice(e.Key).Words(), Advice(e.Key, known))
			n.ErrorAt(e.Line, "unknown key %s: %s", quoteKey(e.Key), advice)
		}
	}
	return m
}

// Get returns a key's value, which is absent if the key is.
func (m Mapping) Get(key string) Node {
	if value, ok := m.values[key]; ok {
		return value
	}
	return Node{file: m.node.file, name: m.node.childName(key), line: m.node.line}
}

// Has reports whether the key is written, even without a value.
func (m Mapping) Has(key string) bool {
	_, ok := m.values[key]
	return ok
}

// Require is Get for a key that must have a value. The message for a missing one shows example.
func (m Mapping) Require(key, example string) Node {
	value := m.Get(key)
	// If the node is not a mapping, that mistake has been reported already.
	if !value.Present() && (m.node.IsMapping() || !m.node.Present()) {
		m.node.ErrorAt(value.line, "%s is missing: add it, as in %s: %s", key, key, example)
	}
	return value
}

// shape names the kind of value, for a message.
func (n Node) shape() phrase.Fixed {
	switch {
	case n.IsMapping():
		return "keys and values"
	case n.IsList():
		return "a list"
	}
	return "a single value"
}
