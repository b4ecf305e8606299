package copies

import (
	"bytes"
	"context"
	"maps"
	"path"
	"slices"

	"oyakata/internal/workspace/store"
)

var lf, crlf = []byte("\n"), []byte("\r\n")

// keepLineEndings returns the tree to, with the line endings of the tree from in each edited file that the
// operator's git converts. There a difference in endings is a tool's doing, and no change to the file.
func (t *openTask) keepLineEndings(ctx context.Context, from, to string) (string, error) {
	edited, err := t.store.Changes(ctx, from, to, "--diff-filter=M")
	if err != nil {
		return "", err
	}
	candidates := map[string]map[string]store.Change{} // by repository, and then by path in it
	for _, c := range edited {
		dir, inGit := t.repoOf(c.Path)
		if !inGit || t.repoAt(ctx, dir) == nil {
			continue
		}
		restored, err := t.withOldEndings(c)
		if err != nil {
			return "", err
		}
		if restored != nil {
			if candidates[dir] == nil {
				candidates[dir] = map[string]store.Change{}
			}
			candidates[dir][under(dir, c.Path)] = c
		}
	}
	for dir, changes := range candidates {
		converted, err := t.repoAt(ctx, dir).ConvertsEndings(ctx, slices.Collect(maps.Keys(changes)))
		if err != nil {
			return "", err
		}
		to, err = t.store.Edit(ctx, to, func(e *store.Editor) {
			for _, name := range converted {
				if restored, _ := t.withOldEndings(changes[name]); restored != nil { // it has just been read
					e.Write(path.Join(dir, name), changes[name].New.Mode, restored)
				}
			}
		})
		if err != nil {
			return "", err
		}
	}
	return to, nil
}

// withOldEndings returns an edited text with the line endings that it had, or nil if it still has those.
func (op *operation) withOldEndings(c store.Change) ([]byte, error) {
	const largest = 4 << 20
	old, wasText, err := op.objects.Text(c.Old.ID, largest)
	if err != nil || !wasText || c.New.Mode == store.ModeLink {
		return nil, err
	}
	next, isText, err := op.objects.Text(c.New.ID, largest)
	if restored := keepEndings([]byte(old), []byte(next)); isText && string(restored) != next {
		return restored, err
	}
	return nil, err
}

// keepEndings gives each line of next the ending that it has in old, and new
// lines the one that old has most.
func keepEndings(old, next []byte) []byte {
	lines := bytes.Count(old, lf)
	if lines == 0 {
		return next
	}
	usual := lf
	if 2*bytes.Count(old, crlf) > lines {
		usual = crlf
	}
	endings := map[string][][]byte{}
	for line := range bytes.Lines(old) {
		if body, ending := cutEnding(line); ending != nil {
			endings[string(body)] = append(endings[string(body)], ending)
		}
	}
	out := make([]byte, 0, len(next))
	for line := range bytes.Lines(next) {
		body, ending := cutEnding(line)
		if ending != nil {
			ending = usual
			if known := endings[string(body)]; len(known) > 0 {
				ending, endings[string(body)] = known[0], known[1:]
			}
		}
		out = append(append(out, body...), ending...)
	}
	return out
}

func cutEnding(line []byte) (body, ending []byte) {
	for _, ending := range [][]byte{crlf, lf} {
		if body, ok := bytes.CutSuffix(line, ending); ok {
			return body, ending
		}
	}
	return line, nil
}
