package yamlfile

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"gopkg.in/yaml.v3"

	"oyakata/internal/text"
)

var (
	curlyQuoted  = text.Regexp(`^(?:[“”„＂]([^“”„＂]*)[“”＂"]|[‘’]([^‘’]*)[‘’'])$`)
	curlyOpen    = text.Regexp(`^(?:[“„][^“”"]*|‘[^’']*)$`)
	wideComment  = text.Regexp(`[\x{3000}\x{a0}]#.*`)
	severalInOne = text.Regexp(`, |[，、]|^［|^[-・] `)
	separators   = strings.NewReplacer("-", "_", " ", "_")
)

// Fold gives the form in which names are compared: lower case, ordinary width, and without
// surrounding or invisible spaces.
func Fold(s string) string {
	s = strings.Map(func(r rune) rune {
		if r == '\u200b' || r == '\ufeff' {
			return -1
		}
		return r
	}, s)
	return strings.ToLower(strings.TrimSpace(norm.NFKC.String(s)))
}

func foldKey(s string) string { return separators.Replace(Fold(s)) }

// plain reports whether n is a single value without quotes.
func (n Node) plain() bool {
	return n.Present() && n.yaml.Kind == yaml.ScalarNode && n.yaml.Style == 0
}

// withValue returns a node that has n's name and line, and a single value.
func (n Node) withValue(value string) Node {
	n.yaml = &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: value}
	return n
}

// Text returns a single value as it was typed (007 and yes stay so), or "" if it is absent.
// Curly quotes around the whole of it count as quotes.
func (n Node) Text() string {
	text, _ := n.scalar()
	return text
}

// scalar is Text, and also reports whether there is a usable value.
func (n Node) scalar() (string, bool) {
	switch {
	case !n.Present():
		return "", false
	case n.yaml.Kind != yaml.ScalarNode:
		n.Errorf("expected a single value, not %s: if it is text, put it in quotes", n.shape())
		return "", false
	case strings.Contains(n.yaml.Value, "\x00"):
		n.Errorf(`remove the NUL character (\0), or put the text in 'single quotes'`)
		return "", false
	case !n.plain():
		return n.yaml.Value, true
	}
	text := strings.Trim(wideComment().ReplaceAllString(n.yaml.Value, ""), blanks)
	if m := curlyQuoted().FindStringSubmatch(text); m != nil {
		return m[1] + m[2], true
	}
	if curlyOpen().MatchString(text) {
		// YAML has cut the value at a comma or # that the curly quotes were meant to protect.
		n.Errorf(`use straight quotes (") instead of curly ones`)
		return "", false
	}
	return text, true
}

// Code is Text for a command, a path or an identifier. It trims the value, and reports an empty one.
// Unless the value is in quotes, it also reports curly quotes and wide spaces, which a shell would
// take for letters.
func (n Node) Code() string {
	text, ok := n.scalar()
	text = strings.TrimSpace(text)
	switch {
	case !ok:
	case text == "":
		n.Errorf("the value is empty: fill it in or remove it")
	case n.plain() && strings.ContainsAny(text, "“”‘’\u3000\u00a0"):
		n.Errorf("use straight quotes and ordinary spaces; to keep curly or full-width ones, put the whole value in straight quotes")
	case n.plain() && strings.Contains(text, " ＃"):
		n.Errorf(`start a comment with "#" instead of the full-width one`)
	}
	return text
}

// Codes returns the items of a list of commands or paths, each to be read with Code. An unquoted
// item that looks like several is a mistake, since it would match nothing.
func (n Node) Codes() []Node {
	items := n.List()
	for _, item := range items {
		if item.plain() && severalInOne().MatchString(item.yaml.Value) {
			item.Errorf(`this looks like several items: write [a, b] with ordinary brackets and commas, or quote it if it is one`)
		}
	}
	return items
}

// args returns the items of n, which is a list, as a program's arguments. None is dropped: null and ~ are text.
func (n Node) args() []string {
	var args []string
	for i, item := range n.items() {
		if y := n.yaml.Content[i]; isNull(y) {
			item = item.withValue(y.Value)
		}
		args = append(args, item.Text())
	}
	return args
}

// Words returns the items of a list of names. Commas and spaces also separate them, so that
// "a, b" needs no brackets.
func (n Node) Words() []Node {
	var words []Node
	for _, item := range n.List() {
		for _, word := range strings.FieldsFunc(Fold(item.Text()), separatesWords) {
			word := item.withValue(word)
			if !n.file.spend(word.yaml, word.line) {
				return nil
			}
			word.name = n.name
			words = append(words, word)
		}
	}
	return words
}

func separatesWords(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune(`,、[]“”‘’"`, r)
}

// Alias returns the node with its value replaced, if its folded form is among the aliases' keys.
func (n Node) Alias(aliases map[string]string) Node {
	if value, ok := aliases[Fold(n.Text())]; ok {
		return n.withValue(value)
	}
	return n
}

// Enum returns the choice that the value names, compared as keys are, or else fallback.
func (n Node) Enum(fallback string, choices ...string) string {
	text, ok := n.scalar()
	if !ok {
		return fallback
	}
	if slices.Contains(choices, Fold(text)) {
		return Fold(text)
	}
	key := foldKey(text)
	for _, choice := range choices {
		if foldKey(choice) == key {
			return choice
		}
	}
	n.Errorf("unknown value %s: %s", Quote(text), Advice(text, choices))
	return fallback
}

// Bool reads true, yes, on and 1, and their opposites.
func (n Node) Bool(fallback bool) bool {
	text, ok := n.scalar()
	if !ok {
		return fallback
	}
	switch Fold(text) {
	case "true", "yes", "y", "on", "1", "はい":
		return true
	case "false", "no", "n", "off", "0", "いいえ":
		return false
	}
	n.Errorf("%s is not true or false", Quote(text))
	return fallback
}
