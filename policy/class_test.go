package policy

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestLinksDoNotTakeAFileOutOfItsClass(t *testing.T) {
	top, _ := filepath.EvalSymlinks(t.TempDir())
	root := filepath.Join(top, "実 体")
	for _, dir := range []string{"store/c", "hr", "src"} {
		if err := os.MkdirAll(filepath.Join(root, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{top + "/link": root, root + "/顧客": "store/c", root + "/staff": "hr"} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	r := Rules{Root: root, Classes: []Class{{Name: "pi", Paths: []string{"顧客/**"}}, {Name: "hr", Paths: []string{top + "/link/hr/*.csv"}}}}.FollowLinks()
	for name, want := range map[string]string{
		"store/c/new.csv": "pi", top + "/link/顧客/a.csv": "pi", "hr/a.csv": "hr", "staff/a.csv": "hr", "hr/a.md": "", top + "/link/src/a.go": "", "store/d": "",
	} {
		asFile, asText := r.Classify(Label{}, []string{name}), r.Classify(Label{}, nil, "次の「"+name+"」を読んで")
		if asFile.Classes != want || asText.Classes != want {
			t.Errorf("%s: got %+v and %+v", name, asFile, asText)
		}
	}
	if got := r.Classify(Label{}, nil, "要約は"+top+"/link/顧客/a.csvから"); got.Classes != "pi" {
		t.Errorf("got %+v", got)
	}
	if !r.Classified("store/c/a.csv") || !r.Classified("hr/a.csv") || r.Classified("store/d") {
		t.Error("git and the watcher, which give real paths, would be told wrongly")
	}
}

func TestATaskWritesOnlyWhereAllOfItsClassesHold(t *testing.T) {
	var r Rules
	for name, pattern := range map[string]string{"all": "data/**", "hr": "data/hr/**", "sales": "sales/**"} {
		r.Classes = append(r.Classes, Class{Name: name, Paths: []string{pattern}, LocalOnly: true, Withhold: true})
	}
	for set, want := range map[string][]string{"sales": {"sales/**"}, "all,hr": {"data/hr/**"}, "all,sales": nil} {
		if got := r.Confine(set); !slices.Equal(got.Writable, want) || len(got.Own) != len(classNames(set)) {
			t.Errorf("%s: got %+v", set, got)
		}
	}
}
