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
	wordGap = 0.2  // the least that parts two words
	cellGap = 0.45 // the least that may part two cells or two columns
)

// run is characters of one size on one baseline, with no cellGap between them.
type run struct {
	line
	afterSpace bool
}

// fragmentsOf joins glyphs into fragments: the parts of a line that wide gaps separate. A glyph whose char is 0
// takes up its room, and says nothing.
func fragmentsOf(glyphs []glyph) (fragments []line) {
	runs := joinFractions(runsOf(glyphs))
	for len(runs) > 0 {
		n, reach := 1, runs[0].line
		for n < len(runs) && (continues(reach, runs[n]) || n == 1 && isListMark(runs[0].line, runs[1].line)) {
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
	return closeStretchedSpaces(fragments)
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
			moved := g.direction != r.direction || math.Abs(g.y-r.y)+math.Abs(g.size-r.size) > 0.05*r.size
			if n > 0 && (moved || gap < -2 || gap >= cellGap && !isTypewriterSpace(glyphs[n-1], g)) {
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

// isTypewriterSpace reports whether two characters and the gap between them are equally wide.
func isTypewriterSpace(a, b glyph) bool {
	width, slack := a.right-a.left, 0.01*a.size
	return width < 0.7*a.size && math.Abs(b.right-b.left-width) < slack && math.Abs(b.left-a.right-width) < slack
}

// joinFractions makes one run, on the baseline of the text beside it, of each numerator and denominator.
func joinFractions(runs []run) (joined []run) {
	for i := 0; i < len(runs); i++ {
		r := runs[i]
		for _, beside := range []int{i - 1, i + 2} {
			if i+1 < len(runs) && beside >= 0 && beside < len(runs) && isFraction(r.line, runs[i+1].line, runs[beside].line) {
				lower := runs[i+1]
				r.text = grouped(r.text) + "/" + grouped(lower.text)
				r.left, r.right, r.y, r.size = min(r.left, lower.left), max(r.right, lower.right), runs[beside].y, runs[beside].size
				r.afterSpace = true
				i++
				break
			}
		}
		joined = append(joined, r)
	}
	return joined
}

// continues reports whether next goes on from a fragment, on its baseline or as a script.
func continues(f line, next run) bool {
	em := max(f.size, next.size)
	gap := (next.left - f.right) / em
	shift := math.Abs(next.y-f.y) / em
	if min(f.size, next.size) < 0.4*em && shift > 0.1 { // beside a large initial
		return false
	}
	level := shift < 0.3 || shift < 0.65 && (isScript(f, next) || f.size < 0.9*next.size)
	return f.direction == next.direction && level && gap < cellGap && gap > -2 && next.left > f.left-wordGap*em
}

var listMark = text.Regexp(`^(?:[•◦▪●■○‣・※–\x{E000}-\x{F8FF}]|\(?(?:\d{1,2}|[A-Za-z]|[ivx]+)[.)])$`)

// isListMark reports whether mark is the bullet or the number of the item next, rather than a cell beside it.
func isListMark(mark, next line) bool {
	if first, _ := utf8.DecodeRuneInString(next.text); mark.text == "–" && !unicode.IsLetter(first) { // a cell with no figure
		return false
	}
	gap := (next.left - mark.right) / next.size
	return gap > 0 && gap < 3 && math.Abs(mark.y-next.y) < 0.3*next.size && listMark().MatchString(mark.text)
}

// isScript reports whether r is raised or lowered beside base.
func isScript(base line, r run) bool {
	shift := math.Abs(r.y-base.y) / base.size
	if r.size < 0.9*base.size {
		return shift > 0.09
	}
	touches := r.left-base.right < wordGap*base.size && !r.afterSpace
	return shift > 0.2 && r.size < 1.1*base.size && touches && utf8.RuneCountInString(r.text) <= 4
}

// joinRuns makes one fragment of runs, with their superscripts and subscripts spelled out.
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
		inJapanese := unspaced(before) && unspaced(first)
		spaced := gap > wordGap && !inJapanese || r.afterSpace && (!script && !afterScript || gap > wordGap/2)
		if i == 0 || spaced || afterScript && !script && unicode.IsDigit(before) && unicode.IsDigit(first) {
			out, before = append(out, ' '), ' '
		}
		if !script {
			out = append(out, r.text...)
			base.y, base.size = r.y, r.size
		} else {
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

// isFraction reports whether upper is centred over lower, with the baseline of the text beside them in between.
func isFraction(upper, lower, beside line) bool {
	em := beside.size
	centred := math.Abs(upper.left+upper.right-lower.left-lower.right) < 0.2*em
	stacked := upper.y > beside.y+0.2*em && lower.y < beside.y-0.2*em && upper.y-lower.y < 1.5*em
	gap := max(min(upper.left, lower.left)-beside.right, beside.left-max(upper.right, lower.right))
	last, _ := utf8.DecodeLastRuneInString(beside.text)
	areScripts := beside.left < upper.left && gap < 0.08*em && unicode.IsLetter(last) // as on an x with both kinds
	small := upper.size < 0.9*em || len(upper.text) <= 3 && len(lower.text) <= 3
	return centred && stacked && small && gap < cellGap*em && !areScripts
}
