//go:build e2e && linux

package copies_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// disk has the bytes that each inode takes, so a file with several links is counted once.
type disk map[uint64]int64

// surveyDisk covers every file and folder under dirs, which are on one file system.
func surveyDisk(b *testing.B, dirs ...string) disk {
	inodes := disk{}
	for _, dir := range dirs {
		must(b, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			var stat unix.Stat_t
			if err == nil {
				err = unix.Lstat(path, &stat)
			}
			// An overlay's work folder is closed to its owner, and the hub may be removing a copy.
			if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			inodes[stat.Ino] = stat.Blocks * 512
			return err
		}))
	}
	return inodes
}

// megabytesSince adds up the inodes that are new, and what the others have grown by. What was freed is not subtracted.
func (d disk) megabytesSince(before disk) float64 {
	var bytes int64
	for inode, size := range d {
		bytes += max(size-before[inode], 0)
	}
	return float64(bytes) / 1e6
}

// evictFromCache drops a file from the page cache, so that the cache then shows what is read of it, by any means.
func evictFromCache(b *testing.B, path string) {
	file, err := os.Open(path)
	must(b, err)
	defer file.Close()
	must(b, file.Sync())
	must(b, unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
	if megabytesInCache(b, path) > 0 {
		b.Fatal("the file stays in the page cache: set TMPDIR to a folder on a disk")
	}
}

func megabytesInCache(b *testing.B, path string) float64 {
	file, err := os.Open(path)
	must(b, err)
	defer file.Close()
	var pages unix.Cachestat_t
	must(b, unix.Cachestat(uint(file.Fd()), &unix.CachestatRange{}, &pages, 0))
	return float64(pages.Cache) * float64(os.Getpagesize()) / 1e6
}
