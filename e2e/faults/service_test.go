package faults

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"oyakata/internal/testkit/product"
)

var unitName = regexp.MustCompile(`oyakata-[\w-]+\.service`)

func TestServiceUnit(t *testing.T) {
	t.Parallel()
	plain := product.New(t, "")
	p := product.In(t, filepath.Join(t.TempDir(), "100% \"$HOME\"\r\xff\\", filepath.Base(plain.Dir)), plain.Env, "")
	unit := p.Run("service")
	product.Contains(t, unit, "KillMode=process\n", "Restart=on-failure\n", "StandardError=journal\n",
		`/100%% \"$$HOME\"\x0d\xff\\/my 計画" serve --approved`+"\n", `Environment="OYAKATA_STATE_DIR=`+p.State+`"`)
	if name := unitName.FindString(unit); name == "" || name == unitName.FindString(plain.Run("service")) {
		t.Errorf("two projects in folders of the same name share the unit %q", name)
	}

	// `go install` makes start_master a file of its own, which acts by its name. In a shell master,
	// `oyakata` can be a link to that.
	linked := p.Program("start_master", "service")
	linked.Path = filepath.Join(t.TempDir(), "start_master")
	if err := os.Link(filepath.Join(product.Bin(), "oyakata"), linked.Path); err != nil {
		t.Fatal(err)
	}
	linked.Args[0] = "oyakata"
	product.Contains(t, product.Finish(linked).Out, `ExecStart="@`, `/start_master" oyakata -C `)
}
