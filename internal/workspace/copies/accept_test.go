package copies

import (
	"os"
	"strings"
	"testing"
)

func TestAcceptKeepsTheOperatorsEditsIndexAndStash(t *testing.T) {
	f := setup(t, files{"poem": poem, "staged": "1"})
	f.write(files{"staged": "stashed"})
	f.git("stash", "-q")
	f.write(files{"staged": "2"})
	f.git("add", "staged")
	f.write(files{"staged": "3"})
	a := f.start("a")
	a.edit("poem", "4", "theirs")
	a.save()
	f.edit("poem", "6", "mine")
	sameNames(t, a.accept(), "poem")
	f.has(files{"poem": "1\n2\n3\ntheirs\n5\nmine\n7\n8\n9\n", "staged": "3"})
	sameNames(t, a.accept())
}

func TestConflictChangesNothing(t *testing.T) {
	f := setup(t, files{"poem": poem, "bin": "\x00a", "clean": "1"})
	a := f.done("a", files{"poem": "a\n", "bin": "\x00b", "clean": "2", "both": "a", "dir/new": "a"})
	f.write(files{"poem": "b\n", "bin": "\x00c", "both": "b"})
	a.conflicts("bin", "both", "poem")
	equal(t, a.merged(), false)
}

// reshaped gives a task that makes every kind of change.
func reshaped(f *fixture) *job {
	f.write(files{"edited": "1", "to-dir": "1", "to-file/deep/x": "1", "to-link": "1", "link": "-> edited", "tool": "x", "emptied/deep/x": "2"})
	f.commit("shapes")
	check(f.t, os.Chmod(f.path("emptied"), 0o750))
	a := f.start("a")
	a.remove("to-dir", "emptied")
	a.write(files{"edited": "2", "to-dir/x": "3", "to-file": "4", "to-link": "-> nowhere", "link": "5", "new/deep/x": "\x00\xff\r\n"})
	check(f.t, os.Chmod(a.path("tool"), 0o755))
	a.save()
	return a
}

func TestAcceptMakesEveryKindOfChange(t *testing.T) {
	f := setup(t, nil)
	a := reshaped(f)
	check(t, os.Mkdir(f.path("to-file/empty"), 0o777))
	want := a.all()
	a.accept()
	f.has(want)
	equal(t, f.exists("emptied"), false)
	equal(t, f.perm("tool"), 0o755)
}

func TestOddNames(t *testing.T) {
	f := setup(t, nil)
	odd := files{}
	for _, name := range []string{"設計/仕様 書.md", "-rf", "a\nb", "tab\t", `q"\`, ":(glob)*", "sjis\x83\x65", " ", "HEAD"} {
		odd[name] = name
	}
	a := f.done("a", odd)
	contains(t, a.diff(false), "+++ b/設計/仕様 書.md")
	equal(t, len(a.accept()), len(odd))
	f.has(odd)

	a.ensure()
	f.write(files{"a\nb": "mine"})
	a.write(files{"a\nb": "theirs"})
	a.save()
	a.conflicts("a\nb")
	sameNames(t, a.refresh(), "a\nb")
}

func TestRenameCarriesTheOperatorsEditAndPermissions(t *testing.T) {
	f := setup(t, files{"old": poem, "secret": "1", "tool": "#!x"})
	check(t, os.Chmod(f.path("secret"), 0o600))
	a := f.start("a")
	a.git("mv", "old", "new")
	a.write(files{"secret": "#!2", "tool": "plain"})
	a.save()
	f.edit("old", "1", "mine")
	check(t, os.Chmod(f.path("old"), 0o660))
	sameNames(t, a.accept(), "new", "old", "secret", "tool")
	contains(t, f.content("new"), "mine")
	equal(t, f.perm("new"), 0o660)
	equal(t, f.perm("secret"), 0o700)
	equal(t, f.perm("tool"), 0o644)
}

func TestLineEndingsAreKept(t *testing.T) {
	t.Parallel()
	for name, configure := range map[string]func(*fixture){
		"plain":    func(*fixture) {},
		"autocrlf": func(f *fixture) { f.git("config", "core.autocrlf", "true") },
		"input":    func(f *fixture) { f.git("config", "core.autocrlf", "input") },
		"auto":     func(f *fixture) { f.write(files{".gitattributes": "* text=auto\n"}) },
		"eol=crlf": func(f *fixture) { f.write(files{".gitattributes": "*.txt text eol=crlf\n"}) },
		"eol=lf":   func(f *fixture) { f.write(files{".gitattributes": "*.txt text eol=lf\n"}) },
	} {
		t.Run(name, func(t *testing.T) {
			dos := strings.ReplaceAll(poem, "\n", "\r\n")
			f := setup(t, files{"early.txt": dos, "untouched.txt": dos})
			configure(f)
			f.write(files{"dos.txt": dos, "unix.txt": poem, "mixed.txt": strings.Replace(dos, "3\r", "3", 1)})
			if strings.HasPrefix(name, "eol=") { // or it depends on the clock whether git converts the earlier files
				f.git("add", "--renormalize", "--", ".")
			}
			f.commit("more")
			f.write(files{"untracked.txt": dos})
			f.git("config", "core.safecrlf", "true")
			want := f.all()
			a := f.start("a")
			edited := []string{"dos.txt", "early.txt", "mixed.txt", "unix.txt", "untracked.txt"}
			for _, name := range edited {
				a.edit(name, "8", "theirs")
				f.edit(name, "1", "mine")
				want[name] = strings.NewReplacer("8", "theirs", "1", "mine").Replace(want[name])
			}
			a.save()
			sameNames(t, a.accept(), edited...)
			f.has(want)
		})
	}
}

func TestWorkerMayChangeLineEndingsThatGitDoesNotConvert(t *testing.T) {
	f := setup(t, files{"dos": "a\r\n", "unix": "a\n"})
	a := f.done("a", files{"dos": "a\n", "unix": "a\r\n"})
	want := a.all()
	a.accept()
	f.has(want)
}

func TestNoFilterRunsOnAWorkersFiles(t *testing.T) {
	f := setup(t, files{".gitattributes": "*.up filter=up\n"})
	f.git("config", "filter.up.clean", "tr a-z A-Z")
	f.git("config", "filter.up.smudge", "tr A-Z a-z")
	f.write(files{"a.up": "one\n"})
	f.commit("encrypted")
	f.git("config", "filter.up.clean", "touch ../ran; cat")
	a := f.done("a", files{"a.up": "two\n", ".gitattributes": "* filter=up\n", "b": "three\n"})
	contains(t, a.diff(false), "-one\n+two")
	want := a.all()
	a.accept()
	f.has(want)
	equal(t, f.exists("../ran"), false)
}

func TestAToolsLineEndingsAreNoChangeWhereGitConvertsThem(t *testing.T) {
	f := setup(t, files{".gitattributes": "*.txt text\n", "a.txt": "1\r\n2\r\n", "b.txt": "1\r\n"})
	a := f.done("a", files{"a.txt": "1\ntwo\n", "b.txt": "1\n"})
	sameNames(t, a.accept(), "a.txt")
	equal(t, f.content("a.txt"), "1\r\ntwo\r\n")
}

func TestIgnoredFilesAreNeverOverwritten(t *testing.T) {
	f := setup(t, files{".gitignore": "*.env\nout\n", "dir/tracked": "1"})
	f.write(files{"a.env": "secret", "out": "binary", "dir/b.env": "secret"})
	a := f.done("a", files{".gitignore": "", "a.env": "example", "out/x": "x", "dir": "file"})
	a.conflicts("a.env", "dir/b.env", "out")
	f.remove("a.env", "dir/b.env", "out")
	want := a.all()
	a.accept()
	f.has(want)
}

func TestFolderWithAnIgnoredFileOutlivesItsTrackedOnes(t *testing.T) {
	f := setup(t, files{".gitignore": "*.o\n", "dir/a.c": "1"})
	f.write(files{"dir/a.o": "2"})
	a := f.start("a")
	a.remove("dir")
	a.save()
	a.accept()
	f.has(files{".gitignore": "*.o\n", "dir/a.o": "2"})
}

func TestNothingIsWrittenThroughALink(t *testing.T) {
	f := setup(t, files{".gitignore": "ignored\n", "tracked": "-> ../outside", "file": "-> ../outside/x"})
	outside := f.sub("../outside")
	outside.write(files{"x": "safe"})
	f.write(files{"ignored": "-> ../outside"})
	a := f.start("a")
	a.remove("tracked")
	a.write(files{".gitignore": "", "tracked/x": "1", "file": "2", "ignored/x": "3"})
	a.save()
	a.conflicts("ignored")
	f.remove("ignored")
	want := a.all()
	a.accept()
	f.has(want)
	outside.has(files{"x": "safe"})
}

func TestAcceptDuringARebase(t *testing.T) {
	f := setup(t, files{"poem": poem, "clash": "0\n"})
	f.git("switch", "-qc", "topic")
	f.write(files{"clash": "topic\n"})
	f.commit("topic")
	f.git("switch", "-q", "main")
	f.write(files{"clash": "main\n"})
	f.commit("main")
	_, err := f.tryGit("rebase", "topic")
	contains(t, err.Error(), "could not apply")

	a := f.start("a")
	a.has(f.all())
	a.write(files{"poem": "new\n"})
	a.save()
	sameNames(t, a.accept(), "poem")
	equal(t, f.git("status", "--porcelain"), "UU clash\n M poem")
}

func TestSparseCheckout(t *testing.T) {
	f := setup(t, files{"in/a": "1", "out/b": "2"})
	f.git("sparse-checkout", "set", "--sparse-index", "in")
	a := f.start("a")
	a.has(files{"in/a": "1"})
	equal(t, a.git("status", "--porcelain"), "")
	a.write(files{"in/a": "4"})
	a.save()
	sameNames(t, a.accept(), "in/a")
}

func TestProjectInASubfolderOfALinkedWorktree(t *testing.T) {
	f := setup(t, files{"app/only": "1", "lib/x": "2"})
	first := f.folder
	f.git("worktree", "add", "-q", "../linked")
	f.folder = f.sub("../linked")
	f.open(f.path("app"))
	a := f.job("a")
	equal(t, a.ensure(), a.path("app"))
	a.remove("app/only")
	a.write(files{"lib/x": "3"})
	a.save()
	sameNames(t, a.accept(), "app/only", "lib/x")
	f.has(files{"lib/x": "3"})
	equal(t, f.exists("app"), true)
	first.has(files{"app/only": "1", "lib/x": "2"})
	b := f.job("b")
	b.ensure()
	equal(t, b.exists("app"), true)
}

func TestSHA256Repository(t *testing.T) {
	t.Parallel()
	f := setupIn(t, t.TempDir(), files{".gitattributes": "* text\n", "a": "1\r\n"}, "--object-format=sha256")
	f.done("a", files{"a": "2\n"}).accept()
	equal(t, f.content("a"), "2\r\n")
}
