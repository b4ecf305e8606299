package api

import (
	"strings"
	"testing"
)

func TestDecodeLosesNothingSilently(t *testing.T) {
	for body, want := range map[string]string{
		`{"prompt": "\ud83d\ude00 \\udcff"}`:                        `😀 \udcff`,
		`{"prompt": "w", "prompt": "x"}`:                            "x",
		`{"prompt": "x", "files": null, "depends_on": ["#7", 8.0]}`: "x",
		`{"promt": "x"}`:             `unknown argument "promt": did you mean prompt`,
		`{"files": "a"}`:             "files takes an array, not string",
		`{"options": {"k": 1}}`:      "options.k takes a string, not number",
		`{"depends_on": ["five"]}`:   "is not an integer",
		`{"prompt": "x"} {}`:         "one JSON object",
		`{"prompt": "\ud83d"}`:       "not valid UTF-8",
		`{"prompt": "\ude00\ud83d"}`: "not valid UTF-8",
		"{\"prompt\": \"\xe3\x81\"}": "not valid UTF-8",
		`{"Prompt": "x"}`:            "did you mean prompt",
		`{"prompt": 7}`:              "prompt takes a string",
		`["prompt"]`:                 "one JSON object",
	} {
		var d Delegation
		if err := Decode([]byte(body), &d); err == nil && d.Prompt != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want %s", body, d.Prompt, err, want)
		}
	}
}

func TestDecodeReadsTheStepsOfAPlan(t *testing.T) {
	var plan Plan
	err := Decode([]byte(`{"steps": [{"name": "a", "prompt": "x"}]}`), &plan)
	if err != nil || plan.Steps[0].Name != "a" || plan.Steps[0].Prompt != "x" {
		t.Errorf("got %+v, %v", plan, err)
	}
	for body, want := range map[string]string{
		`{"steps": [{"prompt": 7}]}`:          "steps.0.prompt takes a string, not number",
		`{"steps": [{"prompt": "\ud83d"}]}`:   "not valid UTF-8",
		`{"steps": [{"chek": "test"}]}`:       `unknown argument "chek": did you mean check`,
		`{"steps": [{}, {"depend_on": [1]}]}`: "did you mean depends_on",
		`{"steps": [{"Name": "a"}]}`:          "did you mean name",
		`{"steps": [{}], "step": 1}`:          "did you mean steps",
	} {
		if err := Decode([]byte(body), &plan); CodeOf(err) != Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", body, err, want)
		}
	}
}

func TestDecodeRefusesAnUnknownKeyInAReloadsConfig(t *testing.T) {
	err := Decode([]byte(`{"config": {"sorce": ""}}`), new(Reload))
	if CodeOf(err) != Invalid || !strings.Contains(err.Error(), "did you mean source") {
		t.Errorf("got %v", err)
	}
}
