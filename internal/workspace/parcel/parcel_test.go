package parcel

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// trip sends a folder away, runs a script there and one here, and brings the changes back.
func trip(t *testing.T, setUp, there, meanwhile string) (dir, seen string, err error) {
	ctx, base, env := t.Context(), t.TempDir(), []string{"GIT_CONFIG_NOSYSTEM=1"}
	open := func(path string) bool { return !strings.HasPrefix(path, "secret/") }
	here := Folder{Dir: t.TempDir(), Project: true, KeepIndex: true, Only: open}
	away := Folder{Dir: filepath.Join(base, "作業"), KeepIndex: true}
	hub, node, bundle := must(Open(base+"/hub", env)), must(Open(base+"/node", env)), base+"/bundle"
	sh(t, here.Dir, setUp)
	if strings.Contains(setUp, "mkdir project") {
		here.Dir = filepath.Join(here.Dir, "project")
	}
	sent := must(hub.Commit(ctx, must(hub.Snapshot(ctx, here)), ""))
	must(0, hub.SetRef("out", sent))
	must(0, hub.Bundle(ctx, bundle, "out", ""))
	must(0, node.Unbundle(ctx, bundle))
	must(0, node.CheckOut(ctx, away, sent, true))
	seen = sh(t, away.Dir, there)
	sh(t, here.Dir, meanwhile)
	back := must(node.Commit(ctx, must(node.Snapshot(ctx, away)), sent))
	must(0, node.SetRef("back", back))
	must(0, node.Bundle(ctx, bundle, "back", sent))
	must(0, hub.Unbundle(ctx, bundle))
	back, _, err = hub.Filter(ctx, here, sent, back, open)
	if err != nil {
		t.Fatal(err)
	}
	if err = hub.Apply(ctx, here, sent, back); err == nil {
		err = hub.Apply(ctx, here, sent, back)
	}
	return here.Dir, seen, err
}

func TestFilesGoOutAndChangesComeBackByteForByte(t *testing.T) {
	const setUp = `mkdir secret; echo x > secret/a; echo '*.log' > .gitignore; echo x > a.log; echo '* text eol=lf' > .gitattributes
		printf 'a\r\n' > dos; seq 9 > 数; chmod 600 数; echo x > gone; ln -s dos link; git init -q inner; echo x > inner/file`
	for name, more := range map[string]string{"a repository": "; git init -q", "a plain folder": ""} {
		t.Run(name, func(t *testing.T) {
			dir, seen, err := trip(t, setUp+more, `git status --short; git -c core.quotePath=off ls-files | xargs; wc -c < dos
				sed -i 1s/1/one/ 数; rm gone; echo x > run; chmod +x run; echo y > b.log; mkdir secret; echo y > secret/a; echo y > inner/file`, "sed -i 9s/9/nine/ 数")
			if want := ".gitattributes .gitignore dos gone inner/file link 数\n3"; seen != want || err != nil {
				t.Fatalf("the node saw %q; %v", seen, err)
			}
			if got := sh(t, dir, "test -x run; ls -U | LC_ALL=C sort | xargs; cat 数 secret/a inner/file | xargs; stat -c %a 数"); got != "a.log dos inner link run secret 数\none 2 3 4 5 6 7 8 nine x y\n600" {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestAConflictOrAnIgnoredFileInTheWayChangesNothing(t *testing.T) {
	for words, there := range map[string]string{"in a": "echo there > a", "overwrite .env": "rm .gitignore; echo there > .env"} {
		dir, _, err := trip(t, "echo .env > .gitignore; echo here > .env; echo first > a", there+"; touch new", "echo here > a")
		if got := sh(t, dir, "ls; cat a .env"); err == nil || !strings.Contains(err.Error(), words) || got != "a\nhere\nhere" {
			t.Errorf("got %v, and %q", err, got)
		}
	}
}

func TestWhatARuleThatDidNotTravelIgnoresStaysOnTheNode(t *testing.T) {
	dir, _, err := trip(t, "git init -q; echo build/ > .gitignore; echo '*.tmp' > .git/info/exclude; mkdir project project/build; echo here > project/build/x; touch project/a",
		"mkdir build; echo there > build/x; touch build/y b.tmp :new", "")
	if got := sh(t, dir, "find . -type f | LC_ALL=C sort | xargs; cat build/x"); err != nil || got != "./:new ./a ./build/x\nhere" {
		t.Errorf("got %v, and %q", err, got)
	}
}

func TestIgnoredFilesDoNotTravel(t *testing.T) {
	for name, setUp := range map[string]string{
		"by a nested repository":       "git init -q; git init -q d; echo .env > d/.git/info/exclude; touch d/.env d/a",
		"in a folder that was a file":  "git init -q; touch d; git add d; rm d; mkdir d; echo .env > .git/info/exclude; touch d/.env d/a",
		"behind a link, once a folder": "git init -q; mkdir d e; touch d/a e/.env; git add .; mv e .git/e; ln -s .git/e e; echo e > .git/info/exclude",
	} {
		if _, seen, err := trip(t, setUp, "find . -name .git -prune -o -type f -print", ""); seen != "./d/a" || err != nil {
			t.Errorf("%s: the node saw %q; %v", name, seen, err)
		}
	}
}

func TestAFileStopsTravellingOnceItIsIgnored(t *testing.T) {
	r, f := must(Open(t.TempDir(), nil)), Folder{Dir: t.TempDir(), Project: true, KeepIndex: true}
	sh(t, f.Dir, "touch large")
	must(r.Snapshot(t.Context(), f))
	sh(t, f.Dir, "echo large > .gitignore")
	if got := must(r.git(t.Context(), call{}, "ls-tree", "--name-only", must(r.Snapshot(t.Context(), f)))); got != ".gitignore" {
		t.Errorf("got %q", got)
	}
}

func TestNothingTravelsFromARepositoryThatCannotBeRead(t *testing.T) {
	r, f := must(Open(t.TempDir(), nil)), Folder{Dir: t.TempDir(), Project: true}
	sh(t, f.Dir, "git init -q; echo .env > .git/info/exclude; touch .env; echo damaged > .git/index")
	if _, err := r.Snapshot(t.Context(), f); err == nil || !strings.Contains(err.Error(), "index") {
		t.Errorf("got %v", err)
	}
}

func TestPruningFreesWhatIsUnwantedAndBreaksNothing(t *testing.T) {
	ctx := t.Context()
	r, f := must(Open(t.TempDir(), nil)), Folder{Dir: t.TempDir(), Project: true, KeepIndex: true}
	commits := map[string]string{}
	for _, name := range []string{"wanted", "unwanted"} {
		sh(t, f.Dir, "echo "+name+" > "+name+"; touch -t 202001010000 "+name)
		commits[name] = must(r.Commit(ctx, must(r.Snapshot(ctx, f)), ""))
		must(0, r.SetRef(name, commits[name]))
	}
	sh(t, r.dir, "find objects -type f -exec touch -t 202001010000 {} +")
	must(0, r.Prune(ctx, func(name string, _ time.Duration) bool { return name == "wanted" }))
	for name, commit := range commits {
		if _, err := r.git(ctx, call{}, "cat-file", "-e", commit); (err == nil) != (name == "wanted") {
			t.Errorf("looking for the %s commit gave %v", name, err)
		}
	}
	sh(t, f.Dir, "touch new")
	if got := must(r.git(ctx, call{}, "show", must(r.Snapshot(ctx, f))+":unwanted")); got != "unwanted" {
		t.Errorf("got %q", got)
	}
}

func TestOpeningClearsTheLockOfAGitThatWasKilled(t *testing.T) {
	dir, f := filepath.Join(t.TempDir(), "state [1]"), Folder{Dir: t.TempDir(), KeepIndex: true}
	index, done := must(Open(dir, nil)).index(f)
	done()
	must(0, os.WriteFile(index+".lock", nil, 0o600))
	sh(t, f.Dir, "touch a")
	if _, err := must(Open(dir, nil)).Snapshot(t.Context(), f); err != nil {
		t.Error(err)
	}
}
