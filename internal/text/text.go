// Package text decodes users' files, and makes untrusted text safe and short enough to show.
package text

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"oyakata/internal/phrase"
)

// Plain returns s as valid UTF-8 with no escape sequences, and no controls but newline and tab. A
// lone carriage return, as progress bars write, becomes a newline.
func Plain(s string) string {
	s = strings.ToValidUTF8(s, "\uFFFD")
	if strings.ContainsRune(s, '\x1b') {
		// Line by line, so that an unterminated sequence cannot hide what follows it.
		lines := strings.Split(s, "\n")
		for i, line := range lines {
			lines[i] = ansi.Strip(line)
		}
		s = strings.Join(lines, "\n")
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case r == '\n' || r == '\t':
			return r
		case unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

// Line returns s as one plain line of at most limit characters.
func Line(s string, limit int) string {
	s = strings.Join(strings.Fields(Plain(Head(s, 8*limit+1024))), " ")
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	return string([]rune(s)[:limit-1]) + "…"
}

// Head returns at most the first n bytes of s, without splitting a character.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for back := 0; n > 0 && back < utf8.UTFMax-1 && !utf8.RuneStart(s[n]); back++ {
		n--
	}
	return s[:n]
}

// Tail returns at most the last n bytes of s, without splitting a character.
func Tail(s string, n int) string {
	if len(s) <= n {
		return s
	}
	from := len(s) - n
	for skipped := 0; from < len(s) && skipped < utf8.UTFMax-1 && !utf8.RuneStart(s[from]); skipped++ {
		from++
	}
	return s[from:]
}

// Clip keeps the two ends of s, about n bytes in all, and marks the cut.
func Clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	head, tail := Head(s, n/2), Tail(s, n/2)
	return fmt.Sprintf("%s\n[… %d bytes cut …]\n%s", head, len(s)-len(head)-len(tail), tail)
}

// LastLines returns the last n lines of s.
func LastLines(s string, n int) string {
	from := len(strings.TrimSuffix(s, "\n"))
	for ; n > 0 && from >= 0; n-- {
		from = strings.LastIndexByte(s[:from], '\n')
	}
	return s[min(from+1, len(s)):]
}

// Files lists the paths of files that a worker may have named. Each is cut to one short line.
func Files(paths []string) phrase.Phrase {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = Line(path, 200)
	}
	return phrase.Names(names)
}

// Size writes a number of bytes as people read it.
func Size(n int64) string { return SizeWords(n).String() }

// SizeWords is Size for a size that may be so small as to need a word.
func SizeWords(n int64) phrase.Phrase {
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		if scale := int64(1) << (30 - 10*i); n >= 10*scale || n >= scale && n%scale == 0 {
			return phrase.Text(fmt.Sprintf("%d %s", n/scale, unit))
		}
	}
	return phrase.Sprintf("%d bytes", n)
}

// Span writes a duration in at most two units, such as 45s or 2h05m.
func Span(d time.Duration) string {
	switch s := int(max(d, 0).Seconds()); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	case s < 48*3600:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%dd", s/86400)
	}
}

// PhraseLine is Line for a phrase.
func PhraseLine(p phrase.Phrase, limit int) phrase.Phrase {
	return p.Cleaned(func(s string) string { return Line(s, limit) })
}

// PhraseClip is Clip for a phrase.
func PhraseClip(p phrase.Phrase, n int) phrase.Phrase {
	return p.Cleaned(func(s string) string { return Clip(s, n) })
}

// ShellWord quotes s so that a shell reads it as one word.
func ShellWord(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
