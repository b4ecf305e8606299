package product

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// errorRecorder is a test that keeps its errors instead of failing.
type errorRecorder struct {
	testing.TB
	errors string
}

func (r *errorRecorder) Errorf(format string, args ...any) { r.errors += fmt.Sprintf(format, args...) }

func TestARaceInAChildProcessFailsTheTest(t *testing.T) {
	source := filepath.Join(t.TempDir(), "main.go")
	const racy = "package main\nfunc main() { n, done := 0, make(chan int); go func() { n++; close(done) }(); n++; <-done }\n"
	if err := os.WriteFile(source, []byte(racy), 0o600); err != nil {
		t.Fatal(err)
	}
	recorder := &errorRecorder{}
	t.Run("a name, with punctuation", func(t *testing.T) {
		recorder.TB = t
		cmd := exec.Command("go", "run", "-race", source)
		cmd.Env = append(os.Environ(), failOnRaces(recorder))
		t.Logf("%+v", Finish(cmd))
	})
	Contains(t, recorder.errors, "WARNING: DATA RACE", "main.go")
}
