package extract

import (
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
)

// direction is the way in which text runs on a page.
type direction int

const (
	rightwards direction = iota
	downwards            // turned by a quarter, or vertical writing
	leftwards
	upwards
)

// turn returns a point of the page as it lies when the page is turned so that d runs from left to right.
func (d direction) turn(x, y float64) (float64, float64) {
	switch d {
	case downwards:
		return -y, x
	case leftwards:
		return -x, -y
	case upwards:
		return y, -x
	}
	return x, y
}

// glyph is one character of a PDF, placed as a line is.
type glyph struct {
	char                 rune
	left, right, y, size float64
	direction            direction
	afterSpace           bool
}

// textPage reads the characters of one page.
type textPage struct {
	lib    pdfium.Pdfium
	handle references.FPDF_TEXTPAGE
}

// pageChar is a visible character, with its index in a textPage.
type pageChar struct {
	char       rune
	index      int
	afterSpace bool
}

// pageFragments returns the fragments of a page's text, in the order in which they are drawn. After an error it
// returns those that it has read.
func pageFragments(lib pdfium.Pdfium, page requests.Page) ([]line, error) {
	loaded, err := lib.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return nil, err
	}
	defer func() { _, _ = lib.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: loaded.TextPage}) }()
	glyphs, err := textPage{lib, loaded.TextPage}.glyphs()
	strokes, strokesErr := pageStrokes(lib, page)
	blankStruckOut(glyphs, strokes)
	return fragmentsOf(glyphs), errors.Join(err, strokesErr)
}

func (p textPage) glyphs() ([]glyph, error) {
	lines, err := p.lines()
	var all []glyph
	for _, chars := range lines {
		placed, err := p.place(chars)
		if err != nil {
			return all, err
		}
		all = append(all, placed...)
	}
	turnVerticalWriting(all)
	return all, err
}

// turnVerticalWriting turns the runs of Japanese characters that stand one under the other. Some programs
// draw each by itself, and PDFium then sees no line.
func turnVerticalWriting(glyphs []glyph) {
	isUnder := func(a, b glyph) bool {
		drop := (a.y - b.y) / a.size
		aside, slack := 0.3, 0.15
		if strings.ContainsAny(string([]rune{a.char, b.char}), "、。") { // these sit in another corner of their square
			aside, slack = 0.7, 0.7
		}
		return a.direction == rightwards && b.direction == rightwards && math.Abs(a.left-b.left) < aside*a.size && math.Abs(drop-1) < slack
	}
	for len(glyphs) > 0 {
		n := 1
		for n < len(glyphs) && isUnder(glyphs[n-1], glyphs[n]) {
			n++
		}
		// Two may be the ends of two lines.
		if n > 2 && slices.ContainsFunc(glyphs[:n], func(g glyph) bool { return unspaced(g.char) }) {
			x := glyphs[0].left
			for i, g := range glyphs[:n] {
				glyphs[i] = glyph{char: g.char, left: -g.y, right: -g.y + g.size, y: x, size: g.size, direction: downwards}
			}
		}
		glyphs = glyphs[n:]
	}
}

// lines returns the page's visible characters, in what PDFium takes for lines.
func (p textPage) lines() (lines [][]pageChar, err error) {
	count, err := p.lib.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: p.handle})
	if err != nil {
		return nil, err
	}
	inLine, afterSpace := false, false
	for i := range count.Count {
		got, err := p.lib.FPDFText_GetUnicode(&requests.FPDFText_GetUnicode{TextPage: p.handle, Index: i})
		if err != nil {
			return lines, err
		}
		char := rune(got.Unicode)
		// PDFium writes a hyphen at the end of a line, and the break after it, as one character.
		endsLine := char == '\n' || char == '\x02'
		if char == '\x02' {
			char = '-'
		}
		if char > ' ' && char != '\u00a0' {
			if !inLine {
				lines = append(lines, nil)
			}
			lines[len(lines)-1] = appendChar(lines[len(lines)-1], pageChar{char, i, afterSpace})
			inLine = true
		}
		afterSpace = char == ' ' || char == '\t' || char == '\u00a0'
		inLine = inLine && !endsLine
	}
	return lines, nil
}

// appendChar adds c to a line, or joins it to the last if the two are the halves of one character.
func appendChar(chars []pageChar, c pageChar) []pageChar {
	if n := len(chars); n > 0 {
		if whole := utf16.DecodeRune(chars[n-1].char, c.char); whole != unicode.ReplacementChar {
			chars[n-1].char = whole
			return chars
		}
	}
	return append(chars, c)
}

// place finds where each character of a line is.
func (p textPage) place(chars []pageChar) ([]glyph, error) {
	first, slanted, err := p.measure(chars[0].index)
	if err != nil {
		return nil, err
	}
	end, err := p.lib.FPDFText_GetCharOrigin(&requests.FPDFText_GetCharOrigin{TextPage: p.handle, Index: chars[len(chars)-1].index})
	if err != nil {
		return nil, err
	}
	endX, endY := first.direction.turn(end.X, end.Y)
	switch {
	case first.direction == rightwards && first.y-endY > math.Abs(endX-first.left)+first.size*0.9 && unspaced(chars[len(chars)/2].char):
		// Vertical writing is horizontal writing turned by a quarter.
		return spread(chars, glyph{left: -first.y, right: -endY + first.size, y: first.left, size: first.size, direction: downwards}), nil
	case slanted, slices.ContainsFunc(chars, func(c pageChar) bool { return unicode.In(c.char, unicode.Arabic, unicode.Hebrew) }):
		first.left, first.right = min(first.left, endX), max(first.left, endX)+first.size/2
		return spread(chars, first), nil
	}
	glyphs := make([]glyph, len(chars))
	g, lastTop, lastBottom := first, 0.0, 0.0
	for i, c := range chars {
		box, err := p.lib.FPDFText_GetLooseCharBox(&requests.FPDFText_GetLooseCharBox{TextPage: p.handle, Index: c.index})
		if err != nil {
			return nil, err
		}
		x1, y1, x2, y2 := float64(box.Rect.Left), float64(box.Rect.Top), float64(box.Rect.Right), float64(box.Rect.Bottom)
		_, top := g.direction.turn(x1, y1)
		_, bottom := g.direction.turn(x2, y2)
		// Each call is slow, and a box as high as the last means the same font on the same baseline.
		if i > 0 && math.Abs(top-lastTop)+math.Abs(bottom-lastBottom) > 0.01 {
			if g, _, err = p.measure(c.index); err != nil {
				return nil, err
			}
		}
		lastTop, lastBottom = top, bottom
		oneSide, _ := g.direction.turn(x1, y1)
		otherSide, _ := g.direction.turn(x2, y2)
		g.char, g.afterSpace, g.left, g.right = c.char, c.afterSpace, min(oneSide, otherSide), max(oneSide, otherSide)
		glyphs[i] = g
	}
	return glyphs, nil
}

// measure returns a character's direction, size and origin, and whether it runs at a slant.
func (p textPage) measure(index int) (g glyph, slanted bool, err error) {
	origin, err1 := p.lib.FPDFText_GetCharOrigin(&requests.FPDFText_GetCharOrigin{TextPage: p.handle, Index: index})
	font, err2 := p.lib.FPDFText_GetFontSize(&requests.FPDFText_GetFontSize{TextPage: p.handle, Index: index})
	scale, err3 := p.lib.FPDFText_GetMatrix(&requests.FPDFText_GetMatrix{TextPage: p.handle, Index: index})
	if err := errors.Join(err1, err2, err3); err != nil {
		return glyph{}, false, err
	}
	m := scale.Matrix
	quarters := -math.Atan2(float64(m.B), float64(m.A)) / (math.Pi / 2) // clockwise
	if font.FontSize < 0 {                                              // that turns the text upside down
		quarters += 2
	}
	g.direction = direction(int(math.Round(quarters)) & 3)
	g.left, g.y = g.direction.turn(origin.X, origin.Y)
	g.size = max(math.Abs(font.FontSize)*math.Hypot(float64(m.C), float64(m.D)), 0.1)
	return g, math.Abs(quarters-math.Round(quarters)) > 0.03, nil
}

// spread lays characters evenly along whole, for a line whose order is taken from PDFium as it is.
func spread(chars []pageChar, whole glyph) []glyph {
	step := (whole.right - whole.left) / float64(len(chars))
	glyphs := make([]glyph, len(chars))
	for i, c := range chars {
		g := whole
		g.char, g.afterSpace = c.char, c.afterSpace
		g.left = whole.left + step*float64(i)
		g.right = g.left + step
		glyphs[i] = g
	}
	return glyphs
}
