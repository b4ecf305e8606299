package extract

import (
	"slices"

	"github.com/go-shiori/dom"
	"golang.org/x/net/html"

	"oyakata/internal/phrase"
)

const (
	maxColumnSpan = 1000 // as in browsers
	// maxAddedCells bounds the cells that the spans of one page may cover.
	maxAddedCells = 200_000
	// maxRepeatedNodes and maxRepeatedSize bound a cell that is written out again. A larger one is repeated by
	// a ditto mark.
	maxRepeatedNodes = 20
	maxRepeatedSize  = 200
)

var errTablesTooLarge = phrase.Errorf("its tables' merged cells cover too many rows and columns")

// expandSpans repeats each merged cell in every row and column that it covers. Every value then stands under
// its own heading, and every row can be quoted alone.
func expandSpans(root *html.Node) error {
	room := maxAddedCells
	for _, table := range dom.GetElementsByTagName(root, "table") {
		var rows []*html.Node
		var grid [][]*html.Node
		for _, group := range dom.Children(table) { // the parser puts every row in a thead, a tbody or a tfoot
			own := slices.DeleteFunc(dom.Children(group), func(n *html.Node) bool { return n.Data != "tr" })
			placed, err := placeCells(own, &room)
			if err != nil {
				return err
			}
			rows, grid = append(rows, own...), append(grid, placed...)
		}
		width := tableWidth(rows, grid)
		for i, row := range rows {
			if isDataRow(row) {
				fillRow(row, grid[i][:min(width, len(grid[i]))])
			}
		}
	}
	return nil
}

// placeCells returns the cell that covers each column of each row, or nil where none does. It takes the cells
// that it adds from room.
func placeCells(rows []*html.Node, room *int) ([][]*html.Node, error) {
	grid := make([][]*html.Node, len(rows))
	for y, row := range rows {
		x := 0
		for _, cell := range dom.Children(row) {
			if cell.Data != "td" && cell.Data != "th" {
				continue
			}
			for x < len(grid[y]) && grid[y][x] != nil {
				x++
			}
			across := min(max(numberAttribute(cell, "colspan", 1), 1), maxColumnSpan)
			down := numberAttribute(cell, "rowspan", 1)
			if down == 0 || down > len(rows)-y { // 0 means all the rest
				down = len(rows) - y
			}
			*room++ // the cell itself is not added
			for covered := y; covered < y+max(down, 1); covered++ {
				missing := max(x+across-len(grid[covered]), 0)
				*room -= max(missing, across)
				if *room < 0 {
					return nil, errTablesTooLarge
				}
				grid[covered] = append(grid[covered], make([]*html.Node, missing)...)
				for column := x; column < x+across; column++ {
					grid[covered][column] = cell
				}
			}
			x += across
		}
	}
	return grid, nil
}

// tableWidth counts the columns up to the last in which a cell begins. Pages write colspan=100 for "the rest".
func tableWidth(rows []*html.Node, grid [][]*html.Node) (width int) {
	for y, cells := range grid {
		for x, cell := range cells {
			if cell != nil && cell.Parent == rows[y] && (x == 0 || cells[x-1] != cell) {
				width = max(width, x+1)
			}
		}
	}
	return width
}

// fillRow gives a row one cell for each column. A row that is one wide cell, such as a title, stays so.
func fillRow(row *html.Node, cells []*html.Node) {
	if len(slices.Compact(slices.Clone(cells))) <= 1 {
		return
	}
	for x, cell := range cells {
		if cell != nil && cell.Parent == row && (x == 0 || cells[x-1] != cell) {
			row.RemoveChild(cell)
			row.AppendChild(cell)
		} else {
			row.AppendChild(repeatCell(cell))
		}
	}
}

func repeatCell(cell *html.Node) *html.Node {
	repeated := dom.CreateElement("td")
	if cell == nil {
		return repeated
	}
	nodes, size := 0, 0
	for n := range cell.Descendants() {
		nodes++
		if n.Type == html.TextNode {
			size += len(n.Data)
		}
		if nodes > maxRepeatedNodes || size > maxRepeatedSize {
			setText(repeated, "〃")
			return repeated
		}
	}
	return dom.Clone(cell, true)
}
