package phrase

import (
	"strings"
	"time"
)

// Joining phrases.
var (
	comma      = define("comma", "%s, %s", "%s、%s")
	dayAndTime = define("day_and_time", "%s %s %s", "%s%s日 %s")
	andMore    = define("and_more", "%s, and %s more", "%s、ほか %s 件")
)

// List joins items with commas. Beyond the first ten, it only counts them.
func List(items []Phrase) (list Phrase) {
	const most = 10
	for i, item := range items {
		switch i {
		case 0:
			list = item
		case most:
			return andMore.With(list, len(items)-most)
		default:
			list = comma.With(list, item)
		}
	}
	return list
}

// Names is List for names, which are the same in every language.
func Names(names []string) Phrase {
	items := make([]Phrase, len(names))
	for i, name := range names {
		items[i] = Text(name)
	}
	return List(items)
}

// Join puts a separator, which is the same in every language, between the parts that say something.
func Join(separator string, parts ...Phrase) Phrase {
	var joined Phrase
	for _, part := range parts {
		if !part.IsZero() {
			joined.Args = append(joined.Args, part)
		}
	}
	switch len(joined.Args) {
	case 0:
		return Phrase{}
	case 1:
		return joined.Args[0]
	}
	joined.Format = "%s" + strings.Repeat(separator+"%s", len(joined.Args)-1)
	return joined
}

// Paragraphs puts phrases on lines of their own, leaving out those that say nothing.
func Paragraphs(parts ...Phrase) Phrase { return Join("\n", parts...) }

// Or returns the first phrase that says something.
func Or(choices ...Phrase) Phrase {
	for _, choice := range choices {
		if !choice.IsZero() {
			return choice
		}
	}
	return Phrase{}
}

// AllIn returns the words of each phrase in a language. The list is never nil.
func AllIn(language string, phrases []Phrase) []string {
	words := make([]string, len(phrases))
	for i, p := range phrases {
		words[i] = p.In(language)
	}
	return words
}

// Count says "1 task" or "3 tasks". The catalogue has both forms.
func Count(n int, noun string) Phrase {
	if n == 1 {
		return record("%d "+noun, []any{n})
	}
	return record("%d "+noun+"s", []any{n})
}

// Time says a time within the year, in the local zone: "Jan 2 15:04".
func Time(t time.Time) Phrase {
	t = t.Local()
	months := [...]Fixed{"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"}
	return dayAndTime.With(months[t.Month()-1], t.Day(), t.Format("15:04"))
}
