package policy

import (
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	maxNamed  = 4096 // bytes of a path in text
	maxEnds   = 16   // places tried for the end of a path that runs into Japanese text
	maxBraces = 32   // alternatives of one glob
	// maxSteps bounds the work on one text. A text that needs more is taken to name the path.
	maxSteps = 1 << 20
	// These stand for a shell's "\ ", "\(" and "\)" while the text is cut into words.
	escapedSpace, escapedOpen, escapedClose = "\x00", "\x01", "\x02"
	escapes                                 = escapedSpace + escapedOpen + escapedClose
	// ambiguous characters may end a path, or be part of it.
	ambiguous = "[]{}," + escapes
)

// names reports whether free text names a path that the pattern covers, or holds a shell glob that
// would match one. A bare word counts: "secrets" names secrets/**. A parent does not, and nor does a
// glob such as **/*.go, which spells out no part of the pattern.
func (p place) names(pattern, text string) bool {
	if pattern == "" {
		return false
	}
	s := search{place: place{normalise(p.root), normalise(p.home)}, text: plainPaths(text), seen: map[string]bool{}}
	s.joined = make([]bool, len(s.text))
	s.join(s.root)
	s.join(s.home)
	for _, one := range alternatives(normalise(pattern), maxBraces) {
		base, glob := s.split(one)
		needle := ""
		for _, piece := range strings.FieldsFunc(literalParts(glob), func(r rune) bool { return r == '/' }) {
			s.join(strings.TrimSpace(piece))
			needle = piece
		}
		s.targets = append(s.targets, target{base, glob, needle})
	}
	return s.words(ambiguous) || s.words("") || s.quotations()
}

// target is a pattern, split, with a piece of text that every path under it has.
type target struct{ base, glob, needle string }

// search is one call of names.
type search struct {
	place
	targets []target
	text    string
	joined  []bool // the bytes of text that belong to a known name, and so end no word
	seen    map[string]bool
	steps   int
}

// plainPaths rewrites the other notations for paths in text.
func plainPaths(text string) string {
	parts := strings.Split(normalise(text), "file://")
	for i, part := range parts[1:] {
		address := runAfter(part, 0, maxNamed, func(c byte) bool { return c > ' ' })
		if decoded, err := url.PathUnescape(address); err == nil {
			part = strings.ReplaceAll(normalise(decoded), " ", escapedSpace) + part[len(address):]
		}
		parts[i+1] = strings.TrimPrefix(part, "localhost")
	}
	return strings.NewReplacer(
		`\ `, escapedSpace, `\(`, escapedOpen, `\)`, escapedClose, `\"`, `"`, `\`, "/", "¥", "/",
		"$HOME/", "~/", "${HOME}/", "~/", "$PWD/", "./", "${PWD}/", "./", "$(pwd)/", "./",
	).Replace(strings.Join(parts, " "))
}

// literalParts returns a glob with slashes in place of its wildcards.
func literalParts(glob string) string {
	depth := 0
	return strings.Map(func(r rune) rune {
		switch r {
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(depth-1, 0)
		case '*', '?', '\\':
		default:
			if depth == 0 {
				return r
			}
		}
		return '/'
	}, glob)
}

// join keeps a name that has spaces or punctuation in one piece, wherever the text has it.
func (s *search) join(name string) {
	if !strings.ContainsFunc(name, unicode.IsLetter) || !strings.ContainsFunc(name, func(r rune) bool { return endsWord(r, ambiguous) }) {
		return
	}
	anyIndex(s.text, name, func(at int) bool {
		for i := range len(name) {
			s.joined[at+i] = true
		}
		return false
	})
}

func endsWord(r rune, also string) bool {
	if r >= utf8.RuneSelf {
		return script(r) == otherScript && !unicode.IsLetter(r) && !unicode.IsMark(r) && !unicode.IsNumber(r)
	}
	return r > 2 && r <= ' ' || !isAlnum(byte(r)) && (strings.ContainsRune("\"'`()<>=:;|&@#!", r) || strings.ContainsRune(also, r))
}

func (s *search) words(also string) bool {
	start := 0
	for i, r := range s.text + " " {
		if !endsWord(r, also) || i < len(s.text) && s.joined[i] {
			continue
		}
		word := s.text[start:i]
		start = i + utf8.RuneLen(r)
		if (also != "" || strings.ContainsAny(word, escapes) || strings.ContainsAny(word, "[{,") && strings.Contains(word, "/")) && s.word(word) {
			return true
		}
	}
	return false
}

// quotations tries what stands in quotes as one path, spaces and all.
func (s *search) quotations() bool {
	for _, marks := range [][2]string{{`"`, `"`}, {"'", "'"}, {"`", "`"}, {"「", "」"}, {"『", "』"}, {"“", "”"}, {"(", ")"}, {"<", ">"}} {
		if anyIndex(s.text, marks[0], func(i int) bool {
			rest := s.text[i+len(marks[0]):]
			quoted, _, closed := strings.Cut(rest[:min(len(rest), 512)], marks[1])
			return closed && strings.ContainsAny(quoted, " ()&@#") && !strings.Contains(quoted, "\n") && strings.Contains(quoted, "/") && s.try(quoted)
		}) {
			return true
		}
	}
	return false
}

// word tries a word, and each part of it that Japanese text may have been run together with.
func (s *search) word(word string) bool {
	if !s.promising(word) {
		return false
	}
	if isASCII(word) {
		return s.try(word)
	}
	starts, ends := []int{0}, []int{}
	last := '/'
	for i, r := range word {
		changes := script(r) != script(last)
		if last >= utf8.RuneSelf && (changes || isParticle(last)) {
			starts = append(starts, i)
		}
		if r >= utf8.RuneSelf && last != '/' && (changes || isParticle(r)) {
			ends = append(ends, i)
		}
		last = r
	}
	ends = append(ends, len(word))
	for _, start := range starts {
		for ends[0] <= start {
			ends = ends[1:]
		}
		for _, end := range ends[:min(len(ends), maxEnds)] {
			if s.try(word[start:end]) {
				return true
			}
		}
	}
	return s.try(word)
}

const (
	asciiScript = iota
	hiragana
	katakana
	kanji
	otherScript
)

func script(r rune) int {
	switch {
	case r < utf8.RuneSelf:
		return asciiScript
	case r >= 'ぁ' && r <= 'ゟ':
		return hiragana
	case r >= 'ァ' && r <= 'ヿ' && r != '・':
		return katakana
	case r >= '一' && r <= '鿿' || r == '々':
		return kanji
	}
	return otherScript
}

func isParticle(r rune) bool {
	return script(r) == hiragana && strings.ContainsRune("はがをにのとでへやもか", r)
}

// promising is the cheap test that most words fail.
func (s *search) promising(word string) bool {
	for _, t := range s.targets {
		if strings.Contains(word, t.needle) {
			return word != ""
		}
	}
	return strings.ContainsAny(word, escapes) || strings.IndexByte(word, '*') >= 0 || strings.IndexByte(word, '/') >= 0 && hasGlob(word)
}

// try checks one candidate, with and without the punctuation and emphasis around it.
func (s *search) try(word string) bool {
	if !s.promising(word) {
		return false
	}
	if word = word[:min(len(word), maxNamed)]; strings.ContainsAny(word, escapes) {
		word = strings.NewReplacer(escapedSpace, " ", escapedOpen, "(", escapedClose, ")").Replace(word)
	}
	if s.seen[word] {
		return false
	}
	s.seen[word] = true
	bare := word
	if trimmed := strings.TrimRight(word, ".,?"); !strings.HasSuffix(word, "/..") {
		bare = trimmed
	}
	for _, mark := range []string{"*", "_", "~"} {
		if strings.HasPrefix(bare, mark) && strings.HasSuffix(bare, mark) {
			if inner := strings.Trim(bare, mark); !strings.HasPrefix(inner, "/") && !strings.HasSuffix(inner, ".") {
				return s.path(inner)
			}
			return s.path(bare) || s.path(strings.TrimRight(strings.Trim(bare, mark), "."))
		}
	}
	if len(bare) > 2 && bare[0] == '-' && isLetter(bare[1]) && s.path(bare[2:]) { // as in -Idata
		return true
	}
	return s.path(bare) || bare != word && strings.Contains(word, "/") && s.path(word) ||
		strings.HasPrefix(bare, "**") && !strings.HasPrefix(bare, "**/") && s.path(bare[2:])
}

func (s *search) path(word string) bool {
	if word == "" {
		return false
	}
	for _, one := range alternatives(word, maxBraces) {
		name := s.absolute(one)
		for _, t := range s.targets {
			if s.steps += 2 + len(word)/16; s.steps > maxSteps || matchesUnder(t.base, t.glob, name) {
				return true
			}
			if rest, ok := under(t.base, name); ok && hasGlob(rest) && s.overlap(strings.TrimSuffix(t.glob, "/**"), rest, false) {
				return true
			}
		}
	}
	return false
}

// overlap reports whether a glob from the text reaches all the way down the pattern, having spelled
// out some part of it.
func (s *search) overlap(pattern, glob string, spelled bool) bool {
	if s.steps++; s.steps > maxSteps {
		return true
	}
	if pattern == "" || glob == "" {
		return pattern == "" && spelled
	}
	want, patternRest, _ := strings.Cut(pattern, "/")
	have, globRest, _ := strings.Cut(glob, "/")
	if want == "**" || have == "**" {
		return s.overlap(patternRest, glob, spelled) || s.overlap(pattern, globRest, spelled)
	}
	if !doublestar.MatchUnvalidated(want, have) && !doublestar.MatchUnvalidated(have, want) {
		return false
	}
	return s.overlap(patternRest, globRest, spelled || want != "*" && strings.Trim(literalParts(have), "/.") != "")
}
