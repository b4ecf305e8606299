package extract

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"oyakata/internal/text"
)

// marginGap is the least distance between baselines, in ems, that sets a header or a footer apart.
const marginGap = 1.7

// readingOrder returns the lines of a document, given each page's fragments. It drops page numbers, and marks
// running headers and footers, so that a paragraph can run on from one page to the next.
func readingOrder(pages [][]line) (lines []line) {
	heads, feet := make([][]line, len(pages)), make([][]line, len(pages))
	seen := map[string]int{}
	for i, page := range pages {
		heads[i], feet[i] = marginRow(page, 1), marginRow(page, -1)
		seen[marginKey(heads[i], i)]++
		seen[marginKey(feet[i], i)]++
	}
	for i, page := range pages {
		takeOut := func(row []line) []line {
			number, isNumber := pageNumber(row)
			repeats := row != nil && seen[marginKey(row, i)] > 1
			if !repeats && (!isNumber || number != i+1) {
				return nil
			}
			page = slices.DeleteFunc(page, func(f line) bool { return slices.Contains(row, f) })
			if isNumber {
				return nil
			}
			running := joinRow(row)
			running.running = true
			return []line{running}
		}
		head, foot := takeOut(heads[i]), takeOut(feet[i])
		lines = append(lines, head...)
		for len(page) > 0 {
			n := 1
			for n < len(page) && page[n].direction == page[0].direction {
				n++
			}
			lines = append(lines, arrange(page[:n], 0)...)
			page = page[n:]
		}
		lines = append(lines, foot...)
	}
	return lines
}

// marginRow returns the fragments on a page's highest baseline (side 1) or its lowest (side -1), if they stand
// apart from the rest.
func marginRow(page []line, side float64) (row []line) {
	edge := math.Inf(-1)
	for _, f := range page {
		if f.direction == rightwards {
			edge = max(edge, f.y*side)
		}
	}
	for _, f := range page {
		switch distance := (edge - f.y*side) / f.size; {
		case f.direction != rightwards:
		case distance < 0.3:
			row = append(row, f)
		case distance < marginGap:
			return nil
		}
	}
	if len(row) == len(page) {
		return nil
	}
	return row
}

// marginKey is the same for the rows of two pages that are the same header or footer. For page numbers, that
// means that they count the pages.
func marginKey(row []line, page int) string {
	if row == nil {
		return ""
	}
	if number, ok := pageNumber(row); ok {
		return fmt.Sprint("page number ", number-page)
	}
	words := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, joinRow(row).text)
	if words == "" { // figures alone may be a table's last row
		return fmt.Sprint(page, row[0].y)
	}
	return fmt.Sprint(words, math.Round(row[0].y))
}

var pageLabel = text.Regexp(`(?i)^[-–—(\[ ]*(?:page |p\. ?)?(\d{1,4}|[ivx]+)(?: ?(?:/|of) ?\d+)?(?: ?ページ| ?頁)?[-–—)\] ]*$`)

// pageNumber returns the number that a row gives, if it is written as a page number is and says nothing else.
func pageNumber(row []line) (int, bool) {
	if len(row) != 1 {
		return 0, false
	}
	m := pageLabel().FindStringSubmatch(row[0].text)
	if m == nil {
		return 0, false
	}
	for n := 1; n < 40; n++ {
		if strings.EqualFold(m[1], roman(n)) {
			return n, true
		}
	}
	number, err := strconv.Atoi(m[1])
	return number, err == nil
}
