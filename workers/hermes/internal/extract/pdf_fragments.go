package extract

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"oyakata/internal/text"
)

// Distances in the layout of a PDF are measured in ems, which are font sizes.
const (
	wordGap = 0.2 // the least that parts two words
	cellGap = 0.8 // the least that may part two cells or two columns
)

// run is characters of one size on one baseline, with no cellGap between them.
type run struct {
	line
	afterSpace bool
}

// fragmentsOf joins glyphs into fragments: the parts of a line that wide gaps separate. A glyph whose char is 0
// takes up its room, and says nothing.
func fragmentsOf(glyphs []glyph) (fragments []line) {
	runs := runsOf(glyphs)
	for len(runs) > 0 {
		n, reach := 1, runs[0].line
		for n < len(runs) && (continues(reach, runs[n].line) || n == 1 && isListMark(runs[0].line, runs[1].line)) {
			reach.right = max(reach.right, runs[n].right)
			if !isScript(reach, runs[n]) {
				reach.y, reach.size = runs[n].y, runs[n].size
			}
			n++
		}
		if f := joinRuns(runs[:n]); f.text != "" {
			f.order = len(fragments)
			fragments = append(fragments, f)
		}
		runs = runs[n:]
	}
	return fragments
}

func runsOf(glyphs []glyph) (runs []run) {
	for len(glyphs) > 0 {
		first := glyphs[0]
		r := run{line{left: first.left, right: first.right, y: first.y, size: first.size, direction: first.direction}, first.afterSpace}
		var words strings.Builder
		n := 0
		for ; n < len(glyphs); n++ {
			g := glyphs[n]
			gap := (g.left - r.right) / r.size
			if n > 0 && (g.direction != r.direction || math.Abs(g.y-r.y)+math.Abs(g.size-r.size) > 0.05*r.size || gap >= cellGap || gap < -2) {
				break
			}
			if n > 0 && (g.afterSpace || gap > 2*wordGap && !unspaced(g.char)) {
				words.WriteByte(' ')
			}
			if g.char != 0 {
				words.WriteRune(g.char)
			}
			r.right = max(r.right, g.right)
		}
		r.text = normalizeLetters(words.String())
		runs = append(runs, r)
		glyphs = glyphs[n:]
	}
	return runs
}

// continues reports whether next goes on from a fragment, on its baseline or as a script.
func continues(f, next line) bool {
	em := max(f.size, next.size)
	gap := (next.left - f.right) / em
	shift := math.Abs(next.y-f.y) / em
	if min(f.size, next.size) < 0.4*em && shift > 0.1 { // beside a large initial
		return false
	}
	return f.direction == next.direction && gap < cellGap && gap > -2 && next.left > f.left-wordGap*em && shift < 0.65
}

var listMark = text.Regexp(`^(?:[•◦▪●■○‣・※\x{E000}-\x{F8FF}]|\(?(?:\d{1,2}|[a-z]|[ivx]+)[.)])$`)

// isListMark reports whether mark is the bullet or the number of the item next, rather than a cell beside it.
func isListMark(mark, next line) bool {
	gap := (next.left - mark.right) / next.size
	return gap > 0 && gap < 3 && math.Abs(mark.y-next.y) < 0.3*next.size && listMark().MatchString(mark.text)
}

// isScript reports whether r is raised or lowered beside base.
func isScript(base line, r run) bool {
	shift := math.Abs(r.y-base.y) / base.size
	if r.size < 0.9*base.size {
		return shift > 0.09
	}
	return shift > 0.2 && r.size < 1.1*base.size && r.left-base.right < wordGap*base.size && !r.afterSpace
}

// joinRuns makes one fragment of runs, with their superscripts, subscripts and small fractions spelled out.
func joinRuns(runs []run) line {
	base := runs[0].line
	if len(runs) > 1 && runs[1].size > base.size*1.1 && isScript(runs[1].line, runs[0]) { // it begins with a script
		base.y, base.size = runs[1].y, runs[1].size
	}
	f := base
	var out []byte
	afterScript := false
	for i := 0; i < len(runs); i++ {
		r := runs[i]
		script := isScript(base, r)
		gap := (r.left - base.right) / base.size
		before, _ := utf8.DecodeLastRune(out)
		first, _ := utf8.DecodeRuneInString(r.text)
		spaced := gap > wordGap && !(unspaced(before) && unspaced(first)) || r.afterSpace && (!script && !afterScript || gap > wordGap/2)
		if i == 0 || spaced || afterScript && !script && unicode.IsDigit(before) && unicode.IsDigit(first) {
			out, before = append(out, ' '), ' '
		}
		switch {
		case !script:
			out = append(out, r.text...)
			base.y, base.size = r.y, r.size
		case i+1 < len(runs) && isFraction(base, r.line, runs[i+1].line) && !unicode.IsLetter(before):
			i++
			out = append(out, " "+grouped(r.text)+"/"+grouped(runs[i].text)...)
		default:
			// A script may change its font or its size, as from a minus sign to digits.
			for i+1 < len(runs) && isScript(base, runs[i+1]) && math.Abs(runs[i+1].y-r.y) < 0.1*base.size && runs[i+1].left-runs[i].right < wordGap*base.size {
				i++
				r.text += runs[i].text
			}
			if r.y > base.y {
				out = append(out, superscript(before, r.text)...)
			} else {
				out = append(out, subscript(before, r.text)...)
			}
		}
		base.right = max(base.right, r.right, runs[i].right)
		afterScript = script
	}
	f.text, f.right = strings.Join(strings.FieldsFunc(string(out), func(r rune) bool { return r == ' ' }), " "), base.right
	return f
}

// isFraction reports whether upper is centred over lower, one on each side of base's baseline.
func isFraction(base, upper, lower line) bool {
	offset := (upper.left + upper.right - lower.left - lower.right) / 2
	return upper.y > base.y && lower.y < base.y && math.Abs(offset) < 0.1*base.size
}
