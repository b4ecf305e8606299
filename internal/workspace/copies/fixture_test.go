package copies

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"oyakata/internal/api"
)

var ctx = context.Background()

// tester is what *testing.T and *rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// files maps names to content. "-> x" is a link, and "#!" starts an executable.
type files map[string]string

// folder is a working tree: the operator's or a worker's.
type folder struct {
	t   tester
	dir string
	env []string
}

// fixture is a repository, seen as its operator.
type fixture struct {
	folder
	*Project
	home string
}

// job is a task, seen as its worker.
type job struct {
	folder
	Tree
	f        *fixture
	attempts int
}

const poem = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"

func setup(t *testing.T, committed files) *fixture {
	t.Helper()
	t.Parallel()
	return setupIn(t, t.TempDir(), committed)
}

func testEnv(home string) []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + home}
}

func setupIn(t tester, home string, committed files, initArgs ...string) *fixture {
	t.Helper()
	f := &fixture{folder: folder{t: t, dir: filepath.Join(home, "repo"), env: testEnv(home)}, home: home}
	check(t, os.MkdirAll(f.dir, 0o777))
	f.git(append([]string{"init", "-q", "-b", "main"}, initArgs...)...)
	f.write(committed)
	f.commit("first")
	f.open(f.dir)
	return f
}

// open also stands for a restart of the hub.
func (f *fixture) open(root string) {
	f.Project = Open(root, filepath.Join(f.home, "scratch"), func() []string { return f.folder.env })
}

func (f *fixture) job(name string) *job {
	dir := filepath.Join(f.home, "trees", name)
	return &job{folder: folder{t: f.t, dir: dir, env: testEnv(f.home)}, Tree: Tree{Name: name, Dir: dir}, f: f}
}

func (f *fixture) start(name string, after ...*job) *job {
	f.t.Helper()
	j := f.job(name)
	j.ensure(after...)
	return j
}

// done is a task that wrote these files and ended.
func (f *fixture) done(name string, written files, after ...*job) *job {
	f.t.Helper()
	j := f.start(name, after...)
	j.write(written)
	j.save()
	return j
}

// everything describes the operator's files, index, HEAD, branches and stash.
func (f *fixture) everything() files {
	all := files{"git": f.gitState()}
	f.walk(func(name string, info fs.FileInfo, content string) {
		all["/"+name] = fmt.Sprint(info.Mode(), " ", content)
	})
	return all
}

func (f *fixture) gitState() string {
	index, err := os.ReadFile(f.git("rev-parse", "--path-format=absolute", "--git-path", "index"))
	check(f.t, err)
	return fmt.Sprintf("%x\n%s\n%s", index, f.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"), f.git("for-each-ref", "refs/heads", "refs/stash"))
}

func (j *job) ensure(after ...*job) string {
	j.t.Helper()
	var trees []Tree
	for _, other := range after {
		trees = append(trees, other.Tree)
	}
	dir, err := j.f.Ensure(ctx, j.Tree, trees)
	check(j.t, err)
	return dir
}

func (j *job) save() Saved {
	j.t.Helper()
	j.attempts++
	saved, err := j.f.Save(ctx, j.Tree, j.attempts)
	check(j.t, err)
	return saved
}

func (j *job) accept() []string {
	j.t.Helper()
	before := j.f.gitState()
	names, err := j.f.Accept(ctx, j.Tree)
	check(j.t, err)
	equal(j.t, j.f.gitState(), before)
	return names
}

// conflicts checks that accept names these files and changes nothing.
func (j *job) conflicts(names ...string) {
	j.t.Helper()
	before := j.f.everything()
	_, err := j.f.Accept(ctx, j.Tree)
	isConflict(j.t, err, names...)
	sameFiles(j.t, j.f.everything(), before)
}

func (j *job) refresh() []string {
	j.t.Helper()
	names, err := j.f.Refresh(ctx, j.Tree, j.attempts+1)
	check(j.t, err)
	return names
}

func (j *job) diff(live bool) string {
	j.t.Helper()
	var patch strings.Builder
	check(j.t, j.f.Diff(ctx, j.Tree, live, &patch))
	return patch.String()
}

func (j *job) merged() bool {
	j.t.Helper()
	merged, err := j.f.Merged(ctx, j.Tree)
	check(j.t, err)
	return merged
}

func (j *job) drop(forget bool) {
	j.t.Helper()
	check(j.t, j.f.Remove(ctx, j.Tree, forget))
}

func (d folder) tryGit(args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"-c", "user.name=T", "-c", "user.email=t@example.com", "-c", "protocol.file.allow=always"}, args...)...)
	cmd.Dir, cmd.Env = d.dir, append(slices.Clone(d.env), "GIT_OPTIONAL_LOCKS=0")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("git %q: %w: %s", args, err, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

func (d folder) git(args ...string) string {
	d.t.Helper()
	out, err := d.tryGit(args...)
	check(d.t, err)
	return out
}

func (d folder) commit(message string) string {
	d.t.Helper()
	d.git("add", "-A")
	d.git("commit", "-q", "--allow-empty", "-m", message)
	return d.git("rev-parse", "HEAD")
}

func (d folder) path(name string) string { return filepath.Join(d.dir, name) }

func (d folder) sub(name string) folder { return folder{t: d.t, dir: d.path(name), env: d.env} }

// write replaces whatever is at each name.
func (d folder) write(all files) {
	d.t.Helper()
	for name, content := range all {
		path := d.path(name)
		d.remove(name)
		check(d.t, os.MkdirAll(filepath.Dir(path), 0o777))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			check(d.t, os.Symlink(target, path))
		} else if strings.HasPrefix(content, "#!") {
			check(d.t, os.WriteFile(path, []byte(content), 0o755))
		} else {
			check(d.t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
}

func (d folder) remove(names ...string) {
	d.t.Helper()
	for _, name := range names {
		check(d.t, os.RemoveAll(d.path(name)))
	}
}

func (d folder) edit(name, old, next string) {
	d.t.Helper()
	content := d.content(name)
	contains(d.t, content, old)
	check(d.t, os.WriteFile(d.path(name), []byte(strings.Replace(content, old, next, 1)), 0o644))
}

func (d folder) content(name string) string {
	d.t.Helper()
	data, err := os.ReadFile(d.path(name))
	check(d.t, err)
	return string(data)
}

func (d folder) exists(name string) bool {
	_, err := os.Lstat(d.path(name))
	return err == nil
}

func (d folder) perm(name string) fs.FileMode {
	d.t.Helper()
	info, err := os.Lstat(d.path(name))
	check(d.t, err)
	return info.Mode().Perm()
}

func (d folder) walk(visit func(name string, info fs.FileInfo, content string)) {
	d.t.Helper()
	check(d.t, filepath.Walk(d.dir, func(path string, info fs.FileInfo, err error) error {
		name := strings.TrimPrefix(path, d.dir+"/")
		switch {
		case err != nil || path == d.dir:
		case info.Name() == ".git" && info.IsDir():
			return fs.SkipDir
		case info.Name() == ".git":
		case info.IsDir():
			visit(name, info, "")
		case info.Mode()&fs.ModeSymlink != 0:
			var target string
			target, err = os.Readlink(path)
			visit(name, info, "-> "+target)
		default:
			visit(name, info, d.content(name))
		}
		return err
	}))
}

func (d folder) all() files {
	d.t.Helper()
	all := files{}
	d.walk(func(name string, info fs.FileInfo, content string) {
		if !info.IsDir() {
			all[name] = content
		}
	})
	return all
}

// has checks for exactly these files.
func (d folder) has(want files) {
	d.t.Helper()
	sameFiles(d.t, d.all(), want)
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal[T comparable](t tester, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

func sameNames(t tester, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func sameFiles(t tester, got, want files) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Fatalf("got  %.200q\nwant %.200q", got, want)
	}
}

func contains(t tester, s, part string) {
	t.Helper()
	if !strings.Contains(s, part) {
		t.Fatalf("no %q in %q", part, s)
	}
}

func isConflict(t tester, err error, names ...string) {
	t.Helper()
	conflict, ok := errors.AsType[*ConflictError](err)
	if !ok {
		t.Fatalf("got %v, want a conflict in %q", err, names)
	}
	sameNames(t, conflict.Files, names...)
	equal(t, api.CodeOf(err), api.Conflict)
}
