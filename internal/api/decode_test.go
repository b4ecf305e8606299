package api

import (
	"strings"
	"testing"
)

func TestDecodeLosesNothingSilently(t *testing.T) {
	for body, want := range map[string]string{
		`{"prompt": "\ud83d\ude00 \\udcff"}`: `😀 \udcff`,
		`{"prompt": "x", "extra": 1}`:        "x",
		`{"prompt": "\ud83d"}`:               "not valid UTF-8",
		`{"prompt": "\ude00\ud83d"}`:         "not valid UTF-8",
		"{\"prompt\": \"\xe3\x81\"}":         "not valid UTF-8",
		`{"Prompt": "x"}`:                    "did you mean prompt",
		`{"prompt": 7}`:                      "prompt takes a string",
		`["prompt"]`:                         "one JSON object",
	} {
		var d Delegation
		if err := Decode([]byte(body), &d, "extra"); err == nil && d.Prompt != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want %s", body, d.Prompt, err, want)
		}
	}
}
