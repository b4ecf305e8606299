package plan

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

var noVariables = Options{IsScript: func(worker string) bool { return worker == "shell" }}

func TestEveryFormReadsTheSame(t *testing.T) {
	const list = "worker: Shell\ntimeout: 90\nsteps:\n  - name: 検査\n    prompt: b\n    depends_on: [Build it, lint]\n  - {name: Build it, prompt: a}\n  - {name: lint, prompt: c}\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(list, "\n", "\r\n"))
	for _, source := range []string{list, utf16,
		"tasks:\n  検査: {prompt: b, after: [build it, LINT], worker: shell, timeout: 1m30s}\n  Build it: &a {prompt: a, worker: shell, timeout: 90s}\n  lint: {<<: *a, prompt: c}",
	} {
		p, err := Parse("plan.yaml", []byte(source), noVariables)
		got := ""
		for _, s := range p.Steps {
			got += fmt.Sprintf("%s %s %s %v %q; ", s.Name, s.Worker, s.Prompt, s.TimeoutSec, s.After)
		}
		if want := `build it shell a 90 []; lint shell c 90 []; 検査 shell b 90 ["build it" "lint"]; `; err != nil || got != want {
			t.Errorf("%q:\ngot %s %v", source, got, err)
		}
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for steps, want := range map[string][2]string{
		"- {name: build, prompt: x}\n- {name: b, prompt: x, after: biuld}":        {":4:", "did you mean build"},
		"- {name: a, prompt: x, after: b}\n- {name: b, prompt: x, after: a}":      {":4:", "cycle (a -> b -> a)"},
		"- {name: a, prompt: x, after: a}":                                        {":3:", "cycle (a -> a)"},
		"- {name: a, prompt: x}\n- {name: A, prompt: x}":                          {":4:", "taken by the step on line 3"},
		"- name: a\n  promt: x":                                                   {":4:", "did you mean prompt"},
		"- {prompt: x}":                                                           {":3:", "name"},
		"- {name: a, prompt: x}\n- {name: b, prompt: x, after: a, depends_on: a}": {":4:", "only one"},
		"": {"plan.yaml:", "between 1 and"},
	} {
		if _, err := Parse("plan.yaml", []byte("worker: shell\nsteps:\n"+steps), noVariables); err == nil || !strings.Contains(err.Error(), want[0]) || !strings.Contains(err.Error(), want[1]) {
			t.Errorf("%q: got %v, want %q", steps, err, want)
		}
	}
}
