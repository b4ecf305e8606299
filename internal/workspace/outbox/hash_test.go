package outbox

import (
	"io"
	"os"
	"strings"
	"testing"

	"oyakata/internal/api"
)

func (f *fixture) diff(patch io.Writer) (hash string) {
	f.Helper()
	hash, err := Diff(f.Context(), f.out, f.root, patch)
	f.must(err)
	return hash
}

func TestCopyTakesOnlyWhatTheDiffCovered(t *testing.T) {
	large := strings.Repeat("x", maxDiffed)
	for name, change := range map[string]func(*fixture){
		"text":            func(f *fixture) { f.write(f.out, files{"text": "evil\n"}) },
		"a binary file":   func(f *fixture) { f.write(f.out, files{"binary": "\x00evil"}) },
		"a large file":    func(f *fixture) { f.write(f.out, files{"large": large + "evil"}) },
		"one more file":   func(f *fixture) { f.write(f.out, files{"folder/more": ""}) },
		"one file fewer":  func(f *fixture) { f.must(os.Remove(f.out + "/text")) },
		"now a program":   func(f *fixture) { f.must(os.Chmod(f.out+"/binary", 0o755)) },
		"no longer equal": func(f *fixture) { f.write(f.out, files{"same": "evil\n"}) },
	} {
		t.Run(name, func(t *testing.T) {
			project := files{"text": "old\n", "same": "same\n"}
			f := setup(t, project, files{"text": "good\n", "binary": "\x00good", "large": large + "good", "same": "same\n"})
			seen := f.diff(io.Discard)
			change(f)
			if err := Copy(f.out, f.root, f.backup, f.since, seen); !api.IsStale(err) {
				t.Errorf("got %v", err)
			}
			f.has(f.root, project)
			f.must(Copy(f.out, f.root, f.backup, f.since, f.diff(io.Discard)))
		})
	}
}
