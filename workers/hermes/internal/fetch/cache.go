package fetch

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"oyakata/internal/atomicfile"
)

const (
	maxCache    = 256 << 20
	diskBlock   = 4 << 10 // the least that an entry is taken to cost
	entrySuffix = ".page"
)

// cache keeps each document in a file of its own: a checksum, a line of JSON, and the body. Processes share it
// without locks, because files are replaced atomically and a damaged one counts as a miss.
type cache struct {
	dir   string // "" for no cache
	keep  time.Duration
	limit int64
	now   func() time.Time

	mu   sync.Mutex
	room int64 // what may be written before the next pruning
}

func newCache(dir string, keep time.Duration) *cache {
	if keep <= 0 {
		dir = ""
	}
	return &cache{dir: dir, keep: keep, limit: maxCache, now: time.Now}
}

func (c *cache) path(key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(c.dir, hex.EncodeToString(sum[:])+entrySuffix)
}

func (c *cache) load(key string) (Document, bool) {
	if c.dir == "" {
		return Document{}, false
	}
	if info, err := os.Stat(c.path(key)); err != nil || !info.Mode().IsRegular() || info.Size() > 2*maxPDF {
		return Document{}, false
	}
	data, err := os.ReadFile(c.path(key))
	if err != nil || len(data) < sha256.Size || sha256.Sum256(data[sha256.Size:]) != [sha256.Size]byte(data) {
		return Document{}, false
	}
	line, body, _ := bytes.Cut(data[sha256.Size:], []byte("\n"))
	doc := Document{Body: body, cached: true}
	if json.Unmarshal(line, &doc) != nil {
		return Document{}, false
	}
	if age := c.now().Sub(doc.Fetched); age < 0 || age >= c.keep {
		return Document{}, false
	}
	return doc, true
}

func (c *cache) store(key string, doc Document) error {
	if c.dir == "" {
		return nil
	}
	line, err := json.Marshal(doc)
	if err != nil {
		return err
	}
	data := slices.Concat(make([]byte, sha256.Size), line, []byte("\n"), doc.Body)
	sum := sha256.Sum256(data[sha256.Size:])
	copy(data, sum[:])
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	if err := atomicfile.Write(c.path(key), data, atomicfile.Unsynced); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.room -= max(int64(len(data)), diskBlock)
	if c.room < 0 {
		c.prune()
	}
	return nil
}

// prune removes what has expired, then the oldest entries until an eighth of the limit is free.
// It leaves other files alone. What it cannot remove waits for the next time.
func (c *cache) prune() {
	c.room = c.limit / 8
	files, _ := os.ReadDir(c.dir)
	var entries []fs.FileInfo
	for _, file := range files {
		info, err := file.Info()
		switch {
		case err != nil: // another process removed it
		case strings.HasSuffix(file.Name(), entrySuffix):
			entries = append(entries, info)
		case strings.HasPrefix(file.Name(), atomicfile.DraftPrefix) && time.Since(info.ModTime()) > time.Hour:
			_ = os.Remove(filepath.Join(c.dir, file.Name()))
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, info := range entries {
		total += max(info.Size(), diskBlock)
		if total > c.limit-c.room || time.Since(info.ModTime()) > c.keep {
			_ = os.Remove(filepath.Join(c.dir, info.Name()))
		}
	}
}
