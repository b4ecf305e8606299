package patch

import (
	"io"
	"slices"
	"strings"
	"testing"

	"oyakata/internal/api"
)

var sample = `diff --git a/a b/c.txt b/a b/c.txt
index 1..2 100644
--- a/a b/c.txt	
+++ b/a b/c.txt	
@@ -1,2 +1,2 @@
--- a line that began with two dashes
+diff --git a/forged b/forged
+` + strings.Repeat("long ", 20000) + `
diff --git "a/say \"hi\"\n\377.txt" "b/say \"hi\"\n\377.txt"
old mode 100644
new mode 100755
diff --git a/yarn.lock b/yarn.lock
deleted file mode 100644
--- a/yarn.lock
+++ /dev/null
@@ -1 +0,0 @@
-pinned
\ No newline at end of file
`

func filter(t *testing.T, f *Filter, pieceSize int) (string, []api.FileStat) {
	var out strings.Builder
	f.Out = &out
	for piece := range slices.Chunk([]byte(sample), pieceSize) {
		if _, err := f.Write(piece); err != nil {
			t.Fatal(err)
		}
	}
	files, err := f.Close()
	if err != nil {
		t.Fatal(err)
	}
	return out.String(), files
}

func TestAPatchPassesWholeHoweverItIsCut(t *testing.T) {
	want := []api.FileStat{
		{Path: "a b/c.txt", Status: "modified", Added: 2, Deleted: 1},
		{Path: "say \"hi\"\n\xff.txt", Status: "modified", Mode: "100755"},
		{Path: "yarn.lock", Status: "deleted", Deleted: 1},
	}
	for _, size := range []int{1, 7, 4096, len(sample)} {
		if out, files := filter(t, &Filter{}, size); out != sample || !slices.Equal(files, want) {
			t.Errorf("in pieces of %d: got %+v", size, files)
		}
	}
	if list := List(want, 2); strings.Count(list, "\n") != 4 || !strings.Contains(list, "and 1 more\n3 files changed, +2 -2") {
		t.Errorf("got %q", list)
	}
}

func TestPathsSelectFilesAndUnfoldLockFiles(t *testing.T) {
	for pattern, want := range map[string]int{"a b": 1, "a": 0, "c.txt": 0, "*.txt": 2, "a b/*": 1, ".": 3, "[": 0} {
		if _, files := filter(t, &Filter{Out: io.Discard, Paths: []string{pattern}}, 100); len(files) != want {
			t.Errorf("%q selects %+v", pattern, files)
		}
	}
	folded, _ := filter(t, &Filter{Fold: true}, 100)
	named, _ := filter(t, &Filter{Fold: true, Paths: []string{"yarn.lock"}}, 100)
	if strings.Contains(folded, "pinned") || !strings.Contains(named, "pinned") || strings.Contains(named, "c.txt") {
		t.Errorf("got %.200q and %.200q", folded, named)
	}
}

func TestOneFileIsSelectedByItsExactName(t *testing.T) {
	for name, want := range map[string]int{"a b/c.txt": 1, "a b": 0, "*.txt": 0, "say \"hi\"\n\ufffd.txt": 1} {
		if out, files := filter(t, &Filter{File: name}, 100); len(files) != want || strings.Count("\n"+out, "\ndiff --git") != want {
			t.Errorf("%q selects %+v", name, files)
		}
	}
}
