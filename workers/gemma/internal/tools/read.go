package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

func (w *workspace) readFile(ctx context.Context, args Args) (string, error) {
	rel, err := w.resolve(args.String("path"))
	if err != nil {
		return "", err
	}
	doc, _, err := w.load(rel)
	if errors.Is(err, syscall.EISDIR) {
		return w.listing(rel, rel+" is a folder. It holds:\n", w.limit)
	}
	if err != nil {
		return "", w.suggestFiles(ctx, rel, err)
	}
	w.remember(rel)
	lines := slices.Collect(strings.Lines(doc.text))
	if len(lines) == 0 {
		return "[the file is empty]", nil
	}
	first := max(args.integer("offset"), 1) - 1
	if n := args.integer("offset"); n < 0 {
		first = max(len(lines)+n, 0)
	}
	if first >= len(lines) {
		return "", fmt.Errorf("%s has only %s", rel, phrase.Count(len(lines), "line"))
	}
	end := len(lines)
	if n := args.integer("limit"); n > 0 {
		end = min(end, first+n)
	}
	room := w.limit - noteRoom
	n := fitting(lines[first:end], room)
	out := strings.Join(lines[first:first+n], "")
	if n == 0 {
		n = 1
		out = text.Head(lines[first], room-60) + "\n[this long line is cut; grep shows other parts of it]\n"
	}
	end = first + n
	if end < len(lines) {
		out += fmt.Sprintf("[lines %d-%d of %d; for more, read_file with offset %d]", first+1, end, len(lines), end+1)
	}
	return out, nil
}

// fitting counts the leading lines that fit in room bytes.
func fitting(lines []string, room int) int {
	for i, line := range lines {
		room -= len(line)
		if room < 0 {
			return i
		}
	}
	return len(lines)
}

func (w *workspace) listDir(ctx context.Context, args Args) (string, error) {
	rel, err := w.resolve(args.String("path"))
	if err != nil {
		return "", err
	}
	out, err := w.listing(rel, "", w.limit)
	if errors.Is(err, syscall.ENOTDIR) {
		return "", fmt.Errorf("%s is not a folder. Use read_file for a file", rel)
	}
	return out, w.suggestFiles(ctx, rel, err)
}

// listing lists a folder. Its paths start at the top of the workspace, so the model can copy them.
func (w *workspace) listing(rel, heading string, limit int) (string, error) {
	entries, err := w.entries(rel)
	if err != nil {
		return "", err
	}
	if len(entries) == 0 {
		return heading + "[the folder is empty]", nil
	}
	var lines []string
	for _, e := range entries {
		name := strings.ToValidUTF8(filepath.Join(rel, e.Name()), "\ufffd")
		if e.IsDir() {
			name += "/"
		}
		lines = append(lines, name+"\n")
	}
	n := fitting(lines, limit-noteRoom-len(heading))
	out := heading + strings.Join(lines[:n], "")
	if n < len(lines) {
		out += fmt.Sprintf("[%d more; use glob to find some by name]", len(lines)-n)
	}
	return out, nil
}

// suggestFiles adds the files that the model may have meant to an error which says that rel does not
// exist. It returns any other error as it is.
func (w *workspace) suggestFiles(ctx context.Context, rel string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	stem := func(path string) string {
		return strings.ToLower(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	}
	var same, near []string
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	w.walk(ctx, ".", func(file string) bool {
		if stem(file) == stem(rel) {
			same = append(same, file)
		} else if len(near) < 3 && text.Suggest(filepath.Base(rel), []string{filepath.Base(file)}) != "" {
			near = append(near, file)
		}
		return len(same) < 3
	})
	if len(same) == 0 {
		same = near
	}
	if len(same) > 0 {
		return fmt.Errorf("%s does not exist. Did you mean %s?", rel, strings.Join(same, " or "))
	}
	for dir := filepath.Dir(rel); ; dir = filepath.Dir(dir) {
		if list, err := w.listing(dir, "", min(w.limit, 800)); err == nil || dir == filepath.Dir(dir) {
			return fmt.Errorf("%s does not exist. The folder %s holds:\n%s", rel, dir, list)
		}
	}
}
