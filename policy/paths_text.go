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

// mentions reports whether free text names a path that the pattern covers, or holds a shell glob that
// would match one. A bare word counts: "secrets" names secrets/**. A parent does not, and nor does a
// glob such as **/*.go, which spells out no part of the pattern.
func (p baseDirs) mentions(pattern, text string) bool {
	if pattern == "" {
		return false
	}
	s := pathSearch{baseDirs: baseDirs{normalise(p.root), normalise(p.home)}, text: plainPaths(text), seen: map[string]bool{}}
	s.joined = make([]bool, len(s.text))
	s.join(s.root)
	s.join(s.home)
	for _, one := range expandBraces(normalise(pattern)) {
		base, glob := s.split(one)
		needle := ""
		for _, piece := range strings.FieldsFunc(literalParts(glob), func(r rune) bool { return r == '/' }) {
			s.join(strings.TrimSpace(piece))
			needle = piece
		}
		s.targets = append(s.targets, target{base, glob, needle})
	}
	return s.tryWords(ambiguous) || s.tryWords("") || s.tryQuotations()
}

// target is a pattern, split into a folder and a glob. Every path that it covers contains needle.
type target struct{ base, glob, needle string }

// pathSearch is the state of one call of mentions.
type pathSearch struct {
	baseDirs
	targets []target
	text    string
	joined  []bool // the bytes of text that belong to a known name, and so end no word
	seen    map[string]bool
	steps   int
}

// plainPaths rewrites file URLs, backslashes, shell escapes and variables such as $HOME in text, so that
// every path in it has the ordinary form.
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

// join marks each place where the text has name, so that the spaces or punctuation in it end no word.
func (s *pathSearch) join(name string) {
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

// tryWords cuts the text into words, also at the characters in also, and reports whether one names a target.
func (s *pathSearch) tryWords(also string) bool {
	start := 0
	for i, r := range s.text + " " {
		if !endsWord(r, also) || i < len(s.text) && s.joined[i] {
			continue
		}
		word := s.text[start:i]
		start = i + utf8.RuneLen(r)
		// The pass that keeps ambiguous characters tries only the words in which they may be part of a path.
		worthTrying := also != "" || strings.ContainsAny(word, escapes) || strings.ContainsAny(word, "[{,") && strings.Contains(word, "/")
		if worthTrying && s.tryWord(word) {
			return true
		}
	}
	return false
}

// tryQuotations tries what stands in quotes as one path, spaces and all.
func (s *pathSearch) tryQuotations() bool {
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

// tryWord tries a word, and each part of it that Japanese text may have been run together with.
func (s *pathSearch) tryWord(word string) bool {
	if !s.couldMatch(word) {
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

// couldMatch is a cheap test, which most words fail, of whether word might name a target.
func (s *pathSearch) couldMatch(word string) bool {
	for _, t := range s.targets {
		if strings.Contains(word, t.needle) {
			return word != ""
		}
	}
	return strings.ContainsAny(word, escapes) || strings.IndexByte(word, '*') >= 0 || strings.IndexByte(word, '/') >= 0 && hasGlob(word)
}

// try checks one candidate, with and without the punctuation and emphasis around it.
func (s *pathSearch) try(word string) bool {
	if !s.couldMatch(word) {
		return false
	}
	word = word[:min(len(word), maxNamed)]
	if strings.ContainsAny(word, escapes) {
		word = strings.NewReplacer(escapedSpace, " ", escapedOpen, "(", escapedClose, ")").Replace(word)
	}
	if s.seen[word] {
		return false
	}
	s.seen[word] = true
	bare := word
	if !strings.HasSuffix(word, "/..") {
		bare = strings.TrimRight(word, ".,?")
	}
	for _, mark := range []string{"*", "_", "~"} {
		if strings.HasPrefix(bare, mark) && strings.HasSuffix(bare, mark) {
			if inner := strings.Trim(bare, mark); !strings.HasPrefix(inner, "/") && !strings.HasSuffix(inner, ".") {
				return s.tryPath(inner)
			}
			return s.tryPath(bare) || s.tryPath(strings.TrimRight(strings.Trim(bare, mark), "."))
		}
	}
	if len(bare) > 2 && bare[0] == '-' && isLetter(bare[1]) && s.tryPath(bare[2:]) { // as in -Idata
		return true
	}
	return s.tryPath(bare) || bare != word && strings.Contains(word, "/") && s.tryPath(word) ||
		strings.HasPrefix(bare, "**") && !strings.HasPrefix(bare, "**/") && s.tryPath(bare[2:])
}

// tryPath reports whether a path or a glob names a target, or whether the search has run out of steps.
func (s *pathSearch) tryPath(word string) bool {
	if word == "" {
		return false
	}
	for _, one := range expandBraces(word) {
		name := s.absolute(one)
		for _, t := range s.targets {
			s.steps += 2 + len(word)/16
			if s.steps > maxSteps || matchesUnder(t.base, t.glob, name) {
				return true
			}
			if rest, ok := under(t.base, name); ok && hasGlob(rest) && s.overlap(strings.TrimSuffix(t.glob, "/**"), rest, false) {
				return true
			}
		}
	}
	return false
}

// overlap reports whether a glob from the text matches every level of pattern, and spells out at least
// one of them rather than matching it by a wildcard alone. spelled says that a level above did so.
func (s *pathSearch) overlap(pattern, glob string, spelled bool) bool {
	s.steps++
	if s.steps > maxSteps {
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
