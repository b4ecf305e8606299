package hooks

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"

	"oyakata/internal/api"
	"oyakata/internal/realpath"
)

// watchTimeout only turns a hang into a failure.
const watchTimeout = time.Minute

// watchProject makes a folder, with a home of its own, and runs a script in it.
func watchProject(t testing.TB, script string) string {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	root := realpath.Of(t.TempDir())
	watchShell(t, root, "git config --global user.name t; git config --global user.email t@example.com; git config --global gc.auto 0\n"+script)
	return root
}

func watchShell(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// steppedTree is a tree on real events, whose digests the test calls for in place of the clock.
type steppedTree struct {
	*fileTree
	t        *testing.T
	marks    string
	warnings []string
}

func newSteppedTree(t *testing.T, root string, tune func(*fileWatch), exclude ...string) *steppedTree {
	t.Helper()
	s := &steppedTree{t: t, marks: t.TempDir()}
	watch := newFileWatch(nil, func(message string) { s.warnings = append(s.warnings, message) })
	if tune != nil {
		tune(watch)
	}
	notify, err := fsnotify.NewWatcher()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = notify.Close() })
	go func() {
		for range notify.Errors {
		}
	}()
	if err := notify.Add(s.marks); err != nil {
		t.Fatal(err)
	}
	s.fileTree = newFileTree(watch, notify, root, exclude)
	s.refresh(t.Context())
	s.forgetChanges()
	return s
}

// do runs a script and notes its events. They come in order, so a mark made afterwards ends them.
func (s *steppedTree) do(script string) {
	s.t.Helper()
	watchShell(s.t, s.root, script)
	mark, err := os.MkdirTemp(s.marks, "")
	if err != nil {
		s.t.Fatal(err)
	}
	for {
		select {
		case event := <-s.notify.Events:
			if event.Name == mark {
				return
			}
			s.markEvent(event)
		case <-time.After(watchTimeout):
			s.t.Fatal("the mark's event never came")
		}
	}
}

// expect runs a script, in which a line of "--" stands for a refresh, and checks its digest.
func (s *steppedTree) expect(script, want string) {
	s.t.Helper()
	for part := range strings.SplitSeq(script, "\n--\n") {
		s.do(part)
		if s.stale {
			s.refresh(s.t.Context())
		}
	}
	digest, worthTelling := s.digest()
	s.forgetChanges()
	if got := briefDigest(digest); got != want || worthTelling != (want != "") {
		s.t.Fatalf("after %q:\n got %q (reported: %t)\nwant %q", script, got, worthTelling, want)
	}
}

func (s *steppedTree) watchedFolders() []string {
	var folders []string
	for _, dir := range s.notify.WatchList() {
		if rel, _ := filepath.Rel(s.root, dir); filepath.IsLocal(rel) && !strings.HasPrefix(rel, ".git/") {
			folders = append(folders, rel)
		}
	}
	slices.Sort(folders)
	return folders
}

func briefDigest(d api.FileChanges) string {
	var words []string
	for i, paths := range [][]string{d.Created, d.Modified, d.Deleted} {
		for _, name := range paths {
			words = append(words, "+~-"[i:i+1]+name)
		}
	}
	for _, move := range d.Moved {
		words = append(words, move.From+">"+move.To)
	}
	if d.More > 0 {
		words = append(words, fmt.Sprint("more:", d.More))
	}
	if d.Partial {
		words = append(words, "partial")
	}
	return strings.Join(words, " ")
}

func TestWatchReportsTheNetEffect(t *testing.T) {
	for name, steps := range map[string][]string{ // scripts, each followed by its digest
		"plain changes":            {"echo >new; echo >>a; rm b", "+new ~a -b"},
		"created then deleted":     {"mkdir x; echo >x/y; echo >z\n--\nrm -r x z", ""},
		"created then written":     {"echo >z\n--\necho >>z", "+z"},
		"saved by rename":          {"echo new >a.tmp\n--\nmv a.tmp a", "~a"},
		"saved with a backup":      {"mv a a~\n--\necho new >a; rm a~", "~a"},
		"written, stamp unchanged": {"touch -r a t; echo A >a; touch -r t a; rm t", "~a"},
		"made executable":          {"chmod +x a", "~a"},
		"only read":                {"cat a d/e/f; ls -R", ""},
		"moved twice":              {"mv a x\n--\nmv x d/y", "a>d/y"},
		"moved over another":       {"mv a b", "a>b"},
		"moved into a new folder":  {"mkdir x; mv a x", "+x/ a>x/a"},
		"new folders":              {"mkdir -p x/y; echo >x/y/z", "+x/ +x/y/ +x/y/z", "echo >>x/y/z", "~x/y/z"},
		"folder deleted":           {"rm -r d", "-d/"},
		"folder renamed":           {"mv d x", "d/>x/", "echo >>x/e/f", "~x/e/f"},
		"folder moved up":          {"mv d/e e", "d/e/>e/", "echo >>e/f", "~e/f"},
		"folder renamed, edited":   {"mv d x; echo >>x/e/f; rm x/c", "~x/e/f -x/c d/>x/"},
		"folder renamed and back":  {"mv d x; mv x d", "", "echo >>d/c; echo >>d/e/f", "~d/c ~d/e/f"},
		"folder renamed, deleted":  {"mv d x; rm -r x", "-d/"},
		"folder moved away":        {`mv d "$HOME"`, "-d/", `echo >>"$HOME/d/e/f"`, ""},
		"folder made again":        {"rm -r d; mkdir -p d/e", "-d/c -d/e/f", "echo >d/e/g", "+d/e/g"},
		"folder swapped":           {`mv d "$HOME"; mkdir -p d/e`, "-d/c -d/e/f", "echo >d/e/g", "+d/e/g"},
		"inode reused":             {"rm -r d; mkdir x", "+x/ -d/"},
		"file becomes folder":      {"rm a; mkdir a", "+a/ -a"},
		"links are not followed":   {`ln -s "$HOME" h; ln -s . loop`, "+h +loop", "echo >h/x", ""},
		"folder becomes link":      {`mv d "$HOME"; ln -s "$HOME/d" d`, "+d -d/", "echo >>d/e/f", ""},
		"git's own folder":         {"git init -q; git add .; git commit -qm x", ""},
		"a pipe as .gitignore":     {"mkfifo .gitignore", "+.gitignore"},
	} {
		t.Run(name, func(t *testing.T) {
			root := watchProject(t, "mkdir -p d/e; echo a >a; echo bb >b; echo ccc >d/c; echo ffff >d/e/f")
			tree := newSteppedTree(t, root, nil)
			for step := range slices.Chunk(steps, 2) {
				tree.expect(step[0], step[1])
			}
			want := strings.Fields(watchShell(t, root, "find . -name .git -prune -o -type d -print | sed 's|^./||'"))
			slices.Sort(want)
			if got := tree.watchedFolders(); !slices.Equal(got, want) || len(tree.watched) != len(want) || tree.warnings != nil {
				t.Errorf("watching %q (%d ids), want %q; warnings %q", got, len(tree.watched), want, tree.warnings)
			}
		})
	}
}

func TestWatchLeavesOutExcludedFoldersBehindLinks(t *testing.T) {
	base := watchProject(t, "mkdir real; ln -s real link")
	tree := newSteppedTree(t, base+"/link", nil, base+"/link/var/state")
	tree.expect("mkdir -p var/state/logs; echo >var/state/db; echo >var/statement", "+var/ +var/statement")
}

func TestWatchIgnoresWhatGitIgnores(t *testing.T) {
	top := watchProject(t, `git init -q; mkdir -p ~/.config/git p/sub p/plain
printf '*.swp\n*.bak\n' >~/.config/git/ignore
printf 'secret\n!keep.bak\n' >>.git/info/exclude
printf '*.log\nbuild/\n/top\np/anchored\n!secret.log\n' >.gitignore
printf '# note\n!keep.log\n/only\ndoc/**/*.pdf\nout/*\n!out/keep\n\\#x\n[a-c]?.o\nspace  \ncrlf\r\n!build/back\n' >p/.gitignore
printf '!build/\n!*.swp\nkeep.log\n' >p/sub/.gitignore
printf '*.txt\n' >p/plain/.gitignore
for d in p p/sub p/plain p/sub/deep; do
	mkdir -p $d/build $d/doc/x/y $d/out $d/x
	(cd $d; touch a.swp a.bak keep.bak secret secret.log a.log keep.log top anchored only a.txt '#x' b1.o d1.o space crlf \
		build/a build/back build/a.log x/build doc/a.pdf doc/x/y/a.pdf doc/a.md out/a out/keep 日本語.log)
done`)
	tree := newSteppedTree(t, top+"/p", nil)
	all := strings.Fields(watchShell(t, tree.root, "find . -mindepth 1 | cut -c3-"))
	ignored := strings.Fields(watchShell(t, tree.root, "find . -mindepth 1 | cut -c3- | git -c core.quotePath=false check-ignore --stdin"))
	if len(ignored) < 30 || len(all)-len(ignored) < 30 {
		t.Fatalf("git ignores %d of %d paths, which tells little", len(ignored), len(all))
	}
	for _, name := range all {
		if _, seen := tree.folders[filepath.Dir(name)].find(filepath.Base(name)); seen == slices.Contains(ignored, name) {
			t.Errorf("%s: watched is %t, and so is ignored by git", name, seen)
		}
	}
}

func TestWatchRereadsIgnoreFiles(t *testing.T) {
	for _, file := range []string{"../.gitignore", "../.git/info/exclude", "~/.config/git/ignore", ".gitignore"} {
		t.Run(file, func(t *testing.T) {
			top := watchProject(t, "git init -q; mkdir -p ~/.config/git p/a/gen/x; echo >p/a/gen/x/f; echo .gitignore >p/.gitignore")
			tree := newSteppedTree(t, top+"/p", nil)
			tree.expect("printf '.gitignore\ngen/\n' >"+file, "")
			if got := tree.watchedFolders(); !slices.Equal(got, []string{".", "a"}) {
				t.Errorf("watching %q", got)
			}
			tree.expect("echo >>a/gen/x/f", "")
			tree.expect("echo .gitignore >"+file, "")
			tree.expect("echo >>a/gen/x/f", "~a/gen/x/f")
		})
	}
}

func TestWatchFindsTheRulesOfEachKindOfProject(t *testing.T) {
	for name, c := range map[string]struct{ setup, want string }{
		"outside git":        {"mkdir p; echo a >.gitignore; echo b >p/.gitignore", "+a"},
		"linked work tree":   {"git init -q m; cd m; git commit -qm x --allow-empty; git worktree add -q ../p; echo a >.git/info/exclude", "+b"},
		"ignored as a whole": {"git init -q; mkdir p; echo '*' >.gitignore", "+a +b"},
	} {
		t.Run(name, func(t *testing.T) {
			newSteppedTree(t, watchProject(t, c.setup)+"/p", nil).expect("touch a b", c.want)
		})
	}
	t.Run("nested repository", func(t *testing.T) {
		root := watchProject(t, "git init -q; echo a >.gitignore; git init -q n; echo b >n/.git/info/exclude")
		newSteppedTree(t, root, nil).expect("touch a b n/a n/b", "+b +n/a")
	})
}

func TestWatchIsNotStirredByIgnoredFiles(t *testing.T) {
	tree := newSteppedTree(t, watchProject(t, `git init -q; printf '*.log\nbuild/\n' >.gitignore`), nil)
	tree.do("echo >a.log; mkdir build; echo >build/x; git add .; echo >../beside")
	if tree.stale {
		t.Errorf("dirty: %v", tree.dirty)
	}
}

func TestWatchBoundsADigest(t *testing.T) {
	for name, c := range map[string]struct {
		script       string
		listed, more int
	}{
		"paths": {"for i in $(seq 100); do : >f$i; done", 40, 60},
		"bytes": {"for i in $(seq 100); do : >$(printf %0200d $i); done", 15, 85},
		"moves": {"for i in $(seq 30); do mv old$i new$i; done", 20, 10},
	} {
		t.Run(name, func(t *testing.T) {
			tree := newSteppedTree(t, watchProject(t, "for i in $(seq 30); do : >old$i; done"), nil)
			tree.do(c.script)
			tree.refresh(t.Context())
			if d, _ := tree.digest(); len(d.Created)+len(d.Moved) != c.listed || d.More != c.more {
				t.Errorf("got %s", briefDigest(d))
			}
		})
	}
}

func TestWatchKeepsNothingOfWhatCameAndWent(t *testing.T) {
	tree := newSteppedTree(t, watchProject(t, ""), nil)
	for i := range 20 {
		tree.do(fmt.Sprintf("rm -rf d* f*; mkdir -p d%[1]d/e; echo >f%[1]d; echo >d%[1]d/e/f", i))
		tree.refresh(t.Context())
	}
	got := []int{len(tree.before), len(tree.folders), len(tree.watched), len(tree.written), tree.names}
	if want := []int{3, 3, 3, 0, 4}; !slices.Equal(got, want) {
		t.Errorf("sizes are %v, want %v", got, want)
	}
}

func TestWatchCarriesOnWithTheNearestFolders(t *testing.T) {
	failBelow := func(errno syscall.Errno) func(*fileWatch) {
		return func(w *fileWatch) {
			w.add = func(notify *fsnotify.Watcher, dir string) error {
				if filepath.Base(dir) == "deep" {
					return errno
				}
				return notify.Add(dir)
			}
		}
	}
	for advice, tune := range map[string]func(*fileWatch){
		"max_user_watches":  failBelow(syscall.ENOSPC),
		"ulimit -n":         failBelow(syscall.EMFILE),
		"permission denied": failBelow(syscall.EACCES),
		"at most 3 folders": func(w *fileWatch) { w.maxFolders = 3 },
		"and 6 files":       func(w *fileWatch) { w.maxEntries = 6 },
	} {
		t.Run(advice, func(t *testing.T) {
			root := watchProject(t, "for d in a z; do mkdir -p $d/deep; (cd $d/deep; touch 1 2 3); done")
			tree := newSteppedTree(t, root, tune)
			tree.expect("touch z/new a/deep/unseen", "+z/new partial")
			tree.expect("rm -r a/deep z/deep", "-a/deep/ -z/deep/")
			if len(tree.warnings) != 1 || !strings.Contains(tree.warnings[0], advice) {
				t.Errorf("warnings: %q", tree.warnings)
			}
		})
	}
}

func TestWatchWarnsWhenTheProjectIsGone(t *testing.T) {
	tree := newSteppedTree(t, watchProject(t, "mkdir -p p/a")+"/p", nil)
	tree.expect("mv ../p ../q", "")
	if len(tree.warnings) != 1 || !strings.Contains(tree.warnings[0], "is gone") || len(tree.watched) != 0 {
		t.Errorf("warnings %q, watching %v", tree.warnings, tree.watched)
	}
}
