package extract

import (
	"cmp"
	"strconv"
	"strings"
)

// listLevels is how deep Word's lists go.
const listLevels = 9

// docxLists counts the numbered paragraphs of a Word document, which stores only the rules for their numbers.
type docxLists struct {
	lists  map[string]*element // by numId
	rules  map[string]*element // by abstractNumId; lists with the same rules share their counts
	counts map[string]*[listLevels]levelCount
	begun  map[string]bool // by numId
}

type levelCount struct {
	number int
	begun  bool
}

func newDocxLists(numbering *element) *docxLists {
	l := &docxLists{map[string]*element{}, map[string]*element{}, map[string]*[listLevels]levelCount{}, map[string]bool{}}
	for _, list := range numbering.all("num") {
		l.lists[list.attr("numId")] = list
	}
	for _, rules := range numbering.all("abstractNum") {
		l.rules[rules.attr("abstractNumId")] = rules
	}
	return l
}

// nextLabel counts a paragraph of a list, and returns what stands before it, such as "2.1 " or "第3条 ". It
// returns "" for a bullet, and for numbers in a form that is not known here.
func (l *docxLists) nextLabel(listID, levelID string) string {
	level, _ := strconv.Atoi(levelID)
	list := l.lists[listID]
	if list == nil || level < 0 || level >= listLevels {
		return ""
	}
	rulesID := list.find("abstractNumId").attr("val")
	counts := cmp.Or(l.counts[rulesID], new([listLevels]levelCount))
	l.counts[rulesID] = counts
	override := func(level int) *element { return atLevel(list.all("lvlOverride"), level) }
	rule := func(level int) *element {
		return cmp.Or(override(level).find("lvl"), atLevel(l.rules[rulesID].all("lvl"), level))
	}
	for i := range level + 1 {
		restart := override(i).find("startOverride")
		if !counts[i].begun || restart != nil && !l.begun[listID] {
			start, _ := strconv.Atoi(cmp.Or(restart, rule(i).find("start")).attr("val"))
			counts[i] = levelCount{start, true}
		} else if i == level {
			counts[i].number++
		}
	}
	clear(counts[level+1:])
	l.begun[listID] = true

	label := rule(level).find("lvlText").attr("val")
	if !strings.Contains(label, "%") || len(label) > 100 {
		return ""
	}
	for i := range level + 1 {
		placeholder := "%" + strconv.Itoa(i+1)
		number := formatListNumber(counts[i].number, rule(i).find("numFmt").attr("val"))
		if number == "" && strings.Contains(label, placeholder) {
			return ""
		}
		label = strings.ReplaceAll(label, placeholder, number)
	}
	return label + " "
}

func atLevel(elements []*element, level int) *element {
	for _, e := range elements {
		if e.attr("ilvl") == strconv.Itoa(level) {
			return e
		}
	}
	return nil
}

// formatListNumber writes n in one of Word's formats, or returns "". Kanji and circled numbers become digits.
func formatListNumber(n int, format string) string {
	switch {
	case format == "", strings.HasPrefix(format, "decimal"), format == "japaneseCounting", format == "ideographDigital":
		return strconv.Itoa(n)
	case n < 1:
	case format == "lowerLetter" && n <= 26:
		return string(rune('a' + n - 1))
	case format == "upperLetter" && n <= 26:
		return string(rune('A' + n - 1))
	case format == "lowerRoman" && n < 40:
		return roman(n)
	case format == "upperRoman" && n < 40:
		return strings.ToUpper(roman(n))
	}
	return ""
}

// roman writes a number below 40 in small Roman numerals.
func roman(n int) string {
	return strings.Repeat("x", n/10) + []string{"", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"}[n%10]
}
