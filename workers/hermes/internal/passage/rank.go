package passage

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// BM25's usual constants.
const (
	saturation = 1.2
	lengthBias = 0.75
)

const (
	// topicWeight is how much the whole topic counts beside the query.
	topicWeight = 0.6
	// samePagePenalty marks down each further passage of a page, so that one long page cannot fill the window.
	samePagePenalty = 0.85

	stopWords = " a about an and are as at be by can do does for from how i in is it me more of on or tell that the this to was what when where which who why with you "
)

// Rank returns the passages that share a term with the query or the topic, best first, each text once.
func Rank(passages []Passage, query, topic string) []Passage {
	weights := map[string]float64{}
	for _, term := range terms(topic) {
		weights[term] = topicWeight
	}
	for _, term := range terms(query) {
		if weights[term] < 1 {
			weights[term]++
		}
	}
	type scored struct {
		Passage
		counts        map[string]float64
		length, score float64
	}
	var all []*scored
	seen, passagesWith, total := map[string]bool{}, map[string]float64{}, 0.0
	for _, p := range passages {
		if seen[p.Text] {
			continue
		}
		seen[p.Text] = true
		own := terms(p.Heading + "\n" + p.Text)
		s := &scored{Passage: p, counts: map[string]float64{}, length: float64(len(own))}
		for _, term := range own {
			if weights[term] > 0 {
				s.counts[term]++
				if s.counts[term] == 1 {
					passagesWith[term]++
				}
			}
		}
		all = append(all, s)
		total += s.length
	}
	n := float64(len(all))
	all = slices.DeleteFunc(all, func(s *scored) bool { return len(s.counts) == 0 })
	for _, s := range all {
		damping := saturation * (1 - lengthBias + lengthBias*s.length*n/total)
		for term, count := range s.counts {
			rarity := math.Log(1 + (n-passagesWith[term]+0.5)/(passagesWith[term]+0.5))
			// Rounded, so that the order of the sum cannot break a tie.
			s.score += math.Round(1e6 * weights[term] * rarity * count * (saturation + 1) / (count + damping))
		}
	}
	best := func(a, b *scored) int { return cmp.Compare(b.score, a.score) }
	slices.SortStableFunc(all, best)
	taken := map[int]float64{}
	for _, s := range all {
		s.score *= math.Pow(samePagePenalty, min(taken[s.Page], 4))
		taken[s.Page]++
	}
	slices.SortStableFunc(all, best)
	ranked := make([]Passage, len(all))
	for i, s := range all {
		ranked[i] = s.Passage
	}
	return ranked
}

// Best returns the paragraph of p that is most relevant to the query. A short paragraph, such as a term in a
// glossary, is joined with the next. Whole sentences are preferred to scraps of code and tables, which BM25
// favours for being short.
func (p Passage) Best(query, topic string) string {
	sentence := func(s string) bool {
		last, _ := utf8.DecodeLastRuneInString(s)
		return strings.ContainsRune(".!?。！？", last)
	}
	var paragraphs []Passage
	lines := strings.Split(p.Text, "\n")
	for i, line := range lines {
		if len(line) < 120 && i+1 < len(lines) && (!sentence(line) || len(line) < 30) {
			line += "\n" + lines[i+1]
		}
		paragraphs = append(paragraphs, Passage{Text: line})
	}
	ranked := Rank(paragraphs, query, topic)
	if len(ranked) == 0 {
		return paragraphs[0].Text
	}
	firstSentence := slices.IndexFunc(ranked, func(p Passage) bool { return sentence(p.Text) })
	return ranked[max(firstSentence, 0)].Text
}

type script int

const (
	other script = iota
	spaced
	unspaced // kanji and katakana, which carry the meaning
	hiragana // mostly grammar
)

func scriptOf(r rune) script {
	switch {
	case unicode.In(r, unicode.Han, unicode.Katakana) || r == 'ー':
		return unspaced
	case unicode.Is(unicode.Hiragana, r):
		return hiragana
	case unicode.IsLetter(r) || unicode.IsDigit(r):
		return spaced
	}
	return other
}

// Japanese reports whether s has any Japanese writing in it.
func Japanese(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool { return scriptOf(r) >= unspaced })
}

// terms are stemmed words and, since Japanese has no spaces, pairs of characters.
func terms(s string) []string {
	var all []string
	letters := []rune(strings.ToLower(norm.NFKC.String(s)))
	for len(letters) > 0 {
		kind, n := scriptOf(letters[0]), 1
		for n < len(letters) && scriptOf(letters[n]) == kind {
			n++
		}
		run := letters[:n]
		letters = letters[n:]
		switch {
		case kind == spaced && !strings.Contains(stopWords, " "+string(run)+" "):
			all = append(all, stem(string(run)))
		case kind == unspaced && n == 1:
			all = append(all, string(run))
		case kind == unspaced:
			all = append(all, grams(run, 2)...)
		case kind == hiragana:
			all = append(all, grams(run, 3)...)
		}
	}
	return all
}

func grams(run []rune, n int) (all []string) {
	for i := 0; i+n <= len(run); i++ {
		all = append(all, string(run[i:i+n]))
	}
	return all
}

// stem is rough. It need only do the same to a query as to a page.
func stem(word string) string {
	for _, suffix := range []string{"ing", "ies", "ed", "es", "s", "e", "y"} {
		if root, ok := strings.CutSuffix(word, suffix); ok && len(root) >= 3 && !strings.HasSuffix(word, "ss") {
			return root
		}
	}
	return word
}
