package extract

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A gap in a line is either a space that justification has stretched, or the edge of a cell or a column. Its
// width does not tell which, but the lines around it do.

const (
	// wideGap, in ems, parts cells unless the text around shows otherwise. A narrower gap does so only where
	// other lines have a cell at the same place.
	wideGap = 0.8
	// widestSpace is the most, in ems, that a space is ever stretched to.
	widestSpace = 2.5
	// nearbyLines is how many lines, before and after, are looked at for such a cell.
	nearbyLines = 6
)

// drawnLines groups the fragments that follow each other on a baseline.
func drawnLines(fragments []line) (lines [][]line) {
	for len(fragments) > 0 {
		n := 1
		for n < len(fragments) && sameBaseline(fragments[0], fragments[n]) && fragments[n].left > fragments[n-1].left {
			n++
		}
		lines = append(lines, fragments[:n])
		fragments = fragments[n:]
	}
	return lines
}

func sameBaseline(a, b line) bool {
	return a.direction == b.direction && math.Abs(a.y-b.y) < 0.35*max(a.size, b.size)
}

// closeStretchedSpaces joins the fragments that only a stretched space parts.
func closeStretchedSpaces(fragments []line) (closed []line) {
	lines := drawnLines(fragments)
	for i, own := range lines {
		nearby := slices.Concat(lines[max(i-nearbyLines, 0):i], lines[i+1:min(i+1+nearbyLines, len(lines))])
		for j, f := range own {
			if j == 0 || !isStretchedSpace(own[j-1], f, nearby) {
				closed = append(closed, f)
				continue
			}
			last := &closed[len(closed)-1]
			last.text, last.right = last.text+" "+f.text, f.right
		}
	}
	return closed
}

func isStretchedSpace(before, after line, nearby [][]line) bool {
	gap, em := interval{before.right, after.left}, after.size
	if gap.to-gap.from > widestSpace*em {
		return false
	}
	if after.text == "." || strings.HasPrefix(after.text, ". ") { // the dots that lead to a page number
		return true
	}
	var aligned, open, bridged bool
	for _, other := range nearby {
		adjacent := math.Abs(other[0].y-after.y) < 1.7*em
		words := 0
		for _, f := range other {
			words += 1 + strings.Count(f.text, " ")
		}
		for i, f := range other {
			middle := (gap.from + gap.to) / 2
			bridged = bridged || adjacent && words >= 4 && f.left < middle && middle < f.right
			aligned = aligned || f.left > before.right-0.1*em && isAligned(f, after)
			open = open || adjacent && i > 0 && min(f.left, gap.to)-max(other[i-1].right, gap.from) > wideGap*em
		}
	}
	if gap.to-gap.from < wideGap*em {
		return !aligned || bridged && !endsInDigit(before.text)
	}
	return bridged && !aligned && !open
}

// isAligned reports whether two fragments are set as the cells of a column are: by their left edges, by their
// middles or, if they are figures, by their right edges.
func isAligned(a, b line) bool {
	slack := 0.03 * a.size
	left, right := a.left-b.left, a.right-b.right
	return math.Abs(left) < slack || math.Abs(left+right) < slack || math.Abs(right) < slack && endsInDigit(a.text) && endsInDigit(b.text)
}

func endsInDigit(s string) bool {
	last, _ := utf8.DecodeLastRuneInString(s)
	return unicode.IsDigit(last)
}
