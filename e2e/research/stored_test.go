package research_test

import (
	"os"
	"path/filepath"
	"testing"

	"oyakata/internal/testkit/product"
)

// Each folder is what a release stored. Never change one: a release with a new format adds another.
func TestWhatAReleaseStoredOpensWhole(t *testing.T) {
	t.Parallel()
	homes, _ := filepath.Glob("testdata/home-*")
	if len(homes) == 0 {
		t.Fatal("there is no stored home")
	}
	for _, home := range homes {
		d := &fixture{Project: product.New(t, "")}
		if err := os.CopyFS(filepath.Join(d.Dir, "home"), os.DirFS(home)); err != nil {
			t.Fatal(err)
		}
		id := d.latest()
		d.must(0, "verify", id)
		d.must(0, "history", "--export", id, "report.md")
		product.Contains(t, d.Read("report.md"), pouch)
		product.Contains(t, d.must(0, "history")+d.must(0, "task", "--list"), "pelican", "done", "アホウドリの翼", "scheduled")
		product.Contains(t, d.must(0, "log", "--task-id", id), "phase=final_report")
	}
}
