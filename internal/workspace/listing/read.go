package listing

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"oyakata/internal/phrase"
)

// OpaqueAttribute marks an Opaque folder, with the value "y".
const OpaqueAttribute = "user.overlay.opaque"

// Limit bounds a number of files and their total size. A zero field is no bound.
type Limit struct{ Files, Bytes int64 }

// ErrTooLarge means that the files which are not ignored exceed Options.Limit.
var ErrTooLarge = phrase.Errorf("there are too many files")

// Options say how a folder is listed. Their functions are called concurrently, and may be nil.
type Options struct {
	Rules Rules
	// RulesAt returns the rules of a folder that has a .git. If ok is false, the outer rules go on.
	RulesAt func(dir string) (rules Rules, ok bool, err error)
	// Skip leaves a path out, with all that is under it.
	Skip  func(name string) bool
	Limit Limit

	// WithIgnored also lists what is ignored, up to IgnoredLimit for each outermost ignored folder.
	WithIgnored  bool
	IgnoredLimit Limit
	KnownLarge   []string // the folders that were over that limit before, which are not counted again
	// Mirrored is the listing of a mirror that has hard links to the ignored files, if there is one. What is
	// written in such a file needs no mirroring, so a folder of them is read again only if it has changed.
	Mirrored *Listing

	// LowerIgnoreFile is set for the upper layer of an overlay. It returns the .gitignore that the layers
	// below have in a folder.
	LowerIgnoreFile func(dir string) string
	// Settle waits for files that have only just changed. Without it, they differ from every later listing.
	Settle bool
	// Unlock makes unreadable folders readable. Without it they are listed as empty.
	Unlock bool
}

// Read lists the folder top. It follows no link, and enters no .git that is not ignored.
func Read(ctx context.Context, top string, o Options) (*Listing, error) {
	dir, err := os.Open(top)
	if err != nil {
		return nil, err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	w := &walker{
		Options: o, ctx: ctx, fail: fail, began: time.Now().UnixNano(), slots: make(chan struct{}, runtime.NumCPU()),
		found: Listing{Files: Entries{}, Ignored: Entries{}, Linked: map[string]int64{}},
	}
	w.visit(dir, place{rules: o.Rules, hasLower: o.LowerIgnoreFile != nil})
	w.others.Wait()
	for _, large := range w.found.Large {
		maps.DeleteFunc(w.found.Ignored, func(dir, _ string) bool { return Within(dir, large) })
		maps.DeleteFunc(w.found.Linked, func(dir string, _ int64) bool { return Within(dir, large) })
	}
	slices.Sort(w.found.Repos)
	slices.Sort(w.found.Large)
	return &w.found, context.Cause(ctx)
}

type walker struct {
	Options
	ctx    context.Context
	fail   context.CancelCauseFunc
	began  int64
	total  tally
	slots  chan struct{}
	others sync.WaitGroup

	mu    sync.Mutex
	found Listing
}

// place is a folder, with what it inherits from those above it.
type place struct {
	path      string
	rules     Rules
	hasLower  bool         // the layers below show through
	inIgnored bool         // the patterns ignore it, and it is listed only for its tracked files
	ignored   *ignoredTree // set if it is wholly ignored
	unlinked  *bool        // set once it is found to have a file with no other link
}

// ignoredTree is an outermost ignored folder.
type ignoredTree struct {
	path string
	tally
	large atomic.Bool
}

type tally struct{ files, bytes atomic.Int64 }

// add counts an entry, and reports whether the limit still holds.
func (t *tally) add(e Entry, limit Limit) bool {
	files, bytes := t.files.Add(1), t.bytes.Add(e.Size)
	return (limit.Files == 0 || files <= limit.Files) && (limit.Bytes == 0 || bytes <= limit.Bytes)
}

func (w *walker) record(change func(*Listing)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.found)
}

// visit lists a folder and closes it.
func (w *walker) visit(dir *os.File, at place) {
	defer dir.Close()
	if w.ctx.Err() != nil || at.ignored != nil && at.ignored.large.Load() {
		return
	}
	fd := int(dir.Fd())
	changed := w.changeTime(fd, at)
	if changed != 0 && w.Mirrored.Linked[at.path] == changed {
		w.revisit(fd, at, changed)
		return
	}
	at.unlinked = new(bool)
	names, err := dir.Readdirnames(-1)
	if err == nil && at.ignored == nil {
		at.rules, err = w.rulesIn(dir, names, at)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.fail(err)
		return
	}
	slices.Sort(names)
	var files, ignored []byte
	for _, name := range names {
		switch e, isIgnored := w.visitEntry(fd, name, at); {
		case e.Kind == None:
		case isIgnored:
			e.Changed = 0
			ignored = pack(ignored, name, e)
		default:
			files = pack(files, name, e)
		}
	}
	w.record(func(l *Listing) {
		if at.ignored == nil {
			l.Files[at.path] = string(files)
		}
		if ignored != nil {
			l.Ignored[at.path] = string(ignored)
		}
		if changed != 0 && !*at.unlinked {
			l.Linked[at.path] = changed
		}
	})
}

// changeTime returns when an ignored folder's entries last changed. It is 0 if that is of no use.
func (w *walker) changeTime(fd int, at place) int64 {
	var s unix.Stat_t
	if at.ignored == nil || w.Mirrored == nil || unix.Fstat(fd, &s) != nil || w.youth(&s) > 0 {
		return 0
	}
	return s.Ctim.Nano()
}

// revisit takes an ignored folder's entries from the mirror's listing, and looks only into its folders.
func (w *walker) revisit(fd int, at place, changed int64) {
	packed := w.Mirrored.Ignored[at.path]
	for name, e := range unpack(packed) {
		if !at.ignored.add(e, w.IgnoredLimit) {
			w.markLarge(at.ignored)
		}
		if e.Kind == Folder {
			w.enter(fd, name, e.Perm, place{path: at.path + "/" + name, ignored: at.ignored})
		}
	}
	w.record(func(l *Listing) {
		l.Linked[at.path] = changed
		if packed != "" {
			l.Ignored[at.path] = packed
		}
	})
}

// rulesIn returns the rules for the entries of a folder.
func (w *walker) rulesIn(dir *os.File, names []string, at place) (Rules, error) {
	rules := at.rules
	if slices.Contains(names, ".git") {
		w.record(func(l *Listing) { l.Repos = append(l.Repos, at.path) })
		if w.RulesAt != nil {
			own, ok, err := w.RulesAt(at.path)
			if err != nil {
				return rules, err
			}
			if ok {
				rules = own
			}
		}
	}
	switch {
	case slices.Contains(names, ".gitignore"):
		rules.Excludes = rules.Excludes.With(at.path, readIgnoreFile(int(dir.Fd())))
	case at.hasLower:
		rules.Excludes = rules.Excludes.With(at.path, w.LowerIgnoreFile(at.path))
	}
	return rules, nil
}

// readIgnoreFile returns "" for anything but a readable, regular .gitignore, as git does.
func readIgnoreFile(dirFD int) string {
	fd, err := unix.Openat(dirFD, ".gitignore", unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	file := os.NewFile(uintptr(fd), ".gitignore")
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := io.ReadAll(io.LimitReader(file, MaxIgnoreFile))
	return string(data)
}

// visitEntry returns one entry of a folder, and lists what is under it. Its Kind is None if it is left out.
func (w *walker) visitEntry(dirFD int, name string, parent place) (e Entry, ignored bool) {
	at := parent
	at.path = strings.TrimPrefix(parent.path+"/"+name, "/")
	if parent.ignored == nil && name == ".git" {
		return Entry{}, false
	}
	if w.Skip != nil && w.Skip(at.path) {
		w.record(func(l *Listing) { l.Skipped = append(l.Skipped, at.path) })
		return Entry{}, false
	}
	e, linked := w.stat(dirFD, name)
	*parent.unlinked = *parent.unlinked || e.Kind == File && !linked
	isFolder := e.Kind == Folder
	mayPassForGit := strings.EqualFold(name, ".git") // git refuses to store such a name
	ignored = parent.ignored != nil || mayPassForGit || e.Kind != Whiteout && at.rules.ignores(at.path, isFolder, at.inIgnored)
	switch {
	case e.Kind == None, ignored && !w.WithIgnored:
		return Entry{}, false
	case !ignored && !w.total.add(e, w.Limit):
		w.fail(ErrTooLarge)
	case !ignored && isFolder:
		at.inIgnored = at.inIgnored || at.rules.Excludes.Match(at.path, true)
	case parent.ignored != nil && !at.ignored.add(e, w.IgnoredLimit):
		w.markLarge(at.ignored)
	case ignored && parent.ignored == nil && isFolder:
		at.ignored = &ignoredTree{path: at.path}
		if slices.Contains(w.KnownLarge, at.path) {
			w.markLarge(at.ignored)
		}
	}
	if isFolder {
		e.Kind = w.enter(dirFD, name, e.Perm, at)
	}
	return e, ignored
}

func (w *walker) markLarge(tree *ignoredTree) {
	if !tree.large.Swap(true) {
		w.record(func(l *Listing) { l.Large = append(l.Large, tree.path) })
	}
}

// enter lists a folder, in the background if a processor is free. It returns Folder or Opaque.
func (w *walker) enter(parentFD int, name string, perm fs.FileMode, at place) Kind {
	if w.Unlock && perm&0o700 != 0o700 && at.ignored == nil {
		_ = unix.Fchmodat(parentFD, name, uint32(perm|0o700), unix.AT_SYMLINK_NOFOLLOW) // or else it fails to open
	}
	fd, err := unix.Openat(parentFD, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		changed := errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
		tolerated := errors.Is(err, fs.ErrPermission) && (!w.Unlock || at.ignored != nil)
		if !changed && !tolerated {
			w.fail(&fs.PathError{Op: "open", Path: at.path, Err: err})
		}
		return Folder
	}
	kind := Folder
	if w.LowerIgnoreFile != nil {
		value := make([]byte, 1)
		if n, _ := unix.Fgetxattr(fd, OpaqueAttribute, value); n == 1 && value[0] == 'y' {
			kind, at.hasLower = Opaque, false
		}
	}
	dir := os.NewFile(uintptr(fd), at.path)
	select {
	case w.slots <- struct{}{}:
		w.others.Go(func() {
			w.visit(dir, at)
			<-w.slots
		})
	default:
		w.visit(dir, at)
	}
	return kind
}
