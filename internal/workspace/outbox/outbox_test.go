package outbox

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"oyakata/internal/api"
)

// files maps names to content. "-> x" is a link, and "#!" starts an executable.
type files map[string]string

type fixture struct {
	*testing.T
	out, root, backup string
	since             time.Time
}

func setup(t *testing.T, project, written files) *fixture {
	home := t.TempDir()
	f := &fixture{t, home + "/out", home + "/project", home + "/backup", time.Now().Add(time.Hour)}
	f.write(f.root, project)
	f.write(f.out, written)
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) write(dir string, all files) {
	f.must(os.MkdirAll(dir, 0o755))
	for name, content := range all {
		path := filepath.Join(dir, name)
		f.must(os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			f.must(os.Symlink(target, path))
		} else {
			f.must(os.WriteFile(path, []byte(content), map[bool]fs.FileMode{false: 0o644, true: 0o755}[strings.HasPrefix(content, "#!")]))
		}
	}
}

func (f *fixture) has(dir string, want files) {
	f.Helper()
	got := files{}
	f.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, dir+"/")
		if target, err := os.Readlink(path); err == nil {
			got[name] = "-> " + target
		} else if data, err := os.ReadFile(path); err == nil {
			got[name] = string(data)
		} else if entries, _ := os.ReadDir(path); len(entries) == 0 && path != dir {
			got[name] = "an empty folder"
		}
		return err
	}))
	if !maps.Equal(got, want) {
		f.Errorf("got  %q\nwant %q", got, want)
	}
}

func (f *fixture) copy() {
	f.Helper()
	f.must(Copy(f.out, f.root, f.backup, f.since, ""))
}

func (f *fixture) perm(name string) fs.FileMode {
	info, err := os.Stat(filepath.Join(f.root, name))
	f.must(err)
	return info.Mode().Perm()
}

func TestCopyKeepsPermissionsAndBackupsAndCanBeRepeated(t *testing.T) {
	f := setup(t, files{"a": "old", "same": "s", "link": "-> real", "real/r": "r"},
		files{"a": "#!new", "same": "s", "d/e/run": "#!", "d.txt": "", "link/r": "R"})
	f.must(os.Chmod(f.root+"/a", 0o660))
	listed, err := List(f.out, f.root)
	f.must(err)
	if !slices.Equal(listed, []string{"a", "d.txt", "d/e/run", "link/r", "same"}) {
		t.Errorf("listed %q", listed)
	}
	box, err := open(f.out, f.root)
	f.must(err)
	defer box.close()
	var compared []string
	for _, it := range box.items {
		compared = append(compared, fmt.Sprint(it.size, it.replaces))
	}
	if !slices.Equal(compared, []string{"5 true", "0 false", "2 false", "1 true", "1 false"}) {
		t.Errorf("compared %q", compared)
	}
	f.copy()
	f.since = time.Time{} // every file is newer, and none differs
	f.copy()
	f.has(f.root, files{"a": "#!new", "same": "s", "d/e/run": "#!", "d.txt": "", "link": "-> real", "real/r": "R"})
	f.has(f.backup, files{"a": "old", "link/r": "r"})
	if f.perm("a") != 0o660 || f.perm("d/e/run")&0o100 == 0 || f.perm("d.txt")&0o111 != 0 {
		t.Error(f.perm("a"), f.perm("d/e/run"), f.perm("d.txt"))
	}

	f.write(f.out, files{"a": "newer"})
	f.since = time.Now().Add(time.Hour)
	f.copy()
	f.has(f.backup, files{"a": "#!new", "a.~1~": "old", "link/r": "r"})
}

func TestARefusalNamesTheFilesAndChangesNothing(t *testing.T) {
	project := files{"edited": "mine", "away": "-> ..", "inner": "-> .git", "broken": "-> nowhere", ".git/config": "c", "file": "f", "folder/f": "f", "twin": "-> folder"}
	bad := files{"edited": "x", "away/x": "x", "inner/config": "x", "broken": "x", "sub/.GIT/x": "x", "file/x": "x", "twin/g": "x", "link": "-> fine"}
	f := setup(t, project, bad)
	f.write(f.out, files{"fine": "x", "folder/g": "x"})
	f.must(syscall.Mkfifo(f.out+"/pipe", 0o600))
	f.since = time.Now().Add(-time.Hour)
	refused := Copy(f.out, f.root, f.backup, f.since, "")
	for _, err := range []error{refused, Check(f.out, f.root, f.since)} {
		if api.CodeOf(err) != api.Conflict || strings.Contains(err.Error(), "fine (") {
			t.Fatal(err)
		}
		for _, name := range append(slices.Collect(maps.Keys(bad)), "pipe") {
			if !strings.Contains(err.Error(), " "+name+" (") {
				t.Errorf("%s is missing from %v", name, err)
			}
		}
	}
	f.has(f.root, project)
}

func TestAnInterruptedCopyIsUndoneOrFinished(t *testing.T) {
	for _, crash := range []bool{false, true} {
		f := setup(t, files{"a": "old", "z": "old"}, files{"a": "new", "d/b": "new", "z": "new"})
		b, err := open(f.out, f.root)
		f.must(err)
		c := &copier{outbox: b}
		f.must(c.prepare(f.backup))
		f.write(f.root, files{"z": "edited"})
		if err := c.commit(); api.CodeOf(err) != api.Conflict || c.done != 2 {
			t.Fatal(err, c.done)
		}
		if crash {
			f.copy()
			f.has(f.root, files{"a": "new", "d/b": "new", "z": "new"})
			f.has(f.backup, files{"a": "old", "z": "edited", "z.~1~": "old"})
		} else {
			f.must(c.undo())
			f.has(f.root, files{"a": "old", "z": "edited"})
		}
		c.close()
		b.close()
	}
}

func TestGitAppliesTheDiff(t *testing.T) {
	written := files{"a b": "1\ntwo\n3", "名簿/新.csv": "山田\r\n", "empty": "", "odd\n\"name": "#!x\n", "same": "s"}
	f := setup(t, files{"a b": "1\n2\n3\n", "same": "s"}, written)
	var patch strings.Builder
	f.diff(&patch)
	cmd := exec.Command("git", "apply")
	cmd.Dir, cmd.Stdin, cmd.Env = f.root, strings.NewReader(patch.String()), []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(f.root)}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s\n%s", err, out, &patch)
	}
	f.has(f.root, written)

	f.write(f.out, files{"image": "\x00", "link": "-> same"})
	patch.Reset()
	f.diff(&patch)
	if want := "diff --git a/image b/image\nnew file mode 100644\nBinary files /dev/null and b/image differ\nCannot copy link: not a regular file\n"; patch.String() != want {
		t.Errorf("got %q", &patch)
	}
}

func TestNoFolderHasNoFilesAndTooManyAreRefused(t *testing.T) {
	f := setup(t, nil, nil)
	if listed, err := List(f.out+"/missing", f.root); listed != nil || err != nil {
		t.Error(listed, err)
	}
	f.must(Copy(f.out+"/missing", f.root, f.backup, f.since, ""))
	for i := range maxFiles + 1 {
		f.must(os.WriteFile(fmt.Sprint(f.out, "/", i), nil, 0o600))
	}
	if _, err := List(f.out, f.root); api.CodeOf(err) != api.Conflict {
		t.Error(err)
	}
}
