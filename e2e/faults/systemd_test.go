//go:build e2e && linux

package faults

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"oyakata/internal/testkit/product"
)

func TestSystemdAcceptsTheUnit(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"plain", "my 計画", "100% of %h", "$HOME and ${HOME}", "it's \"quoted\" \\", "line\nbreak\r", "\x8cv\x89\xe6"} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			p := product.In(t, filepath.Join(t.TempDir(), folder), product.New(t, "").Env, "")
			// systemd-analyze looks for the program, which shows that it reads the path as it was meant.
			p.Sh(`cp "$(command -v oyakata)" .`)
			o := product.Finish(p.Program(filepath.Join(p.Dir, "oyakata"), "service"))
			if strings.ContainsAny(folder, "'\n") {
				if o.Code != 2 || !strings.Contains(o.Err, "install oyakata somewhere other") {
					t.Errorf("a program that systemd cannot run: %+v", o)
				}
				o = p.Try("service")
			}
			dir := t.TempDir()
			file := filepath.Join(dir, unitName.FindString(o.Out))
			if err := os.WriteFile(file, []byte(o.Out), 0o644); err != nil {
				t.Fatal(err, o)
			}
			verify := exec.Command("systemd-analyze", "--user", "verify", file)
			verify.Env = []string{"HOME=" + dir, "XDG_RUNTIME_DIR=" + dir}
			// It only warns of lines that it ignores.
			if out, err := verify.CombinedOutput(); err != nil || strings.Contains(string(out), filepath.Base(file)) {
				t.Errorf("systemd-analyze: %v\n%s\n%s", err, out, o.Out)
			}
		})
	}
}
