// Package ollama runs the real Ollama for tests, and makes tiny models for it that need no download.
// e2e/tools/conda.sh installs it.
package ollama

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"oyakata/internal/text"
)

// Server is an Ollama on loopback, with its cloud turned off.
type Server struct {
	// URL is the root, without /api or /v1.
	URL string

	t       testing.TB
	program string
	env     []string
}

// Start runs an Ollama with no models until the test ends. A failed test logs the end of its log.
func Start(t testing.TB) *Server {
	t.Helper()
	return StartWith(t, t.TempDir())
}

// StartWith is Start with the models in an Ollama model folder, such as .tools/ollama-models.
func StartWith(t testing.TB, modelsDir string) *Server {
	t.Helper()
	models, err := filepath.Abs(modelsDir)
	if err == nil {
		_, err = os.Stat(models)
	}
	if err != nil {
		t.Fatalf("no model folder; e2e/tools/eval-model.sh makes one: %v", err)
	}
	home := t.TempDir()
	s := &Server{t: t, program: findProgram(t), env: []string{
		"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH"),
		"OLLAMA_MODELS=" + models, "OLLAMA_NO_CLOUD=1", "OLLAMA_NOPRUNE=1",
	}}
	log, err := os.Create(filepath.Join(home, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	logged := func() string {
		data, _ := os.ReadFile(log.Name()) // what is missing shows as a failure to start
		return string(data)
	}

	cmd := s.command("127.0.0.1:0", "serve")
	cmd.Stdout, cmd.Stderr = log, log
	ownGroup(cmd)
	if err := cmd.Start(); err != nil {
		t.Fatalf("start Ollama: %v", err)
	}
	t.Cleanup(func() {
		killGroup(cmd.Process)
		_ = cmd.Wait() // it was killed
		if t.Failed() {
			t.Logf("Ollama's log ends:\n%s", text.LastLines(logged(), 25))
		}
	})

	listening := regexp.MustCompile(`Listening on (127\.0\.0\.1:\d+) `)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if found := listening.FindStringSubmatch(logged()); found != nil {
			s.URL = "http://" + found[1]
			s.run("list") // answered once it serves
			return s
		}
	}
	t.Fatal("Ollama did not start to listen")
	return nil
}

func (s *Server) command(host string, args ...string) *exec.Cmd {
	cmd := exec.Command(s.program, args...)
	cmd.Env = append([]string{"OLLAMA_HOST=" + host}, s.env...)
	return cmd
}

// run runs Ollama's own client against the server.
func (s *Server) run(args ...string) {
	s.t.Helper()
	if out, err := s.command(s.URL, args...).CombinedOutput(); err != nil {
		s.t.Fatalf("ollama %s: %v\n%s", strings.Join(args, " "), err, text.LastLines(text.Plain(string(out)), 5))
	}
}

// findProgram looks upwards from the test's folder, so that it also serves tests without testkit.Main.
func findProgram(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		program := filepath.Join(dir, ".tools", "ollama", "bin", "ollama")
		if _, err := os.Stat(program); err == nil {
			return program
		}
	}
	t.Fatal("Ollama is not installed; run e2e/tools/conda.sh ollama")
	return ""
}
