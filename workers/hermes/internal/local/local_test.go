//go:build unix

package local

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"oyakata/workers/hermes/internal/extract"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// enterFolderWith makes a folder with these files the working one, and returns its path.
func enterFolderWith(t *testing.T, names ...string) string {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, name := range names {
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		must(t, os.WriteFile(name, []byte(name), 0o600))
	}
	return dir
}

func TestAFolderYieldsItsDocumentsAndNamesTheRest(t *testing.T) {
	dir := enterFolderWith(t, "docs/a.MD", "docs/sub/b.pdf", "docs/main.go", "docs/pic.png", "docs/.git/c.txt", "docs/big.txt",
		"docs/home/report.md", "docs/secret/d.txt", "docs/e.secret.txt", "outside.txt")
	must(t, os.Symlink("../outside.txt", "docs/out.txt"))
	must(t, syscall.Mkfifo("docs/pipe.txt", 0o600))
	must(t, os.Truncate("docs/big.txt", extract.MaxBody+1))
	bounds := Bounds{Hidden: []string{dir + "/docs/secret", dir + "/docs/e.secret.txt"}, Own: dir + "/docs/home"}
	got, err := List([]string{dir + "/docs/main.go", dir + "/docs", dir + "/docs/a.MD"}, bounds)
	must(t, err)
	var read, skipped []string
	for _, d := range got.Documents {
		read = append(read, d.Name+" "+d.ContentType)
	}
	for _, s := range got.Skipped {
		skipped = append(skipped, s.Name+" "+strings.TrimPrefix(string(s.Reason.Code), "hermes_skipped_"))
	}
	if want := []string{"main.go text/plain", "docs/a.MD text/markdown", "docs/sub/b.pdf application/pdf"}; !slices.Equal(read, want) {
		t.Errorf("read %q", read)
	}
	want := []string{"docs/.git tool_file", "docs/big.txt size", "docs/home tool_file", "docs/out.txt link", "docs/pic.png kind", "docs/pipe.txt kind"}
	if !slices.Equal(skipped, want) || got.LeftOut != 2 {
		t.Errorf("skipped %q, and hid %d", skipped, got.LeftOut)
	}
}

func TestNothingOutOfBoundsIsRead(t *testing.T) {
	dir := enterFolderWith(t, "project/a.txt", "project/secret/b.txt", "outside.txt")
	must(t, os.Symlink("../outside.txt", "project/out.txt"))
	must(t, os.Symlink("secret/b.txt", "project/in.txt"))
	bounds := Bounds{Allowed: []string{dir + "/project"}, Hidden: []string{dir + "/project/secret"}}
	for path, want := range map[string]string{"outside.txt": "outside the project", "absent.txt": "outside the project", "project/out.txt": "outside the project", "project/absent": "no such file"} {
		if _, err := List([]string{dir + "/" + path}, bounds); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", path, err)
		}
	}
	got, err := List([]string{dir + "/project/in.txt", dir + "/project/a.txt"}, bounds)
	if err != nil || len(got.Documents) != 1 || got.LeftOut != 1 {
		t.Fatalf("got %+v, %v", got, err)
	}
	must(t, os.Rename("project/out.txt", "project/a.txt"))
	if body, err := got.Documents[0].Read(); err == nil {
		t.Errorf("a link in the file's place gave %q", body)
	}
}

func TestTooMuchIsRefusedBeforeAnythingIsRead(t *testing.T) {
	var names []string
	for i := range maxDocuments + 1 {
		names = append(names, fmt.Sprintf("many/%d.txt", i))
	}
	dir := enterFolderWith(t, names...)
	must(t, os.Mkdir("large", 0o700))
	for i := range maxTotalSize/extract.MaxBody + 1 {
		name := fmt.Sprintf("large/%d.pdf", i)
		must(t, os.WriteFile(name, nil, 0o600))
		must(t, os.Truncate(name, extract.MaxBody))
	}
	for _, folder := range []string{"/many", "/large"} {
		if _, err := List([]string{dir + folder}, Bounds{}); err == nil || !strings.Contains(err.Error(), "name fewer") {
			t.Errorf("%s: got %v", folder, err)
		}
	}
}
