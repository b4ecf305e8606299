// Package hub_test drives the built programs as a user with no agent CLI would.
package hub_test

import (
	"os"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"oyakata/internal/testkit/product"
)

func TestMain(m *testing.M) { os.Exit(product.Run(m.Run)) }

// TestScripts runs the scenarios in testdata. `exits N ARGS` runs oyakata and expects that code.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			p := product.New(t, "")
			env.Vars = append(env.Vars, p.Env...)
			env.Defer(func() { p.Try("cancel", "--all"); p.Try("stop") })
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				got := 0
				if failed, ok := ts.Exec("oyakata", args[1:]...).(interface{ ExitCode() int }); ok {
					got = failed.ExitCode()
				}
				if strconv.Itoa(got) != args[0] {
					ts.Fatalf("exit %d, want %s", got, args[0])
				}
			},
		},
	})
}
