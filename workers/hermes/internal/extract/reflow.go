package extract

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"oyakata/internal/text"
)

// line is a line of a PDF, or a fragment of one. Lengths are in points. It is turned so that it reads from left
// to right, with y growing upwards.
type line struct {
	text                 string
	left, right, y, size float64
	direction            direction
	order                int  // its place among its page's fragments, as they are drawn
	row                  bool // a row of a table, which is a paragraph by itself
	running              bool // a header or a footer, which is no part of the text around it
}

// normalizeLetters undoes ligatures, and the radicals that fonts report for
// the kanji of the same shape, which no search or quotation would match.
func normalizeLetters(s string) string {
	// Unicode gives these radicals no decomposition.
	const radicals, kanji = "⺠⻁⻄⻑⻘⻝⻤⻨⻩⻫⻭⻯⻲", "民虎西長青食鬼麦黄斉歯竜亀"
	var b strings.Builder
	for _, r := range s {
		if 0x2F00 <= r && r <= 0x2FDF || 0xFB00 <= r && r <= 0xFB06 {
			b.WriteString(norm.NFKC.String(string(r)))
		} else if i := strings.IndexRune(radicals, r); i >= 0 {
			b.WriteString(kanji[i : i+utf8.RuneLen(r)])
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// numberedHeading is a heading that was taken for a row, since a gap follows its number.
var numberedHeading = text.Regexp(`^([\d.]+) \| (\pL[^|]*)[| ]*$`)

// reflow joins wrapped lines into paragraphs.
func reflow(all []line) []block {
	var lines []line
	runningBefore := map[int][]block{} // by the index in lines of what follows them
	for _, l := range all {
		if l.running {
			runningBefore[len(lines)] = append(runningBefore[len(lines)], block{Text: l.text})
		} else {
			lines = append(lines, l)
		}
	}
	var sizes, pitches []float64
	words := map[string]bool{}
	for i, l := range lines {
		for range len(l.text)/20 + 1 {
			sizes = append(sizes, l.size)
		}
		if i > 0 && l.size > 0 && lines[i-1].y-l.y > l.size && !endsSentence(lines[i-1].text) {
			pitches = append(pitches, (lines[i-1].y-l.y)/l.size)
		}
		for j, word := range strings.FieldsFunc(strings.ToLower(l.text), notInWord) {
			if j > 0 || i == 0 || !strings.HasSuffix(lines[i-1].text, "-") {
				words[word] = true
			}
		}
	}
	size, pitch := quantile(sizes, 0.5, 0), quantile(pitches, 0.3, 1.5)

	blocks := runningBefore[0]
	var waiting []block // headers and footers that interrupt the paragraph in buf
	var buf []byte
	for i, l := range lines {
		waiting = append(waiting, runningBefore[i+1]...)
		buf = append(buf, l.text...)
		if i+1 < len(lines) && wraps(lines, i, pitch) {
			next := lines[i+1].text
			last, _ := utf8.DecodeLastRuneInString(l.text)
			first, _ := utf8.DecodeRuneInString(next)
			switch {
			case last == '\u00ad', last == '-' && unicode.IsLower(first) && splitsWord(l.text, next, words):
				buf = buf[:len(buf)-utf8.RuneLen(last)]
			case last == '-' && !strings.HasSuffix(l.text, " -"), unspaced(last), unspaced(first):
			default:
				buf = append(buf, ' ')
			}
			continue
		}
		b := block{Text: string(buf), Heading: l.size > size*1.15 && len(buf) < 200 && !l.row}
		if m := numberedHeading().FindStringSubmatch(l.text); m != nil && l.row && l.size > size*1.15 {
			b = block{Text: m[1] + " " + m[2], Heading: true}
		}
		blocks = append(blocks, b)
		blocks = append(blocks, waiting...)
		buf, waiting = buf[:0], nil
	}
	return blocks
}

// wraps reports whether the line after lines[i] continues its paragraph.
// pitch is the usual distance between lines, in font sizes.
func wraps(lines []line, i int, pitch float64) bool {
	l, next := lines[i], lines[i+1]
	if l.row || next.row || l.direction != next.direction || !strings.ContainsFunc(l.text, unicode.IsLetter) && !strings.ContainsFunc(next.text, unicode.IsLetter) {
		return false
	}
	first, _ := utf8.DecodeRuneInString(next.text)
	drop := l.y - next.y
	sizeSlack, mostDrop := 0.12, pitch*1.2
	if unicode.IsLower(first) && !endsSentence(l.text) {
		// Within a sentence, inline code and formulas disturb both size and spacing.
		sizeSlack, mostDrop = 0.3, max(mostDrop, 2)
	}
	size := max(l.size, next.size)
	if math.Abs(l.size-next.size) > size*sizeSlack || drop > size*mostDrop || strings.ContainsRune("•◦▪●■※", first) {
		return false
	}
	margin := l.right
	for _, near := range lines[max(0, i-3):min(len(lines), i+4)] {
		if math.Abs(near.left-l.left) < 4*l.size && !near.row {
			margin = max(margin, near.right)
		}
	}
	room := margin - l.right
	if !endsSentence(l.text) {
		return room <= (margin-l.left)*0.3
	}
	// The sentence also ends the paragraph if the next word would have fitted after it.
	needed := 2.0
	if !unspaced(first) {
		word, _, _ := strings.Cut(next.text, " ")
		needed = 1 + 0.6*float64(len(word))
	}
	indented := next.left-l.left > l.size*0.8
	return drop > 0 && !indented && room < needed*l.size
}

// splitsWord reports whether the hyphen that ends a is only the line's, and
// not a compound's. The document's own words are the dictionary.
func splitsWord(a, b string, words map[string]bool) bool {
	heads, tails := strings.FieldsFunc(strings.ToLower(a), notInWord), strings.FieldsFunc(strings.ToLower(b), notInWord)
	head, tail := strings.TrimSuffix(heads[len(heads)-1], "-"), tails[0]
	if head == "" {
		return false
	}
	compound := words[head+"-"+tail] || strings.Contains(head+tail, "-") || words[head] && words[tail]
	return words[head+tail] || !compound
}

func notInWord(r rune) bool { return r != '-' && !unicode.IsLetter(r) }

func endsSentence(s string) bool {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(s, `"”’)）」』`))
	return strings.ContainsRune(".!?:。．！？", last)
}

func quantile(values []float64, q, ifNone float64) float64 {
	if len(values) == 0 {
		return ifNone
	}
	slices.Sort(values)
	return values[int(q*float64(len(values)))]
}
