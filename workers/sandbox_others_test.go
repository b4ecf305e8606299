package workers

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestProjectsAmongTheSystemsFoldersAreHidden(t *testing.T) {
	opt := realPaths([]string{t.TempDir()})[0]
	usual := sourceFolders
	sourceFolders = []string{opt}
	t.Cleanup(func() { sourceFolders = usual })
	in := func(names ...string) (paths []string) {
		for _, name := range names {
			paths = append(paths, filepath.Join(opt, name))
		}
		return paths
	}
	for _, folder := range in("own/.git", "own/vendored/.git", "clone/.git", "team/app/.git", "tool/.git", "tool/bin", "granted/.git", "known/bin", "plain") {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	host := Host{Root: filepath.Join(opt, "own"), Grants: Grants{Read: in("granted")}}
	b := profileBuilder{Invocation: &Invocation{Launch: Launch{Host: host}}, home: "/home/user"}
	b.hideOtherProjects(append(in("known", "gone"), opt), in("tool/bin", "known/bin"))
	if want := in("known", "clone", "team/app"); !slices.Equal(b.profile.Hide, want) {
		t.Errorf("it hides %v, not %v", b.profile.Hide, want)
	}
}
