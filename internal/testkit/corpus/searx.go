package corpus

import (
	"crypto/rand"
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"gopkg.in/yaml.v3"

	"oyakata/internal/text"
)

const (
	searxProgram    = "/usr/bin/searx-run"
	exampleSettings = "/usr/share/doc/searx/examples/settings.yml"
)

//go:embed query.sql
var query string

// startSearx returns at once. await returns the address when searx listens.
func startSearx(t testing.TB, dir, database string) (await func() string) {
	t.Helper()
	log, err := os.Create(filepath.Join(dir, "searx.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	logged := func() string {
		data, _ := os.ReadFile(log.Name()) // what is missing shows as a failure to start
		return string(data)
	}

	cmd := exec.Command(searxProgram)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.Env = []string{"HOME=" + dir, "TMPDIR=" + dir, "PATH=/usr/bin:/bin", "LANG=C.UTF-8", "SEARX_SETTINGS_PATH=" + writeSettings(t, dir, database)}
	dieWithTest(cmd)
	if err := cmd.Start(); err != nil {
		t.Fatalf("start searx: %v", err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait() // its log says why
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended
		<-ended
		if t.Failed() {
			t.Logf("searx's log ends:\n%s", text.LastLines(logged(), 25))
		}
	})

	return func() string {
		t.Helper()
		listening := regexp.MustCompile(`Running on (http://127\.0\.0\.1:\d+)\D`)
		deadline := time.After(time.Minute)
		for {
			if found := listening.FindStringSubmatch(logged()); found != nil {
				return found[1]
			}
			select {
			case <-ended:
				t.Fatal("searx ended before it listened")
			case <-deadline:
				t.Fatal("searx did not start to listen")
			case <-time.After(20 * time.Millisecond):
			}
		}
	}
}

// writeSettings replaces the whole of the example's engine list, which would query the internet.
func writeSettings(t testing.TB, dir, database string) string {
	t.Helper()
	var settings map[string]any
	data, err := os.ReadFile(exampleSettings)
	if err == nil {
		err = yaml.Unmarshal(data, &settings)
	}
	server, ok := settings["server"].(map[string]any)
	if !ok {
		t.Fatalf("no server section in %s: %v", exampleSettings, err)
	}
	server["bind_address"], server["port"], server["secret_key"] = "127.0.0.1", 0, rand.Text()
	delete(settings, "checker")
	settings["enabled_plugins"] = []string{}
	settings["engines"] = []map[string]any{{
		"name": "corpus", "engine": "sqlite", "shortcut": "c", "categories": "general", "timeout": 20.0,
		"database": database, "query_str": query, "limit": 20, "result_template": "default.html",
	}}
	file := filepath.Join(dir, "settings.yml")
	if data, err = yaml.Marshal(settings); err == nil {
		err = os.WriteFile(file, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file
}
