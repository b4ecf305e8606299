package tools

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/git-pkgs/gitignore"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const searchTimeout = 20 * time.Second

// walk visits the files and links under start that git would not ignore,
// until visit returns false or ctx ends. It follows no links. A start that is
// itself ignored was asked for by name, so the rules above it are dropped.
func (w *workspace) walk(ctx context.Context, start string, visit func(file string) bool) {
	rules := gitignore.New("")
	addRules := func(file, dir string) {
		patterns, _, err := w.read(file)
		if err != nil {
			return
		}
		// A comment in another encoding must not void the patterns around it.
		if doc, err := newDocument(patterns, w.encoding); err == nil {
			patterns = []byte(doc.text)
		}
		rules.AddPatterns(patterns, strings.TrimPrefix(path.Join("/", dir), "/"))
	}
	if !path.IsAbs(start) {
		addRules(".git/info/exclude", ".")
	}
	if start != "." && !path.IsAbs(start) {
		dir := "."
		for part := range strings.SplitSeq(start, "/") {
			addRules(path.Join(dir, ".gitignore"), dir)
			dir = path.Join(dir, part)
		}
		if rules.MatchPath(start, true) {
			rules = gitignore.New("")
		}
	}
	// Breadth first, so that a cut result keeps the files nearest the top.
	for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		addRules(path.Join(dir, ".gitignore"), dir)
		entries, _ := w.entries(dir) // an unreadable folder does not end a search
		for _, e := range entries {
			switch file := path.Join(dir, e.Name()); {
			case ctx.Err() != nil:
				return
			case rules.MatchPath(strings.TrimPrefix(file, "/"), e.IsDir()):
			case e.IsDir():
				queue = append(queue, file)
			case !visit(file):
				return
			}
		}
	}
}

// results collects lines up to a size.
type results struct {
	out     strings.Builder
	room    int
	cut     bool
	skipped []string // text files that could not be searched
}

// add reports whether the line fitted.
func (r *results) add(line string) bool {
	r.cut = r.cut || r.out.Len()+len(line) >= r.room
	if !r.cut {
		r.out.WriteString(strings.ToValidUTF8(line, "\ufffd") + "\n")
	}
	return !r.cut
}

func (r *results) finish(ctx context.Context, none string) (string, error) {
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return "", ctx.Err()
	case r.cut:
		return r.out.String() + "[there are more; narrow the pattern or the path]", nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return r.out.String() + "[the search ran out of time; search one folder]", nil
	case r.out.Len() == 0:
		return none, nil
	}
	return r.out.String(), nil
}

func (w *workspace) glob(ctx context.Context, args Args) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	found := results{room: w.limit - noteRoom}
	if err := w.matching(ctx, args.String("pattern"), found.add); err != nil {
		return "", err
	}
	return found.finish(ctx, "No file has such a name. To search inside files, use grep.")
}

// matching visits the files that a glob names. One with no slash matches at any depth.
func (w *workspace) matching(ctx context.Context, pattern string, visit func(file string) bool) error {
	rel, err := w.relative(pattern)
	if err != nil {
		return err
	}
	if rel == "." {
		rel = "*"
	} else if strings.HasSuffix(pattern, "/") {
		rel += "/**"
	}
	start := "."
	if !strings.Contains(rel, "/") {
		rel = "**/" + rel
	} else if i := strings.IndexAny(rel, "*?[{"); i >= 0 {
		start = path.Dir(rel[:i] + "x")
	} else {
		start = path.Dir(rel)
	}
	re, err := globRegexp(strings.TrimPrefix(rel, start+"/"))
	if err != nil {
		return errors.New("the pattern has an unclosed [ or {. Write one like src/**/*.py")
	}
	if start, err = w.resolve(start); err != nil {
		return err
	}
	w.walk(ctx, start, func(file string) bool { return !re.MatchString(strings.TrimPrefix(file, start+"/")) || visit(file) })
	return nil
}

func globRegexp(glob string) (*regexp.Regexp, error) {
	pairs := []string{`\*\*/`, `(?:.*/)?`, `\*\*`, `.*`, `\*`, `[^/]*`, `\?`, `[^/]`, `\[!`, `[^`, `\[`, `[`, `\]`, `]`}
	if strings.Contains(glob, "{") {
		pairs = append(pairs, `\{`, `(?:`, `\}`, `)`, `,`, `|`)
	}
	return regexp.Compile("^(?:" + strings.NewReplacer(pairs...).Replace(regexp.QuoteMeta(glob)) + ")$")
}

func (w *workspace) grep(ctx context.Context, args Args) (string, error) {
	pattern := args.String("pattern")
	if pattern == "" {
		return "", errors.New("pattern is empty. Give the text to search for")
	}
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	// Code such as f(x) is a valid regexp that does not match itself.
	literal := regexp.QuoteMeta(pattern)
	found := results{room: w.limit - 2*noteRoom}
	tries := []string{pattern, literal}
	// Models quote a pattern as they would for a shell.
	if unquoted := strings.Trim(pattern, `'"`); unquoted != pattern && unquoted != "" {
		tries = append(tries, unquoted)
	}
	for _, expr := range slices.Compact(tries) {
		if re, err := regexp.Compile(expr); err == nil && found.out.Len() == 0 {
			found.skipped = nil
			if err := w.search(ctx, args.String("path"), re, &found); err != nil {
				return "", err
			}
		}
	}
	out, err := found.finish(ctx, "No matches.")
	if err != nil || len(found.skipped) == 0 {
		return out, err
	}
	return fmt.Sprintf("%s\n[%s not searched; read_file says why: %s]", strings.TrimSuffix(out, "\n"),
		phrase.Count(len(found.skipped), "file"), text.Line(strings.Join(found.skipped, ", "), noteRoom/3)), nil
}

// search adds the lines that match re to found. where is a file, a folder or a glob.
func (w *workspace) search(ctx context.Context, where string, re *regexp.Regexp, found *results) error {
	var loadErr error // of the latest file
	scan := func(file string) bool {
		if len(w.hidden) > 0 { // a link may lead into a hidden folder
			if _, loadErr = w.resolve(file); loadErr != nil {
				return true
			}
		}
		var doc *document
		doc, _, loadErr = w.load(file)
		if errors.Is(loadErr, errEncoding) || errors.Is(loadErr, errTooLarge) {
			found.skipped = append(found.skipped, file)
		}
		if loadErr != nil {
			return true
		}
		n := 0
		for line := range strings.Lines(doc.text) {
			n++
			line = strings.TrimSuffix(line, "\n")
			if at := re.FindStringIndex(line); at != nil && !found.add(fmt.Sprintf("%s:%d:%s", file, n, around(line, at[0]))) {
				return false
			}
		}
		return true
	}
	rel, err := w.resolve(where)
	if err != nil {
		return err
	}
	f, info, err := w.open(rel)
	if err != nil {
		if strings.ContainsAny(where, "*?{") {
			return w.matching(ctx, where, scan)
		}
		return w.suggestFiles(ctx, rel, err)
	}
	f.Close()
	if !info.IsDir() {
		scan(rel)
		return loadErr
	}
	w.walk(ctx, rel, scan)
	return nil
}

// around shortens a long line to the part near at.
func around(line string, at int) string {
	const before, width = 60, 200
	if len(line) > width && at > before {
		line = "…" + text.Tail(line[:at], before) + line[at:]
	}
	if len(line) > width {
		line = text.Head(line, width) + "…"
	}
	return line
}
