package copies

import (
	"context"
	"fmt"
	"strconv"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// entangled returns the refusal for a change that cannot be merged into the committed files. It names the
// uncommitted lines that the change touches, as they are numbered in the files that the task was given.
func (op *operation) entangled(ctx context.Context, committed string, change treeChange, files []string) error {
	var names []phrase.Phrase
	for _, name := range files {
		if there, _ := op.objects.Find(committed + ":" + name); there.ID == "" { // otherwise it is looked at below
			names = append(names, phrase.Sprintf("%s (the whole file)", text.Line(name, 200)))
			continue
		}
		uncommitted, touched, found := op.changedLines(ctx, change.From, committed, name), op.changedLines(ctx, change.From, change.To, name), false
		for _, theirs := range uncommitted {
			for _, own := range touched {
				if theirs.start <= own.end && own.start <= theirs.end {
					names, found = append(names, phrase.Text(text.Line(name, 200)+":"+theirs.String())), true
					break
				}
			}
		}
		if !found {
			names = append(names, phrase.Text(text.Line(name, 200)))
		}
	}
	return api.Errorf(api.Conflict, "its changes cannot be told from lines that are not committed there, in %s. "+
		"Commit those first, or the task that wrote them, or accept this one without a commit", phrase.List(names))
}

// lineRange runs from the line start to the one before end. If the two are equal, it is the gap before that line.
type lineRange struct{ start, end int }

func (r lineRange) String() string {
	if r.end-r.start <= 1 {
		return strconv.Itoa(r.start)
	}
	return fmt.Sprintf("%d-%d", r.start, r.end-1)
}

var hunkHeading = text.Regexp(`(?m)^@@ -(\d+)(?:,(\d+))? `)

// changedLines returns the lines of a file in the tree from that the tree to has otherwise. A binary file has none.
func (op *operation) changedLines(ctx context.Context, from, to, name string) (ranges []lineRange) {
	patch, _ := op.store.Output(ctx, "diff-tree", "--patch", "--unified=0", from, to, "--", name) // the file is then named without lines
	for _, match := range hunkHeading().FindAllStringSubmatch(patch, -1) {
		start, _ := strconv.Atoi(match[1])
		count, missing := strconv.Atoi(match[2])
		if missing != nil {
			count = 1
		}
		if count == 0 {
			start++
		}
		ranges = append(ranges, lineRange{start, start + count})
	}
	return ranges
}
