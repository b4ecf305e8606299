package extract

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxTableColumns bounds a table. Text in more columns is a chart or a map, and is left as it is drawn.
const maxTableColumns = 60

// pdfCell is the lines of one cell.
type pdfCell struct {
	line             // the first of them, with the text of all
	last        line // the last of them
	first, upTo int  // the columns that it covers
}

// tableRows reads bands as a table, and returns a line for each row, with a bar between its cells.
func tableRows(bands []band) (rows []line) {
	columns := tableColumns(bands)
	if columns == nil {
		return asDrawn(fragmentsIn(bands))
	}
	for i, b := range joinWrappedBands(bands, columns) {
		if len(b.fragments) == 1 && b.fragments[0].left < columns[0].to { // a caption, or text after the table
			rows = append(rows, b.fragments[0])
			continue
		}
		for _, cells := range splitRows(cellsOf(b, columns), len(columns)) {
			rows = append(rows, rowLine(cells, len(columns), i == 0))
		}
	}
	return rows
}

// joinWrappedBands gives back to a row the lines of its first or last cell that reach beyond its other cells.
func joinWrappedBands(bands []band, columns []interval) (joined []band) {
	for _, b := range bands {
		own := slices.Clone(b.fragments)
		for len(joined) > 0 {
			above := joined[len(joined)-1].fragments
			last := above[len(above)-1]
			endsRow := len(own) == 1 && own[0].left >= columns[0].to && last.right-last.left > 6*last.size
			beginsRow := len(above) == 1 && len(own) > 2 && wrapsInCell(own[0], own[1]) && own[len(own)-1].y < own[0].y+0.1*last.size && own[len(own)-1].left > last.right
			if !endsRow && !beginsRow || !wrapsInCell(last, own[0]) {
				break
			}
			own, joined = append(above, own...), joined[:len(joined)-1]
		}
		joined = append(joined, band{fragments: own})
	}
	return joined
}

// tableColumns returns a table's columns from left to right, or nil if there are too many. Narrow fragments
// are placed first, so that a heading over two columns does not make them one.
func tableColumns(bands []band) (columns []interval) {
	var fragments []line
	for _, b := range bands {
		if len(b.fragments) > 1 {
			fragments = append(fragments, b.fragments...)
		}
	}
	slices.SortStableFunc(fragments, func(a, b line) int { return cmp.Compare(a.right-a.left, b.right-b.left) })
	for _, f := range fragments {
		switch first, upTo := columnsUnder(f, columns); upTo - first {
		case 0:
			columns = slices.Insert(columns, first, f.across())
		case 1:
			columns[first] = columns[first].union(f.across())
		}
		if len(columns) > maxTableColumns {
			return nil
		}
	}
	return mergeUnshared(columns, fragments)
}

// columnsUnder returns the range of the columns that f overlaps. If there are none, first is where its own would go.
func columnsUnder(f line, columns []interval) (first, upTo int) {
	for first < len(columns) && columns[first].to <= f.left {
		first++
	}
	upTo = first
	for upTo < len(columns) && columns[upTo].from < f.right {
		upTo++
	}
	return first, upTo
}

// mergeUnshared joins neighbouring columns that no baseline has two cells in. They are one column, with its
// heading on the left and its figures on the right.
func mergeUnshared(columns []interval, fragments []line) (merged []interval) {
	own := make([][]line, len(columns))
	for _, f := range fragments {
		if first, upTo := columnsUnder(f, columns); upTo == first+1 {
			own[first] = append(own[first], f)
		}
	}
	var left []line
	for i, column := range columns {
		shared := slices.ContainsFunc(own[i], func(f line) bool {
			return slices.ContainsFunc(left, func(other line) bool { return f.height().overlaps(other.height()) })
		})
		if i == 0 || shared {
			merged, left = append(merged, column), nil
		}
		merged[len(merged)-1] = merged[len(merged)-1].union(column)
		left = append(left, own[i]...)
	}
	return merged
}

// cellsOf returns the cells of a band. Lines that are drawn one under the other are one cell that wraps,
// unless they are figures, or the band is a whole table that is drawn column by column.
func cellsOf(b band, columns []interval) (cells []pdfCell) {
	counts := make([]int, len(columns))
	for _, f := range b.fragments {
		first, _ := columnsUnder(f, columns)
		counts[min(first, len(columns)-1)]++
	}
	isGrid := slices.Min(counts) >= 3 && slices.Min(counts) == slices.Max(counts)
	for _, f := range b.fragments {
		first, upTo := columnsUnder(f, columns)
		first = min(first, len(columns)-1)
		if n := len(cells); n > 0 && !isGrid && wrapsInCell(cells[n-1].last, f) {
			cells[n-1].text, cells[n-1].last = joinWrapped(cells[n-1].text, f.text), f
			continue
		}
		cells = append(cells, pdfCell{line: f, last: f, first: first, upTo: max(upTo, first+1)})
	}
	return cells
}

func wrapsInCell(upper, lower line) bool {
	drop := (upper.y - lower.y) / upper.size
	return drop > 0.5 && drop < 1.7 && upper.across().overlaps(lower.across()) && strings.ContainsFunc(upper.text+lower.text, unicode.IsLetter)
}

func joinWrapped(upper, lower string) string {
	last, _ := utf8.DecodeLastRuneInString(upper)
	first, _ := utf8.DecodeRuneInString(lower)
	if last == '-' || unspaced(last) || unspaced(first) {
		return upper + lower
	}
	return upper + " " + lower
}

func (c pdfCell) height() interval { return c.line.height().union(c.last.height()) }

// splitRows parts a band's cells into rows: one for each cell of its fullest column. A cell that stands
// between two rows covers both.
func splitRows(cells []pdfCell, width int) [][]pdfCell {
	byColumn := make([][]pdfCell, width)
	for _, c := range cells {
		byColumn[c.first] = append(byColumn[c.first], c)
	}
	anchors := slices.MaxFunc(byColumn, func(a, b []pdfCell) int { return cmp.Compare(len(a), len(b)) })
	slices.SortStableFunc(anchors, func(a, b pdfCell) int { return cmp.Compare(b.y, a.y) })
	anchors = slices.CompactFunc(anchors, func(a, b pdfCell) bool { return sameBaseline(a.line, b.line) })
	rows := make([][]pdfCell, len(anchors))
	for _, c := range cells {
		distance := func(anchor pdfCell) float64 {
			a, b := anchor.height(), c.height()
			return min(math.Abs(a.to-b.to), math.Abs(a.to+a.from-b.to-b.from)/2) // cells share their tops or their middles
		}
		nearest := distance(slices.MinFunc(anchors, func(a, b pdfCell) int { return cmp.Compare(distance(a), distance(b)) }))
		for i, anchor := range anchors {
			if distance(anchor) < nearest+0.15*c.size {
				rows[i] = append(rows[i], c)
			}
		}
	}
	return rows
}

// rowLine writes a row. In a table's first row, a short heading is repeated over each column that it covers.
func rowLine(cells []pdfCell, width int, isFirst bool) line {
	texts := make([]string, width)
	for _, c := range cells {
		if !isFirst || utf8.RuneCountInString(c.text) > 20 {
			c.upTo = c.first + 1
		}
		for column := c.first; column < c.upTo; column++ {
			if texts[column] != "" {
				texts[column] += " | " // two cells that share a column are still two
			}
			texts[column] += c.text
		}
	}
	row := cells[0].line
	row.text = strings.Join(strings.Fields(strings.Join(texts, " | ")), " ")
	row.row = true
	return row
}
