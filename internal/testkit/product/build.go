package product

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	// binVariable names the folder of programs that a test binary built before it re-executed itself.
	binVariable = "PRODUCT_BIN"
	// prebuiltVariable names a folder of programs that were built with the race detector. Make sets it,
	// so that they are linked once for all packages.
	prebuiltVariable = "OYAKATA_TEST_PROGRAMS"
)

// Bin is the folder of the built programs.
func Bin() string { return os.Getenv(binVariable) }

// Build says how the programs for a package's tests are built. The zero value builds oyakata, and
// start_master as a link to it, with the race detector.
type Build struct {
	// Plain leaves out the race detector, for a package that measures.
	Plain bool
	// Hermes builds the hermes program too.
	Hermes bool
	// FakeClock builds the program that UseFakeClock needs.
	FakeClock bool
}

// Run is Build.Run for the zero Build.
func Run(tests func() int) int { return Build{}.Run(tests) }

// Run builds the programs, calls tests, and returns the exit code for TestMain.
func (b Build) Run(tests func() int) int {
	if Bin() != "" {
		return tests()
	}
	dir, err := os.MkdirTemp("", "oyakata-bin-")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		err = errors.Join(b.into(dir), os.Chmod(dir, 0o755), os.Setenv(binVariable, dir))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot build the programs:", err)
		return 1
	}
	return tests()
}

// into puts the programs in dir.
func (b Build) into(dir string) error {
	programs := []string{"oyakata"}
	if b.Hermes {
		programs = append(programs, "hermes")
	}
	for _, name := range programs {
		if err := b.provide("cmd/"+name, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	if b.FakeClock {
		folder := filepath.Join(dir, fakeClockFolder)
		if err := errors.Join(os.Mkdir(folder, 0o755), b.provide("cmd/internal/fakeclock", filepath.Join(folder, "oyakata"))); err != nil {
			return err
		}
	}
	return os.Symlink("oyakata", filepath.Join(dir, "start_master"))
}

// provide copies the program of a package to a file, or builds it there.
func (b Build) provide(pkg, file string) error {
	if prebuilt := os.Getenv(prebuiltVariable); prebuilt != "" && !b.Plain {
		return copyProgram(filepath.Join(prebuilt, filepath.Base(pkg)), file)
	}
	build := exec.Command("go", "build", fmt.Sprint("-race=", !b.Plain), "-ldflags=-s -w", "-tags=e2e", "-o", file, "oyakata/"+pkg)
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}

func copyProgram(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o755)
}

// plainBin builds the programs without the race detector, once, and returns their folder.
var plainBin = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(Bin(), "plain")
	return dir, Build{Plain: true}.into(dir)
})

// NewPlain is New for a test that bounds the program's memory, which the race detector multiplies.
func NewPlain(t testing.TB, agentYAML string) *Project {
	t.Helper()
	dir, err := plainBin()
	if err != nil {
		t.Fatal("cannot build the programs:", err)
	}
	p := New(t, agentYAML)
	p.useBin(dir)
	return p
}

const fakeClockFolder = "fakeclock"

// UseFakeClock makes the project run a program whose clock is ahead by the last duration that setAhead was
// given. It must come before the hub starts.
func (p *Project) UseFakeClock() (setAhead func(time.Duration)) {
	file := filepath.Join(p.T.TempDir(), "ahead")
	p.Env = append(p.Env, "FAKE_CLOCK="+file)
	p.useBin(filepath.Join(Bin(), fakeClockFolder))
	return func(ahead time.Duration) {
		if err := errors.Join(os.WriteFile(file+".new", []byte(ahead.String()), 0o600), os.Rename(file+".new", file)); err != nil {
			p.T.Error(err)
		}
	}
}

// failOnRaces returns the GORACE variable for a test's processes. When the test ends, it fails if any
// of them has reported a data race. By default the detector would also delay every exit by a second.
func failOnRaces(t testing.TB) string {
	dir := t.TempDir()
	t.Cleanup(func() {
		reports, err := os.ReadDir(dir)
		if err != nil {
			t.Error(err)
		}
		for _, report := range reports {
			text, _ := os.ReadFile(filepath.Join(dir, report.Name()))
			t.Errorf("process %s reported a data race:\n%s", strings.TrimPrefix(report.Name(), "race."), text)
		}
	})
	return `GORACE=atexit_sleep_ms=0 log_path="` + filepath.Join(dir, "race") + `"`
}
