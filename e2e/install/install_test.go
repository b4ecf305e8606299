//go:build e2e && linux

// Package install_test installs what is committed in each way that the README gives, and uses it.
package install_test

import (
	"debug/elf"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"oyakata/internal/testkit"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/termtest"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// user is an ordinary one, in a project of their own, with the programs of one prefix.
type user struct {
	t   *testing.T
	dir string
	env []string
}

func newUser(t *testing.T, base, prefix, project string) user {
	home, _ := os.MkdirTemp(base, "home")
	noModel := httptest.NewServer(http.NotFoundHandler()) // so that the machine's usual ports are never tried
	t.Cleanup(noModel.Close)
	u := user{t, filepath.Join(home, project), []string{"HOME=" + home, "PATH=" + prefix + "/bin:" + base + "/system", "LANG=C.UTF-8", "TERM=xterm-256color", "OLLAMA_HOST=" + noModel.URL}}
	build(t, home, `mkdir -p "$1"; [ "$(id -u)" != 0 ] || chown -R 65534:65534 .`, u.dir)
	t.Cleanup(func() { product.Finish(u.command("oyakata cancel --all; oyakata stop")) })
	return u
}

func (u user) command(script string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-ec", script)
	if os.Geteuid() == 0 {
		cmd = exec.Command("setpriv", append([]string{"--reuid=65534", "--regid=65534", "--clear-groups"}, cmd.Args...)...)
	}
	cmd.Dir, cmd.Env = u.dir, u.env
	return cmd
}

func (u user) sh(script string) string {
	u.t.Helper()
	o := product.Finish(u.command(script))
	if o.Code != 0 {
		u.t.Fatalf("%s: exit %d\n%s%s", script, o.Code, o.Out, o.Err)
	}
	return o.Out
}

// build runs a script as whoever runs the tests.
func build(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func isStripped(t *testing.T, program string) bool {
	t.Helper()
	f, err := elf.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	return f.Section(".symtab") == nil && f.Section(".debug_info") == nil
}

func TestEachWayOfInstalling(t *testing.T) {
	base := t.TempDir()
	// The system's programs that the user needs, and so no agent CLI that this machine may have.
	build(t, base, `chmod 755 . ..; mkdir system archive
		for name in sh bash git sleep grep cut; do ln -s "$(command -v $name)" system; done
		git clone -q "file://$1" checkout; cd checkout
		export GOPROXY=off
		make -s install PREFIX="$2/my tools" dist
		GOBIN="$2/go/bin" go install ./cmd/...
		cd dist; sha256sum --quiet -c SHA256SUMS
		tar -C ../../archive --strip-components=1 -xf *.tar.gz; dpkg-deb -x *.deb ../../deb; dpkg-deb -e *.deb ../../control
		cd ../..; rm -rf checkout`, testkit.Root(), base)

	// The AppArmor profile is installed only where AppArmor can read it, and goes with the package.
	build(t, base, `export DPKG_ROOT="$PWD/deb"; profile=deb/etc/apparmor.d/oyakata
		mkdir -p deb/etc/apparmor.d/abi; control/postinst configure; test ! -e $profile
		touch deb/etc/apparmor.d/abi/4.0; control/postinst configure; grep -q userns, $profile
		control/postrm upgrade; test -e $profile; control/postrm remove; test ! -e $profile`)

	for prefix, project := range map[string]string{
		"my tools": "my 計画", "go": "plain", "archive": strings.Repeat(strings.Repeat("長", 60)+"/", 10), "deb/usr": "it's $HOME",
	} {
		t.Run(prefix, func(t *testing.T) {
			prefix := filepath.Join(base, prefix)
			u := newUser(t, base, prefix, project)
			u.sh("git init -q; oyakata init; git add .; git -c user.name=test -c user.email=test@example.com commit -qm first; hermes init; oyakata doctor")
			term := termtest.Start(t, u.command("exec start_master"))
			term.WaitFor("You are the master")
			term.Submit(`oyakata delegate -w shell --workspace worktree --wait 'echo $((6*7)) > n' && oyakata accept 1 && echo "it is $(grep . n)"`)
			term.WaitFor("it is 42")

			// The programs are replaced under a task that is running, and under its hub.
			u.sh(`oyakata delegate -w shell 'echo > began; until [ -e go ]; do sleep 0.02; done; oyakata post still; echo outlived'; until [ -e began ]; do sleep 0.02; done`)
			build(t, prefix+"/bin", `for name in *; do cp -Pp $name new; mv new $name; done`)
			product.Contains(t, u.sh(`oyakata delegate -w shell --wait 'echo old hub'; oyakata stop; oyakata tasks; echo > go; oyakata wait 2; oyakata result 2`), "\nold hub\n", "\noutlived\n")

			if strings.HasSuffix(prefix, "/go") {
				return
			}
			if target, err := os.Readlink(prefix + "/bin/start_master"); target != "oyakata" {
				t.Errorf("start_master is not a link to oyakata: %q, %v", target, err)
			}
			isRelease := !strings.HasSuffix(prefix, "/my tools")
			for _, program := range []string{"oyakata", "hermes"} {
				if stripped := isStripped(t, prefix+"/bin/"+program); stripped != isRelease {
					t.Errorf("%s: stripped is %t, want %t", program, stripped, isRelease)
				}
			}
			pages := build(t, prefix+"/share", `gzip -cdf man/man1/*; ls bash-completion/completions zsh/* fish/* doc/oyakata/docs; bash -n bash-completion/completions/oyakata`)
			product.Contains(t, pages, `.SS "oyakata node invite"`, ".TP\n"+`\fB\&\-\-workspace string\fR`, `.SS "hermes run"`, ".TH start_master", "_oyakata", "hermes.fish", "nodes.md")
		})
	}
}
