package extract

import (
	"slices"
	"testing"
)

func TestWrappedLinesAreJoined(t *testing.T) {
	var lines []line
	y := 700.0
	for _, l := range []struct {
		text              string
		right, drop, size float64
	}{
		{"Rain", 40, 0, 16},
		{"It is well known that the inter-", 300, 24, 10},
		{"national records are well-", 300, 12, 10},
		{"known in the non-", 300, 12, 10},
		{"English world and", 290, 12, 10},
		{"beyond.", 60, 16, 8},
		{"⽇本の⻑い", 300, 12, 10},
		{"雨です。", 300, -500, 10},
		{"The ﬁrst after a gap.", 300, 24, 10},
	} {
		y -= l.drop
		lines = append(lines, line{text: normalizeLetters(l.text), right: l.right, y: y, size: l.size})
	}
	want := []block{
		{Text: "Rain", Heading: true},
		{Text: "It is well known that the international records are well-known in the non-English world and beyond."},
		{Text: "日本の長い雨です。"},
		{Text: "The first after a gap."},
	}
	if got := reflow(lines); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
