package journal

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

// Each case begins after the last comparison, at which the file was as `compared` says. "" is no file.
func TestAFileThatIsSavedAfterItWasComparedIsKept(t *testing.T) {
	for _, c := range []struct{ compared, saved, landing, want string }{
		{"old", "old", "new", "new"}, {"old", "mine", "new", "mine"}, {"old", "", "new", ""},
		{"", "", "new", "new"}, {"", "mine", "new", "mine"},
		{"old", "old", "", ""}, {"old", "mine", "", "mine"},
	} {
		j := &Journal{top: t.TempDir(), Temp: ".temp"}
		write := func(name, content string) {
			err := os.RemoveAll(filepath.Join(j.top, name))
			if content != "" {
				err = os.WriteFile(filepath.Join(j.top, name), []byte(content), 0o600)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		write("file", c.compared)
		from, err := readEntry(j.top, "file", io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		write("file", c.saved)
		write(j.Temp, c.landing)
		if c.landing == "" {
			err = j.remove("file", from)
		} else {
			err = j.putInPlace("file", from)
		}
		_, edited := errors.AsType[*EditedError](err)
		got, _ := os.ReadFile(filepath.Join(j.top, "file"))
		_, noTemp := os.Lstat(j.tempFor("file"))
		if string(got) != c.want || edited != (c.saved != c.compared) || !edited && err != nil || noTemp == nil {
			t.Errorf("%+v: got %q, %v; the temporary file: %v", c, got, err, noTemp)
		}
	}
}
