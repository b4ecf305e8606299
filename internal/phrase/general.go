package phrase

import "oyakata/internal/text"

// Joining phrases.
var (
	comma   = define("comma", "%s, %s", "%s、%s")
	andMore = define("and_more", "%s, and %s more", "%s、ほか %s 件")
	lines   = define("lines", "%s\n%s", "%s\n%s")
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

// Files is Names for the paths of files that a worker may have named. Each is cut to one short line.
func Files(paths []string) Phrase {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = text.Line(path, 200)
	}
	return Names(names)
}

// Paragraphs puts phrases on lines of their own, leaving out those that say nothing.
func Paragraphs(parts ...Phrase) (all Phrase) {
	for _, part := range parts {
		switch {
		case part.IsZero():
		case all.IsZero():
			all = part
		default:
			all = lines.With(all, part)
		}
	}
	return all
}

// Error is a failure with its words in the catalogue.
type Error struct{ Phrase }

func (e Error) Error() string { return e.String() }

// Of returns the phrase of an Error, and the text of any other error.
func Of(err error) Phrase {
	if coded, ok := err.(Error); ok { //nolint:errorlint // a wrapper adds words of its own
		return coded.Phrase
	}
	return Text(err.Error())
}
