package copies

import (
	"errors"
	"testing"

	"oyakata/internal/workspace"
)

func TestAWholeCopyShowsTheMergedFilesAndThenItsOwnAgain(t *testing.T) {
	f := setup(t, files{"poem": poem, "old/name": "x\n", ".gitignore": "ignored\n"})
	j := f.start("t")
	j.edit("poem", "2", "task")
	j.write(files{"ignored": "installed\n"})
	j.save()
	own, patch := j.all(), j.diff(true)
	_, err := j.copy().Land(ctx, Landing{MustBeChecked: true, DryRun: true})
	check(t, err)

	f.edit("poem", "8", "operator")
	f.remove("old")
	f.write(files{"new/name": "x\n"})
	before := f.everything()
	_, err = j.copy().Land(ctx, Landing{MustBeChecked: true})
	unchecked, ok := errors.AsType[*UncheckedError](err)
	if !ok {
		t.Fatalf("got %v", err)
	}
	sameNames(t, unchecked.Files, "new/name", "old/name", "poem")
	sameFiles(t, f.everything(), before)

	_, err = j.copy().EnterMerged(ctx, unchecked.Tree, workspace.Apart)
	check(t, err)
	j.has(files{"poem": "1\ntask\n3\n4\n5\n6\n7\noperator\n9\n", "new/name": "x\n", "ignored": "installed\n", ".gitignore": "ignored\n"})
	equal(t, exists(j.dir+"/old"), false)
	j.write(files{"artefact": "by the check\n"})
	equal(t, j.diff(true), patch)
	f.open(f.dir)
	check(t, j.copy().EndAttempt(ctx))
	sameFiles(t, j.all(), own)

	_, err = j.copy().Land(ctx, Landing{MustBeChecked: true, Checked: unchecked.Tree})
	check(t, err)
	f.has(files{"poem": "1\ntask\n3\n4\n5\n6\n7\noperator\n9\n", "new/name": "x\n", ".gitignore": "ignored\n"})
}
