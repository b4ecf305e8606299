package answer

import "github.com/dustin/go-humanize"

func Answer() string { return humanize.Ordinal(6 * 7) }
