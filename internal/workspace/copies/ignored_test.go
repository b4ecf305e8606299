package copies

import (
	"os"
	"testing"

	"oyakata/internal/atomicfile"
	"oyakata/internal/shim"
	"oyakata/internal/workspace"
	"oyakata/internal/workspace/listing"
)

func TestUndoCoversLandedFilesThatGitIgnores(t *testing.T) {
	f := setup(t, files{".gitignore": "build/\n"})
	f.write(files{"notes.log": "mine\n", "build/other": "o"})
	before := f.all()
	j := f.start("a")
	j.write(files{".gitignore": "build/\n*.log\n", "notes.log": "mine\nmore\n", "build/forced": "f"})
	j.git("add", "-f", "build/forced")
	j.save()
	sameNames(t, j.accept(), ".gitignore", "build/forced", "notes.log")
	landed := f.all()
	j.undo()
	f.has(before)
	_, err := j.copy().Redo(ctx)
	check(t, err)
	f.has(landed)
}

func TestUndoInPlaceIsNotMisledByNewIgnoreRules(t *testing.T) {
	f := setup(t, files{".gitignore": ".env\nkey\n", "sub/.gitignore": "cache/\n"})
	f.write(files{".env": "secret", "key": "k", "sub/cache/x": "x", "kept.log": "k", "edited.log": "mine"})
	before := f.all()
	task := InPlace{f.job("a").copy().Task, Always}
	_, err := task.Prepare(ctx, workspace.Attempt{Number: 1})
	check(t, err)
	f.write(files{".gitignore": "*.log\nkey\n", "edited.log": "theirs", "new": "n"})
	f.remove("sub/.gitignore")
	f.git("add", "-f", "key")
	saved, err := task.Save(ctx, 1)
	check(t, err)
	sameNames(t, saved.Files, ".gitignore", "edited.log", "new", "sub/.gitignore")
	_, err = task.Undo(ctx)
	check(t, err)
	f.has(before)
}

func TestIgnoredFilesOfTheOperatorsAreNeverTakenForTheWorkers(t *testing.T) {
	f := setup(t, files{".gitignore": ".env\ndeps/\nout/\n", ".worktreeinclude": ".env\ndeps/\n"})
	f.write(files{".env": "secret", "deps/x": "x"})
	j := f.done("a", files{"out/made": "m", "work": "w"})
	j.ensure()
	j.write(files{".gitignore": "\n"})
	sameNames(t, j.save().Files, ".gitignore", "out/made", "work")
	sameNames(t, j.accept(), ".gitignore", "out/made", "work")
}

func TestWhatATaskWritesInAMountedFolderOutlivesItsFollowUps(t *testing.T) {
	f := setup(t, files{".gitignore": "huge/\n"})
	f.write(files{"huge/given": "g"})
	// A folder that was too large once is not counted again.
	known := listing.Listing{Large: []string{"huge"}, Label: shim.BootID()}
	check(t, os.MkdirAll(f.file(), 0o700))
	check(t, known.Save(f.file("base.listing"), atomicfile.Unsynced))
	j, written := f.job("a"), files{}
	for _, name := range []string{"first", "second", "third"} {
		_, err := j.copy().Prepare(ctx, workspace.Attempt{Number: j.attempts + 1, Layout: workspace.Mounted})
		check(t, err)
		place, err := j.copy().Enter(ctx, false)
		check(t, err)
		upper := folder{t: t, dir: place.View.Large[0].Folder}
		upper.has(written)
		written[name] = name
		upper.write(files{name: name})
		if name != "first" { // the first leaves nothing pending, so its copy is freed
			j.write(files{name: name})
		}
		sameNames(t, j.save().LeftOut, "huge/")
		check(t, j.copy().EndAttempt(ctx))
	}
	j.accept()
	j.show().sub("huge").has(written)
}
