package tools

import (
	"slices"
	"strings"
)

// KnownFile is a file that the model has read or written.
type KnownFile struct {
	Path string
	// Lines are its distinct lines as they are now, without their endings, both with and without their indentation.
	Lines []string
}

// remember notes that the model has read or written a file.
func (w *workspace) remember(rel string) {
	w.known = append(slices.DeleteFunc(w.known, func(path string) bool { return path == rel }), rel)
}

// knownFiles returns the n files that the model has met last, leaving out those that are empty or gone.
func (w *workspace) knownFiles(n int) (files []KnownFile) {
	for _, rel := range w.known[max(0, len(w.known)-n):] {
		doc, _, err := w.load(rel)
		if err != nil || doc.text == "" {
			continue
		}
		lines := strings.Split(strings.TrimSuffix(doc.text, "\n"), "\n")
		for _, line := range lines {
			lines = append(lines, strings.TrimSpace(line))
		}
		slices.Sort(lines)
		files = append(files, KnownFile{rel, slices.Compact(lines)})
	}
	return files
}
