package yamlfile

import (
	"errors"
	"io"
	"sort"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

var (
	errSecondDocument = phrase.Errorf("a second YAML document starts here: remove the --- line, or put it on a line of its own before notes")
	parserPrefix      = text.Regexp(`^yaml: (line \d+: )?`)
	tightColon        = text.Regexp(`^\s*(- +)?[\w-]+:[^\s/\x{a0}\x{3000}]`)
	equalsSign        = text.Regexp(`^\s*[\w-]+ *=`)
	secondColon       = text.Regexp(`: .*:( |$)`)
	reservedStart     = text.Regexp("(: +|- +|[\\[,] *)[*@`%&]")
)

// lookalikes are what input methods and word processors put in place of YAML's punctuation.
var lookalikes = []struct {
	chars  string
	advice phrase.Fixed
}{
	{"“”‘’", `use straight quotes (") instead of curly ones`},
	{"：", `use ":" and a space instead of the full-width colon`},
	{"，、", `use "," instead of the full-width comma`},
	{"［］｛｝", "use [ ] and { } instead of the full-width brackets"},
	{"＃", `use "#" instead of the full-width one`},
	{"\u3000\u00a0", "use ordinary spaces instead of the full-width or no-break ones"},
}

func (f *File) parse(lines []string) {
	for i, line := range lines {
		if at := strings.IndexFunc(line, forbidden); at >= 0 {
			f.Errorf(i+1, "remove the invisible character %U", []rune(line[at:])[0])
		}
	}
	lines = f.repair(lines)
	if len(f.problems) > 0 {
		return
	}
	for _, line := range lines {
		f.lines = append(f.lines, []rune(line))
	}
	root, err := parseLines(lines)
	if err == nil {
		f.root = root
		return
	}
	// The parser names the line where the enclosing block began, or none. The mistake is on the
	// last line of the shortest start of the file that gives the same error.
	at := sort.Search(len(lines)-1, func(i int) bool {
		_, e := parseLines(lines[:i+1])
		return e != nil && e.Error() == err.Error()
	})
	// "a:1" parses as text, which only the next key shows to be wrong.
	if at > 0 && strings.Contains(err.Error(), "mapping values") && tightColon().MatchString(lines[at-1]) {
		at--
	}
	f.Errorf(at+1, "%s", explain(err, lines[at]))
}

// forbidden reports whether r is a control character, or a Unicode line end, which the parser counts
// as a line and editors do not.
func forbidden(r rune) bool {
	return unicode.IsControl(r) && r != '\t' || r == '\u2028' || r == '\u2029'
}

func parseLines(lines []string) (*yaml.Node, error) {
	// The parser words an error on its first line differently, so that line is left empty.
	decoder := yaml.NewDecoder(strings.NewReader("\n" + strings.Join(lines, "\n") + "\n"))
	var root *yaml.Node
	for {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case len(doc.Content) == 0 || isNull(doc.Content[0]):
		case root != nil:
			return nil, errSecondDocument
		default:
			root = doc.Content[0]
			moveUp(root)
		}
	}
}

// moveUp takes the empty line that parseLines adds off the line numbers of n and all below it.
func moveUp(n *yaml.Node) {
	n.Line--
	for _, child := range n.Content {
		moveUp(child)
	}
}

// explain turns a syntax error into advice on what to do. It never repeats the line, which may hold a secret.
// The parser's errors have no types, so their text is all there is to go by.
func explain(err error, line string) phrase.Phrase {
	if errors.Is(err, errSecondDocument) {
		return phrase.Of(err)
	}
	cause := parserPrefix().ReplaceAllString(err.Error(), "")
	has := func(s string) bool { return strings.Contains(cause, s) }
	advice := punctuationAdvice(line)
	switch {
	case has("unknown anchor"):
		cause = "unknown anchor"
		advice = "define it with & before this line, or put a value that starts with * in quotes"
	case has("escape"), has("hexdecimal"):
		advice = "put text that has backslashes in 'single quotes'"
	case strings.HasPrefix(line, "```"):
		advice = "remove the ``` lines that came with the pasted text"
	case advice != "":
	case has("end of stream"), has("document indicator"):
		advice = "close the quote that opens on this line"
	case has("',' or"):
		advice = "close the bracket, separate items with commas, and quote any that have punctuation"
	case has("mapping values") && secondColon().MatchString(line):
		advice = `put a value that contains ": " in quotes`
	case reservedStart().MatchString(line):
		advice = "put a value that starts with punctuation in quotes"
	case has("expected ':'"):
		advice = `write "key: value", or start a comment with #`
	case has("mapping values"):
		advice = "line this key up with its neighbours, and check the colon and space on the line above"
	default:
		advice = "check this line's indentation, quotes and brackets"
	}
	return phrase.Sprintf("invalid YAML (%s): %s", cause, advice)
}

// punctuationAdvice says how to mend text that was meant as "key: value", or returns "".
func punctuationAdvice(text string) phrase.Fixed {
	switch {
	case tightColon().MatchString(text):
		return "put a space after the colon"
	case equalsSign().MatchString(text):
		return `write "key: value" instead of "key=value"`
	}
	text, _, _ = strings.Cut(text, " #")
	for _, l := range lookalikes {
		if strings.ContainsAny(text, l.chars) {
			return l.advice
		}
	}
	return ""
}
