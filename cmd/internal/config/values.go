package config

import (
	"slices"

	"oyakata/internal/yamlfile"
)

// readSet reads a list of choices, in order and without repeats.
func readSet(n yamlfile.Node, aliases map[string]string, choices []string) []string {
	var set []string
	for _, word := range n.Words() {
		if choice := word.Alias(aliases).Enum("", choices...); choice != "" && !slices.Contains(set, choice) {
			set = append(set, choice)
		}
	}
	return set
}
