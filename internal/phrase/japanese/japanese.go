// Package japanese is the Japanese of each phrase that is known by its English. Its other files hold the
// translations, one file for each area.
//
// Whatever its verb in the English, an argument is written %s here, or %[2]s to take them in another order.
package japanese

import (
	"iter"
	"maps"
	"sync"
)

type translation struct{ english, japanese string }

// All yields each English format with its Japanese.
func All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, area := range [][]translation{help, doctor, commands, files, hub, operations, workspaces, sandboxes, builtInAgents, pages, nodes, workers, names} {
			for _, t := range area {
				if !yield(t.english, t.japanese) {
					return
				}
			}
		}
	}
}

// byEnglish is made on first use, so that a command in English does not pay for it.
var byEnglish = sync.OnceValue(func() map[string]string { return maps.Collect(All()) })

// Of returns the Japanese of a format, or the format itself if it has none.
func Of(format string) string {
	if japanese, ok := byEnglish()[format]; ok {
		return japanese
	}
	return format
}
