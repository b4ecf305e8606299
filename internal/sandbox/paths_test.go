package sandbox_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"oyakata/internal/sandbox"
)

// tree makes files, and links written as "name -> target", in a new folder.
func tree(t *testing.T, entries ...string) string {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	for _, entry := range entries {
		name, target, link := strings.Cut(entry, " -> ")
		path := filepath.Join(top, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755))
		if link {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, nil, 0o644))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return top
}

func TestPatternsBecomeRealPaths(t *testing.T) {
	top := tree(t, "p[1]/data/顧客/a.csv", "p[1]/data/b.csv", "p[1]/.env", "p[1]/odd[x]/f", "home/keys/k", "beside/f",
		"p[1]/link -> ../beside", "p[1]/dangling -> ../later", "p[1]/data/loop -> ..")
	for _, c := range []struct {
		pattern, want string
		exact         bool
	}{
		{"data/顧客/**", "p[1]/data/顧客", true},
		{"./data/顧客/**/*", "p[1]/data/顧客", true},
		{"data/顧客/", "p[1]/data/顧客", true},
		{"data", "p[1]/data", true},
		{`odd\[x\]/**`, "p[1]/odd[x]", true},
		{"~/keys/**", "home/keys", true},
		{"../beside", "beside", true},
		{top + "/beside/**", "beside", true},
		{"link/**", "beside", true},
		{"link", "beside", true},
		{"dangling/**", "later", true},
		{"new/folder/**", "p[1]/new/folder", true},
		{"data/*", "p[1]/data", false},
		{".env", "p[1]/.env", false},
		{"absent", "", false},
		{"**/*.csv", "p[1]/data/b.csv p[1]/data/顧客/a.csv", false},
		{"**/顧客/**", "p[1]/data/顧客", false},
		{"{link,.env}", "beside p[1]/.env", false},
		{"absent/*.csv", "", false},
	} {
		paths, inexact, err := sandbox.Expand(filepath.Join(top, "p[1]"), []string{c.pattern}, []string{"HOME=" + top + "/home"}, true)
		got := strings.ReplaceAll(strings.Join(paths, " "), top+"/", "")
		if err != nil || got != c.want || slices.Contains(inexact, c.pattern) == c.exact {
			t.Errorf("%s gave %q, inexact %q, %v", c.pattern, got, inexact, err)
		}
	}
}

func TestAMissingFolderIsMadeOnlyOnRequest(t *testing.T) {
	top := tree(t)
	paths, inexact, err := sandbox.Expand(top, []string{"data/**"}, nil, false)
	if made, _ := os.ReadDir(top); err != nil || len(paths)+len(inexact)+len(made) > 0 {
		t.Errorf("got %q, %q and %v, and made %v", paths, inexact, err, made)
	}
}

func TestPatternsThatCannotBeHiddenAreRefused(t *testing.T) {
	files := []string{"loop -> loop"}
	for i := range 501 {
		files = append(files, "many/"+strconv.Itoa(i)+".csv")
	}
	top := tree(t, files...)
	for pattern, words := range map[string]string{"": "not a valid", "a[": "not a valid", "~/x": "HOME", "**/*.csv": "in a folder", "loop/**": "links"} {
		if _, _, err := sandbox.Expand(top, []string{pattern}, nil, true); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%q gave %v", pattern, err)
		}
	}
}
