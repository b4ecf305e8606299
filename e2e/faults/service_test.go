package faults

import (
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

	// In a shell master, `oyakata` can be a link to start_master, which acts by its name.
	linked := p.Program("start_master", "service")
	linked.Args[0] = "oyakata"
	product.Contains(t, product.Finish(linked).Out, `ExecStart="@`, `/start_master" oyakata -C `)
}
