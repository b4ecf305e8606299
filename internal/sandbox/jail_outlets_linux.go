package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxSearched bounds the search for sockets and FIFOs in each folder, in entries.
const maxSearched = 5000

// outlets lists sockets and FIFOs, which take data even on a read-only mount: every socket that is
// bound now, and what a search of the folders finds, nearest first.
func outlets(folders ...string) (found []string) {
	const kinds = fs.ModeSocket | fs.ModeNamedPipe
	table, _ := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(table)) {
		if i := strings.Index(line, " /"); i >= 0 {
			path, err := realPath(strings.TrimSuffix(line[i+1:], "\n"))
			if info, statErr := os.Lstat(path); err == nil && statErr == nil && info.Mode()&kinds != 0 && !within(path, "/dev") {
				found = append(found, path)
			}
		}
	}
	for _, folder := range folders {
		top, err := realPath(folder)
		if err != nil || folder == "" || top == "/" {
			continue
		}
		for queue, left := []string{top}, maxSearched; len(queue) > 0 && left > 0; queue = queue[1:] {
			f, err := os.Open(queue[0])
			if err != nil {
				continue
			}
			entries, _ := f.ReadDir(left)
			_ = f.Close()
			left -= len(entries)
			for _, entry := range entries {
				if path := filepath.Join(queue[0], entry.Name()); entry.IsDir() {
					queue = append(queue, path)
				} else if entry.Type()&kinds != 0 {
					found = append(found, path)
				}
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// outletMask is bubblewrap's arguments to mask an outlet. No other mask is spelled with "-try".
func outletMask(path string) []string { return []string{"--ro-bind-try", os.DevNull, path} }

// withoutGoneOutlets drops from bubblewrap's command line the masks of outlets that are there no
// longer. Other programs remove theirs at any time, and bubblewrap fails on a missing one.
func withoutGoneOutlets(bwrap []string) (kept []string) {
	for len(bwrap) > 2 && bwrap[0] != "--" {
		if mask := outletMask(bwrap[2]); slices.Equal(bwrap[:len(mask)], mask) {
			if _, err := os.Lstat(bwrap[2]); missing(err) {
				bwrap = bwrap[len(mask):]
				continue
			}
		}
		kept, bwrap = append(kept, bwrap[0]), bwrap[1:]
	}
	return append(kept, bwrap...)
}
