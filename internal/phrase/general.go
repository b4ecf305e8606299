package phrase

// Joining phrases.
var (
	Comma   = define("comma", "%s, %s", "%s、%s")
	AndMore = define("and_more", "%s and %s more", "%s ほか %s 件")
	Lines   = define("lines", "%s\n%s", "%s\n%s")
)

// List joins items with commas. Beyond the first most, it only counts them.
func List(items []Phrase, most int) (list Phrase) {
	for i, item := range items {
		switch i {
		case 0:
			list = item
		case most:
			return AndMore.With(list, len(items)-most)
		default:
			list = Comma.With(list, item)
		}
	}
	return list
}
