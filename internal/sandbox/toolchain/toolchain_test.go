package toolchain_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"oyakata/internal/environ"
	"oyakata/internal/sandbox"
	"oyakata/internal/sandbox/toolchain"
)

// find makes the files, which are executable, runs a script, and looks for tools. ~ stands for the home.
func find(t *testing.T, files, script string, overlay bool, env ...string) (home string, tools toolchain.Tools) {
	base, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	home = filepath.Join(base, "home")
	cmd := exec.Command("sh", "-ec", `mkdir home; cd home; for f in `+files+`; do mkdir -p "$(dirname $f)"; touch $f; chmod +x $f; done; `+script)
	cmd.Dir = base
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	env = append(env, "HOME=~")
	for i := range env {
		env[i] = strings.ReplaceAll(env[i], "~", home)
	}
	mayShow := func(path string) bool { return !sandbox.Within(home, path) }
	return home, toolchain.Find(toolchain.Search{Env: env, MayShow: mayShow, Overlay: overlay})
}

func TestToolsAreShownWithoutWhatLiesBesideThem(t *testing.T) {
	const wanted = `.local/bin/own .local/lib/python3/site.py bin/script .nvm/nvm.sh .cargo/config.toml .local/share/uv/python/3/bin/python
		npm/lib/node_modules/tool/cli.js npm/lib/node_modules/dependency/index.js go1/bin/go go1/src/runtime/a go1/pkg/tool/a go1/VERSION
		venv/bin/lint venv/pyvenv.cfg venv/lib/a python/bin/python3 python/lib/a certificates/ca.pem`
	const unwanted = `.ssh/id .npmrc .netrc .gitconfig .cargo/credentials.toml .local/share/keyrings/a .local/share/uv/credentials/a
		.config/pip/pip.conf lib/notes share/notes npm/notes venv/notes certificates/key.pem notes/list`
	home, tools := find(t, strings.ReplaceAll(wanted+" "+unwanted, "\n", " "),
		`ln -s "$PWD/npm/lib/node_modules/tool/cli.js" "$PWD/venv/bin/lint" "$PWD/notes" .local/bin; ln -s "$PWD/python/bin/python3" venv/bin/python`,
		true, "PATH=~/.local/bin:~/bin:~/go1/bin:~:.:/usr/bin", "SSL_CERT_FILE=~/certificates/ca.pem")
	expectShown(t, home, tools, wanted, unwanted)
}

func TestOfACloneOnThePathOnlyTheProgramsAreShown(t *testing.T) {
	const wanted = "app/bin/run scripts/deploy .manager/bin/pick .manager/libexec/pick"
	const unwanted = "app/lib/source.rb app/share/notes scripts/.env scripts/private/key"
	home, tools := find(t, wanted+" "+unwanted, "chmod -x scripts/.env; for d in app scripts .manager; do git init -q $d; done",
		true, "PATH=~/app/bin:~/scripts:~/.manager/bin")
	expectShown(t, home, tools, wanted, unwanted)
}

func expectShown(t *testing.T, home string, tools toolchain.Tools, wanted, unwanted string) {
	t.Helper()
	for i, shown := range tools.Read {
		tools.Read[i], _, _ = sandbox.Trace(shown)
	}
	for files, want := range map[string]bool{wanted: true, unwanted: false} {
		for file := range strings.FieldsSeq(files) {
			if got := slices.ContainsFunc(tools.Read, func(shown string) bool { return sandbox.Within(filepath.Join(home, file), shown) }); got != want {
				t.Errorf("%s: shown is %t", file, got)
			}
		}
	}
}

func TestCachesFollowTheirVariables(t *testing.T) {
	const files = "modules/a xdg/go-build/a .npm/_cacache/a ../cargo/registry/a .config/go/env"
	const script = `printf 'GOMODCACHE=%s/modules\nGOFLAGS=-mod=mod\nGOPROXY=https://me:secret@example.invalid\n' "$PWD" > .config/go/env`
	env := []string{"XDG_CACHE_HOME=~/xdg", "CARGO_HOME=~/../cargo", "PIP_CACHE_DIR=~/missing", "PIP_INDEX_URL=https://example.invalid", "OTHER=1"}
	for overlay, want := range map[bool]string{
		true:  "[{/home/modules /home/modules} {/cargo/registry /cargo/registry} {/home/.npm/_cacache /home/.npm/_cacache} {/home/xdg/go-build /home/.cache/go-build}] [/cargo]",
		false: "[{/home/modules /home/modules} {/cargo/registry /cargo/registry}] [/cargo]",
	} {
		home, tools := find(t, files, script, overlay, env...)
		if got := strings.ReplaceAll(fmt.Sprint(tools.Caches, tools.Homes), filepath.Dir(home), ""); got != want {
			t.Errorf("got %s", got)
		}
		for name, want := range map[string]bool{
			"GOMODCACHE": true, "GOFLAGS": true, "CARGO_HOME": true, "PIP_INDEX_URL": true, "GOPROXY": false, "PIP_CACHE_DIR": false, "XDG_CACHE_HOME": false, "OTHER": false,
		} {
			if _, set := environ.Lookup(tools.Env, name); set != want {
				t.Errorf("%s: set is %t", name, set)
			}
		}
	}
}
