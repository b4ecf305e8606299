//go:build e2e && linux

package install_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"oyakata/internal/testkit"
	"oyakata/internal/testkit/product"
)

func TestABuildWithoutCgoSaysHowToMendIt(t *testing.T) {
	dir := t.TempDir()
	build(t, testkit.Root(), `CGO_ENABLED=0 go build -o "$1/" ./cmd/oyakata`, dir)
	doctor := exec.Command(filepath.Join(dir, "oyakata"), "doctor")
	doctor.Dir, doctor.Env = dir, []string{"HOME=" + t.TempDir(), "PATH=" + dir, "OLLAMA_HOST=127.0.0.1:1"}
	o := product.Finish(doctor)
	product.Contains(t, o.Out, "fail  program", "CGO_ENABLED=1")
	if o.Code != 1 {
		t.Errorf("exit %d", o.Code)
	}
	tasks := exec.Command(doctor.Path, "tasks")
	tasks.Dir, tasks.Env = doctor.Dir, doctor.Env
	product.Contains(t, product.Finish(tasks).Err, "install a C compiler")
}
