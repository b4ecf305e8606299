package runnable

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyAScriptsFirstPlainCommandIsJudged(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "my test.sh"), []byte("#!/bin/sh\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	for script, want := range map[string]string{
		"absent":                   "absent is not on PATH",
		"A=1 B= absent --all\n":    "absent is not on PATH",
		"absent|cat":               "absent is not on PATH",
		"absent\ntrue":             "absent is not on PATH",
		`"./no such" x`:            "./no such does not exist",
		"./ x":                     "./ is not a file",
		"'my test.sh'":             "write ./my test.sh",
		`"./my test.sh" --all`:     "",
		"cat x | absent":           "",
		"oyakata post done":        "",
		"cd web && ./absent":       "",
		"if true; then absent; fi": "",
		"[ -f x ]":                 "",
		"! absent":                 "",
		"(absent)":                 "",
		"{ absent; }":              "",
		"f() { true; }; f":         "",
		"f () { true; }; f":        "",
		"# absent\ntrue":           "",
		"PATH=bin absent":          "",
		"A='x absent' true":        "",
		"A=1":                      "",
		"2>&1 true":                "",
		"$HOME/absent":             "",
		"~/absent":                 "",
		`"$TOOL" x`:                "",
	} {
		err := CheckScript(script, dir, []string{"PATH=/usr/bin:/bin"})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", script, err, want)
		}
	}
}
