package hooks

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
)

// folderReading is what one watched folder held at one time.
type folderReading struct {
	id      fileID
	rules   *ignoreRules
	entries []folderEntry // sorted by name, without those that are ignored
	names   int           // the number of entries, ignored ones included, since kqueue opens those too
}

type fileID struct{ device, inode uint64 }

// fileStamp changes when a file does, and survives a rename. A folder's has only its id and type.
type fileStamp struct {
	id             fileID
	size, modified int64
	mode           fs.FileMode
}

type folderEntry struct {
	name string
	fileStamp
}

func stampOf(info fs.FileInfo) fileStamp {
	stat := info.Sys().(*syscall.Stat_t)
	id := fileID{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev is narrower on macOS
	if info.IsDir() {
		return fileStamp{id: id, mode: fs.ModeDir}
	}
	return fileStamp{id, info.Size(), info.ModTime().UnixNano(), info.Mode()}
}

// find returns the entry of a name. A nil reading has no entries.
func (f *folderReading) find(name string) (folderEntry, bool) {
	if f == nil {
		return folderEntry{}, false
	}
	i, ok := slices.BinarySearchFunc(f.entries, name, func(e folderEntry, name string) int { return strings.Compare(e.name, name) })
	if !ok {
		return folderEntry{}, false
	}
	return f.entries[i], true
}

// eachInFolder visits dir's entries a batch at a time, so that a huge folder neither fills memory
// nor outlasts ctx. It fails with errWatchCap if there are more than limit.
func eachInFolder(ctx context.Context, dir string, limit int, visit func(fs.DirEntry)) (int, error) {
	file, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	for count := 0; ctx.Err() == nil; {
		batch, err := file.ReadDir(256)
		if errors.Is(err, io.EOF) {
			return count, nil
		} else if err != nil {
			return 0, err
		}
		count += len(batch)
		if count > limit {
			return 0, errWatchCap
		}
		for _, entry := range batch {
			visit(entry)
		}
	}
	return 0, ctx.Err()
}
