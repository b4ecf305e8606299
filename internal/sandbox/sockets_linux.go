package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	socketOrFIFO = fs.ModeSocket | fs.ModeNamedPipe
	// maxSearched bounds the search for sockets and FIFOs below each folder, in entries.
	maxSearched = 5000
)

// findSockets lists every socket that is bound now, and the sockets and FIFOs below the folders.
func findSockets(folders ...string) []string {
	found := boundSockets()
	for _, folder := range folders {
		if top, err := realPath(folder); err == nil && folder != "" && top != "/" {
			found = append(found, socketsBelow(top)...)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func boundSockets() (found []string) {
	table, _ := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(table)) {
		_, name, hasPath := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if !hasPath {
			continue
		}
		path, err := realPath("/" + name)
		if err != nil || Within(path, "/dev") {
			continue
		}
		if info, err := os.Lstat(path); err == nil && info.Mode()&socketOrFIFO != 0 {
			found = append(found, path)
		}
	}
	return found
}

// socketsBelow searches the nearest folders first, until it has seen maxSearched entries.
func socketsBelow(top string) (found []string) {
	left := maxSearched
	for queue := []string{top}; len(queue) > 0 && left > 0; queue = queue[1:] {
		folder, err := os.Open(queue[0])
		if err != nil {
			continue
		}
		entries, _ := folder.ReadDir(left)
		_ = folder.Close()
		left -= len(entries)
		for _, entry := range entries {
			path := filepath.Join(queue[0], entry.Name())
			if entry.IsDir() {
				queue = append(queue, path)
			} else if entry.Type()&socketOrFIFO != 0 {
				found = append(found, path)
			}
		}
	}
	return found
}

// socketMask returns bubblewrap's arguments to hide a socket. No other mask uses "--ro-bind-try", so
// withoutGoneSockets can tell these apart.
func socketMask(path string) []string { return []string{"--ro-bind-try", os.DevNull, path} }

// withoutGoneSockets returns bubblewrap's command line without the masks of sockets that no longer
// exist. Other programs remove theirs at any time, and bubblewrap fails on a missing one.
func withoutGoneSockets(bwrap []string) (kept []string) {
	for len(bwrap) > 2 && bwrap[0] != "--" {
		if mask := socketMask(bwrap[2]); slices.Equal(bwrap[:len(mask)], mask) {
			if _, err := os.Lstat(bwrap[2]); missing(err) {
				bwrap = bwrap[len(mask):]
				continue
			}
		}
		kept = append(kept, bwrap[0])
		bwrap = bwrap[1:]
	}
	return append(kept, bwrap...)
}
