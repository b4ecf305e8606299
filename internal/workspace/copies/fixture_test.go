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
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/workspace"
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
	home    string
	classes []string // classified paths; one that ends in a slash stands for all under it
}

// job is a task, seen as its worker.
type job struct {
	folder
	name     string
	f        *fixture
	after    []*job
	attempts int
	retries  int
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
	state := filepath.Join(f.home, "state")
	f.Project = Open(root, state, filepath.Join(state, "merge"), func() Settings {
		return Settings{Env: f.env, ClassKey: strings.Join(f.classes, ","), Classified: f.isClassified, Unconfined: func(path string) bool { return path == "hook" }}
	})
}

func (f *fixture) isClassified(path string) bool {
	return slices.ContainsFunc(f.classes, func(p string) bool { return path == p || strings.HasSuffix(p, "/") && strings.HasPrefix(path+"/", p) })
}

// inStore runs git in the store.
func (f *fixture) inStore(args ...string) string {
	f.t.Helper()
	return f.sub("../state/merge/store.git").git(args...)
}

func (f *fixture) job(name string) *job {
	return &job{folder: folder{t: f.t, dir: filepath.Join(f.home, "state", name, "tree-1"), env: testEnv(f.home)}, name: name, f: f}
}

// copy is the task's workspace, as the present hub has it.
func (j *job) copy() Copy {
	return Copy{Task: Task{j.f.Project, j.name, filepath.Dir(j.dir)}, Number: 1 + j.retries, Dependencies: func() (tasks []Task, _ error) {
		for _, other := range j.after {
			tasks = append(tasks, other.copy().Task)
		}
		return tasks, nil
	}}
}

func (f *fixture) start(name string, after ...*job) *job {
	f.t.Helper()
	j := f.job(name)
	j.after = after
	j.ensure()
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
	return fmt.Sprintf("%x\n%s\n%s", index, f.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"), f.git("for-each-ref", "refs/"))
}

func (j *job) prepare(resolve bool) workspace.Place {
	j.t.Helper()
	_, err := j.copy().Prepare(ctx, workspace.Attempt{Number: j.attempts + 1, Layout: workspace.Apart, Resolve: resolve})
	check(j.t, err)
	place, err := j.copy().Enter(ctx, false)
	check(j.t, err)
	return place
}

// ensure prepares the next attempt, and returns where it starts.
func (j *job) ensure() string { j.t.Helper(); return j.prepare(false).Dir }

// retry prepares an attempt in a new copy.
func (j *job) retry() {
	j.t.Helper()
	j.retries++
	j.dir = j.ensure()
}

// refresh prepares an attempt that resolves conflicts, and returns those.
func (j *job) refresh() []string {
	j.t.Helper()
	conflicts := j.prepare(true).Conflicts
	return append(conflicts.Marked, conflicts.Aside...)
}

func (j *job) save() workspace.Saved {
	j.t.Helper()
	j.attempts++
	saved, err := j.copy().Save(ctx, j.attempts)
	check(j.t, err)
	return *saved
}

func (j *job) land() error {
	_, err := j.copy().Land(ctx, Landing{})
	return err
}

// accept lands the task's changes, and returns the paths that were written.
func (j *job) accept() (names []string) {
	j.t.Helper()
	state, before := j.f.gitState(), j.f.everything()
	check(j.t, j.land())
	equal(j.t, j.f.gitState(), state)
	after, isFolder := j.f.everything(), func(about string) bool { return about == "" || about[0] == 'd' }
	for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if before[name] != after[name] && (!isFolder(before[name]) || !isFolder(after[name])) {
			names = append(names, name[1:])
		}
	}
	return sorted(names)
}

// confirm lands changes that revert the operator's work in these files, which takes two accepts.
func (j *job) confirm(reverts ...string) {
	j.t.Helper()
	j.held(reverts...)
	j.accept()
}

// held checks that a first accept names these files as reverts, and changes nothing.
func (j *job) held(reverts ...string) {
	j.t.Helper()
	before := j.f.everything()
	saved, err := j.copy().Land(ctx, Landing{})
	equal(j.t, errors.Is(err, ErrHeld), true)
	sameNames(j.t, saved.Reverts, reverts...)
	sameFiles(j.t, j.f.everything(), before)
}

// conflicts checks that accept names these files and changes nothing.
func (j *job) conflicts(names ...string) {
	j.t.Helper()
	before := j.f.everything()
	err := j.land()
	if errors.Is(err, ErrHeld) {
		err = j.land()
	}
	isConflict(j.t, err, names...)
	sameFiles(j.t, j.f.everything(), before)
}

func (j *job) diff(live bool) string {
	j.t.Helper()
	var patch strings.Builder
	_, err := j.copy().Diff(ctx, live, &patch)
	check(j.t, err)
	return patch.String()
}

func (j *job) merged() bool {
	j.t.Helper()
	saved, err := j.copy().Refresh(ctx)
	check(j.t, err)
	return saved.State != workspace.Pending
}

func (j *job) undo() {
	j.t.Helper()
	saved, err := j.copy().Undo(ctx)
	check(j.t, err)
	equal(j.t, saved.State, workspace.Undone)
}

// show returns the folder that `path` gives.
func (j *job) show() folder {
	j.t.Helper()
	dir, err := j.copy().Path(ctx, false)
	check(j.t, err)
	return folder{j.t, dir, j.env}
}

// collect is gc of this task alone.
func (j *job) collect() {
	j.t.Helper()
	check(j.t, errors.Join(j.copy().Forget(ctx, false), mounts.RemoveAll(filepath.Dir(j.dir)), j.f.Prune(ctx)))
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
