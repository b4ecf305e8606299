package listing

import (
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// stat returns an entry, and whether it has other hard links. It gives the Kind None to what has vanished,
// and to sockets, pipes and devices.
func (w *walker) stat(dirFD int, name string) (e Entry, linked bool) {
	var s unix.Stat_t
	if unix.Fstatat(dirFD, name, &s, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return Entry{}, false
	}
	e = Entry{File, fs.FileMode(s.Mode).Perm(), s.Size, s.Mtim.Nano(), s.Ctim.Nano(), int64(s.Ino)}
	switch s.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFLNK:
		e.Kind = Link
	case unix.S_IFDIR:
		return Entry{Kind: Folder, Perm: e.Perm}, false
	case unix.S_IFCHR:
		if s.Rdev == 0 && w.LowerIgnoreFile != nil {
			return Entry{Kind: Whiteout}, false
		}
		fallthrough
	default:
		return Entry{}, false
	}
	switch youth := w.youth(&s); {
	case youth <= 0:
	case w.Settle:
		time.Sleep(time.Until(time.Unix(0, w.began).Add(youth)))
	default:
		e.Changed = -w.began // which no other listing has
	}
	return e, s.Nlink > 1
}

// youth returns for how long after the listing began a file could change again with no change to its times.
func (w *walker) youth(s *unix.Stat_t) time.Duration {
	tick := 20 * time.Millisecond
	if s.Ctim.Nsec == 0 { // the file system may keep only every other second
		tick = 2 * time.Second
	}
	return min(time.Duration(s.Ctim.Nano()-w.began), 0) + tick
}
