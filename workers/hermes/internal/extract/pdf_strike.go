package extract

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
)

const (
	// maxPageObjects bounds the search for strokes. A page with more is a map or a drawing.
	maxPageObjects = 20_000
	// maxStrokeHeight is in points, and allows for the margin in PDFium's bounds.
	maxStrokeHeight = 3.5
)

// stroke is a thin horizontal line, which may strike out text.
type stroke struct{ left, right, y float64 }

// pageStrokes returns the strokes that a page draws, and those that a reviewer has added as annotations.
func pageStrokes(lib pdfium.Pdfium, page requests.Page) ([]stroke, error) {
	strokes, err := drawnStrokes(lib, page)
	if err != nil {
		return nil, err
	}
	count, err := lib.FPDFPage_GetAnnotCount(&requests.FPDFPage_GetAnnotCount{Page: page})
	if err != nil {
		return nil, err
	}
	for i := range min(count.Count, maxPageObjects) {
		if found, err := lib.FPDFPage_GetAnnot(&requests.FPDFPage_GetAnnot{Page: page, Index: i}); err == nil { // an entry may be empty
			strokes = append(strokes, annotationStrokes(lib, found.Annotation)...)
			_, _ = lib.FPDFPage_CloseAnnot(&requests.FPDFPage_CloseAnnot{Annotation: found.Annotation})
		}
	}
	return strokes, nil
}

func drawnStrokes(lib pdfium.Pdfium, page requests.Page) (strokes []stroke, err error) {
	count, err := lib.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: page})
	if err != nil {
		return nil, err
	}
	for i := range min(count.Count, maxPageObjects) {
		object, err := lib.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: page, Index: i})
		if err != nil {
			return nil, err
		}
		kind, err := lib.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object.PageObject})
		if err != nil || kind.Type != enums.FPDF_PAGEOBJ_PATH {
			continue
		}
		box, err := lib.FPDFPageObj_GetBounds(&requests.FPDFPageObj_GetBounds{PageObject: object.PageObject})
		if err == nil && box.Top-box.Bottom <= maxStrokeHeight && box.Right-box.Left > 2*(box.Top-box.Bottom) {
			strokes = append(strokes, stroke{float64(box.Left), float64(box.Right), float64(box.Top+box.Bottom) / 2})
		}
	}
	return strokes, nil
}

// annotationStrokes returns a stroke through each area of a strike-out annotation, and none for any other kind.
func annotationStrokes(lib pdfium.Pdfium, annotation references.FPDF_ANNOTATION) (strokes []stroke) {
	kind, err := lib.FPDFAnnot_GetSubtype(&requests.FPDFAnnot_GetSubtype{Annotation: annotation})
	if err != nil || kind.Subtype != enums.FPDF_ANNOT_SUBTYPE_STRIKEOUT {
		return nil
	}
	for i := range uint64(maxPageObjects) {
		area, err := lib.FPDFAnnot_GetAttachmentPoints(&requests.FPDFAnnot_GetAttachmentPoints{Annotation: annotation, Index: i})
		if err != nil { // it is past the last
			break
		}
		q := area.QuadPoints
		strokes = append(strokes, stroke{float64(min(q.X1, q.X2, q.X3, q.X4)), float64(max(q.X1, q.X2, q.X3, q.X4)), float64(q.Y1+q.Y2+q.Y3+q.Y4) / 4})
	}
	return strokes
}

// blankStruckOut sets to 0 the characters that a stroke runs through. The stroke must begin and end with them,
// which tells it from a chart's grid line behind a label.
func blankStruckOut(glyphs []glyph, strokes []stroke) {
	if len(strokes) == 0 {
		return
	}
	var byHeight []int
	for i, g := range glyphs {
		if g.direction == rightwards {
			byHeight = append(byHeight, i)
		}
	}
	slices.SortFunc(byHeight, func(a, b int) int { return cmp.Compare(glyphs[a].y, glyphs[b].y) })
	for _, s := range strokes {
		const reach = 15 // points from a baseline up to the middle of large text
		var crossed []int
		left, right, size := math.Inf(1), math.Inf(-1), 0.0
		for _, i := range byHeight[sort.Search(len(byHeight), func(n int) bool { return glyphs[byHeight[n]].y > s.y-reach }):] {
			g := glyphs[i]
			if g.y > s.y {
				break
			}
			if height, middle := (s.y-g.y)/g.size, (g.left+g.right)/2; height > 0.15 && height < 0.48 && s.left < middle && middle < s.right {
				crossed = append(crossed, i)
				left, right, size = min(left, g.left), max(right, g.right), g.size
			}
		}
		if left-s.left < size*0.7 && s.right-right < size*0.7 {
			for _, i := range crossed {
				glyphs[i].char = 0
			}
		}
	}
}
