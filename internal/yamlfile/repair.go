package yamlfile

import (
	"strings"

	"oyakata/internal/text"
)

const (
	blanks     = " \t\u00a0\u3000"
	blankClass = `[ \t\x{a0}\x{3000}]`
)

var (
	// A tab is as wide as "- ", so that the keys of a list item line up under its first.
	toSpaces = strings.NewReplacer("\t", "  ", "\u3000", "  ", "\u00a0", " ")

	listDash = text.Regexp(`^[-－−–](` + blankClass + `+|$)`)
	// Only a name in Latin letters may have a full-width colon; after Japanese it is prose.
	wideKey     = text.Regexp(`^([\w.\-Ａ-Ｚａ-ｚ０-９＿－]+)` + blankClass + `*：` + blankClass + `*`)
	anyKey      = text.Regexp(`^("[^"]*"|'[^']*'|[^"'\[{#:|>][^#:]*?)` + blankClass + `*:(?:` + blankClass + `+|$)`)
	noValue     = text.Regexp(`^(&\S+\s*)?(#.*)?$`)
	blockHeader = text.Regexp(`^([&!]\S*\s+)*[|>]`)
)

// repair rewrites the indentation, dashes and colons that YAML does not accept but whose meaning
// is plain. The text of values is left alone, and every line keeps its number.
func (f *File) repair(lines []string) []string {
	r := repairer{parent: -1}
	out := make([]string, len(lines))
	for i, line := range lines {
		out[i] = r.line(line)
		if r.tabs && r.spaces {
			f.Errorf(i+1, "this block is indented with both tabs and spaces: use spaces only")
			return lines
		}
	}
	return out
}

// repairer follows the structure of a file from line to line, to tell keys from the text of values.
type repairer struct {
	parent       int    // column of the latest key or dash
	inValue      bool   // a value has begun, so lines deeper than parent continue it
	inBlock      bool   // that value is a | or > block
	margin       string // the block's indentation as typed
	tabs, spaces bool   // how lines under the current top-level key are indented
}

func (r *repairer) line(line string) string {
	rest := strings.TrimLeft(line, blanks)
	typed := line[:len(line)-len(rest)]
	indent := toSpaces.Replace(typed)
	switch {
	case rest == "":
		return ""
	case r.inBlock && len(indent) > r.parent:
		return r.blockLine(line, typed)
	case rest[0] == '#':
		return indent + rest
	case r.inValue && len(indent) > r.parent:
		r.noteIndent(typed)
		return indent + rest
	case strings.HasPrefix(rest, "＃"):
		return indent + "#"
	case isRule(line), line[0] == '%':
		return strings.TrimRight(line, blanks)
	}
	r.noteIndent(typed)
	return r.structure(indent, strings.TrimRight(rest, blanks))
}

// noteIndent records whether a line is indented with tabs or spaces. With both, the nesting depends
// on the editor's tab width.
func (r *repairer) noteIndent(typed string) {
	switch {
	case typed == "":
		r.tabs, r.spaces = false, false
	case r.parent < 0: // inside a top-level { }, where indentation means nothing
	case strings.Contains(typed, "\t"):
		r.tabs = true
	default:
		r.spaces = true
	}
}

// structure repairs a line that begins with list dashes or a key.
func (r *repairer) structure(indent, rest string) string {
	head := []byte(indent)
	for m := listDash().FindStringSubmatch(rest); m != nil; m = listDash().FindStringSubmatch(rest) {
		r.parent = len(head)
		gap := m[1]
		if strings.Trim(gap, " ") != "" {
			gap = " "
		}
		head = append(head, "-"+gap...)
		rest = rest[len(m[0]):]
	}
	m := wideKey().FindStringSubmatch(rest)
	if m == nil {
		m = anyKey().FindStringSubmatch(rest)
	}
	if m != nil {
		r.parent = len(head)
		head = append(head, m[1]+": "...)
		rest = rest[len(m[0]):]
	}
	r.inValue = !noValue().MatchString(rest)
	r.inBlock = blockHeader().MatchString(rest)
	r.margin = ""
	return string(head) + rest
}

// blockLine converts only the block's margin: tabs and full-width spaces beyond it are content.
func (r *repairer) blockLine(line, typed string) string {
	if r.margin == "" {
		r.margin = typed
		if spaces := len(typed) - len(strings.TrimLeft(typed, " ")); spaces > max(r.parent, 0) {
			r.margin = typed[:spaces]
		}
	}
	if rest, ok := strings.CutPrefix(line, r.margin); ok {
		return toSpaces.Replace(r.margin) + rest
	}
	return toSpaces.Replace(typed) + line[len(typed):]
}
