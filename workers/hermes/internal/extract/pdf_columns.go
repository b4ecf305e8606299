package extract

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A PDF draws its text in any order. Mostly that is the order of reading, so it is kept, except where
// fragments stand side by side. Those are either columns of prose, which are read one after the other, or a
// table, which is read row by row.

const (
	// maxLookBack bounds how many bands a fragment may be drawn beside.
	maxLookBack = 200
	// maxNesting bounds columns within columns.
	maxNesting = 4
	// regionGap is the most empty height, in ems, within a table or a set of columns.
	regionGap = 3.0
)

// interval is a range of x or of y.
type interval struct{ from, to float64 }

func (a interval) overlaps(b interval) bool  { return a.from < b.to && b.from < a.to }
func (a interval) union(b interval) interval { return interval{min(a.from, b.from), max(a.to, b.to)} }

func (l line) across() interval { return interval{l.left, l.right} }
func (l line) height() interval { return interval{l.y - 0.1*l.size, l.y + 0.7*l.size} }

// band is a strip across the page: fragments that are drawn one after another, and stand side by side.
type band struct {
	fragments []line
	height    interval
}

func (b band) isTall() bool { return b.height.to-b.height.from > 1.6*b.fragments[0].size }

// isProse reports whether b is nothing but paragraphs that stand side by side.
func (b band) isProse() bool {
	strips := widen(nil, b.fragments)
	for i, column := range intoStrips(b.fragments, strips) {
		if !isProse(column, strips[i]) {
			return false
		}
	}
	return true
}

// sharesEdges reports whether two bands have their strips in the same places.
func sharesEdges(a, b band) bool {
	return slices.EqualFunc(widen(nil, a.fragments), widen(nil, b.fragments), func(x, y interval) bool { return math.Abs(x.from-y.from) < 1 })
}

// intoStrips returns the fragments that lie in each strip.
func intoStrips(fragments []line, strips []interval) [][]line {
	columns := make([][]line, len(strips))
	for _, f := range fragments {
		i, _ := slices.BinarySearchFunc(strips, f.left, func(s interval, x float64) int { return cmp.Compare(s.to, x) })
		i = min(i, len(strips)-1)
		columns[i] = append(columns[i], f)
	}
	return columns
}

func bandsOf(fragments []line) (bands []band) {
	var starts []int // of each band in fragments
	for n, f := range fragments {
		start, height := n, f.height()
		for i := max(len(bands)-maxLookBack, 0); i < len(bands); i++ {
			if bands[i].height.overlaps(f.height()) {
				for _, b := range bands[i:] {
					height = height.union(b.height)
				}
				start = starts[i]
				bands, starts = bands[:i], starts[:i]
			}
		}
		bands, starts = append(bands, band{fragments[start : n+1], height}), append(starts, start)
	}
	return bands
}

// widen returns, from left to right, the strips of the page that are covered by strips or by fragments.
func widen(strips []interval, fragments []line) (merged []interval) {
	all := slices.Clone(strips)
	for _, f := range fragments {
		all = append(all, f.across())
	}
	slices.SortFunc(all, func(a, b interval) int { return cmp.Compare(a.from, b.from) })
	for _, next := range all {
		if n := len(merged); n > 0 && next.from-merged[n-1].to < 0.4*fragments[0].size {
			merged[n-1] = merged[n-1].union(next)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// arrange puts fragments that run in one direction into lines, in the order of reading.
func arrange(fragments []line, depth int) (lines []line) {
	for bands := bandsOf(fragments); len(bands) > 0; {
		n, strips := 1, widen(nil, bands[0].fragments)
		for ; len(strips) > 1 && n < len(bands) && sameRegion(bands[n-1], bands[n]); n++ {
			wider := widen(strips, bands[n].fragments)
			if len(wider) < 2 {
				break
			}
			strips = wider
		}
		if len(strips) > 1 && depth < maxNesting {
			lines = append(lines, arrangeRegion(bands[:n], strips, depth)...)
		} else {
			lines = append(lines, asDrawn(fragmentsIn(bands[:n]))...)
		}
		bands = bands[n:]
	}
	return lines
}

// sameRegion reports whether lower may go on with the table or the columns that upper is part of.
func sameRegion(upper, lower band) bool {
	gap := (upper.height.from - lower.height.to) / lower.fragments[0].size
	switch {
	case gap < -1, gap > regionGap:
		return false
	case gap > 1 && (upper.isProse() || lower.isProse()):
		return sharesEdges(upper, lower)
	}
	return true
}

func fragmentsIn(bands []band) (all []line) {
	for _, b := range bands {
		all = append(all, b.fragments...)
	}
	return all
}

// asDrawn keeps the order of fragments, and joins those that follow each other on a baseline.
func asDrawn(fragments []line) (lines []line) {
	for _, row := range drawnLines(fragments) {
		lines = append(lines, joinRow(row))
	}
	return lines
}

// joinRow makes one line of fragments that no other line is aligned with. A gap that is too wide for a
// stretched space becomes a bar, as does one between two numbers.
func joinRow(fragments []line) line {
	l := fragments[0]
	var words strings.Builder
	words.WriteString(l.text)
	for i, f := range fragments[1:] {
		first, _ := utf8.DecodeRuneInString(f.text)
		if f.left-l.right > widestSpace*l.size || endsInDigit(fragments[i].text) && unicode.IsDigit(first) {
			words.WriteString(" |")
			l.row = true
		}
		words.WriteString(" " + f.text)
		l.right = f.right
	}
	l.text = words.String()
	return l
}

// arrangeRegion reads bands whose fragments lie in several strips, with nothing drawn between those.
func arrangeRegion(bands []band, strips []interval, depth int) (lines []line) {
	all := fragmentsIn(bands)
	columns := intoStrips(all, strips)
	var tall, wide, prose int
	for _, b := range bands {
		if len(b.fragments) > 1 {
			wide++
		}
		if b.isTall() {
			tall++
		}
	}
	for i, column := range columns {
		if isProse(column, strips[i]) {
			prose++
		}
	}
	switch {
	case wide == 1 && tall == 0:
		return asDrawn(all)
	case tall > 1: // cells of several lines, drawn one by one
	case prose == len(columns), prose > 0 && wide == 1 && bands[0].height.to-bands[0].height.from > 8*all[0].size:
		for _, column := range groupColumns(columns, strips) {
			lines = append(lines, arrange(column, depth+1)...)
		}
		return lines
	}
	return tableRows(bands)
}

// groupColumns joins neighbours that are not prose, since they are a table beside the prose.
func groupColumns(columns [][]line, strips []interval) (groups [][]line) {
	afterProse := true
	for i, column := range columns {
		prose := isProse(column, strips[i])
		if prose || afterProse {
			groups = append(groups, nil)
		}
		afterProse = prose
		last := &groups[len(groups)-1]
		*last = append(*last, column...)
		slices.SortFunc(*last, func(a, b line) int { return cmp.Compare(a.order, b.order) })
	}
	return groups
}

// isProse reports whether the sentences of a column run on from line to line, rather than each line being a cell.
func isProse(column []line, strip interval) bool {
	runOn := 0
	for i := 1; i < len(column); i++ {
		l, next := column[i-1], column[i]
		first, _ := utf8.DecodeRuneInString(next.text)
		last, _ := utf8.DecodeLastRuneInString(l.text)
		long := strings.Count(l.text, " ") >= 2 || unspaced(last) && utf8.RuneCountInString(l.text) >= 8
		full := l.right-l.left > 0.6*(strip.to-strip.from)
		below := l.y-next.y > 0.5*l.size && l.y-next.y < 2.1*l.size
		if long && full && below && !endsSentence(l.text) && (unicode.IsLower(first) || unspaced(first) && hasParticles(l.text)) {
			runOn++
		}
	}
	return runOn > 0 && runOn*4 >= len(column)
}

// hasParticles tells a Japanese or a Chinese sentence from a name or a label.
func hasParticles(s string) bool { return strings.ContainsAny(s, "はがをにでと、。，的") }
