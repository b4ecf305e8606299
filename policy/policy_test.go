package policy

import (
	"strings"
	"testing"

	"oyakata/internal/api"
)

func TestTheZeroValuesRefuse(t *testing.T) {
	if Allow(api.Caller{}, ListTasks, "look") == nil || Allow(api.Caller{Role: api.Operator}, 0, "look") == nil {
		t.Error("something was allowed by default")
	}
}

func TestRouting(t *testing.T) {
	classes := []Class{
		{Name: "public", Workers: []string{"gemini"}},
		{Name: "internal", Workers: []string{"qwen"}, LocalOnly: true},
		{Name: "personal", Workers: []string{"qwen"}, LocalOnly: true, Withhold: true},
	}
	for _, c := range []struct {
		classes       []Class
		label, worker string
		locality      api.Locality
		exempt        bool
		want          string
	}{
		{nil, "", "gemini", api.Cloud, false, ""},
		{nil, "Public", "gemini", api.Cloud, false, "public"},
		{classes, "", "gemini", api.Cloud, false, "public"},
		{classes, "", "shell", api.Cloud, true, ""},
		{classes, "INTERNAL", "qwen", api.Local, false, "internal"},
		{classes, "", "claude", api.Cloud, false, "refused: the allowed workers are gemini"},
		{classes, "internal", "shell", api.Local, true, "refused: the allowed workers are qwen"},
		{classes, "internal", "qwen", api.Cloud, false, "refused: is not local"},
		{classes, "personal", "qwen", api.Local, false, "refused: must be withheld"},
		{classes, "intrenal", "qwen", api.Local, false, "refused: did you mean internal"},
	} {
		got, err := Route(c.classes, c.label, c.worker, c.locality, c.exempt)
		words, refuse := strings.CutPrefix(c.want, "refused: ")
		if refuse && (api.CodeOf(err) != api.Refused || !strings.Contains(err.Error(), words)) || !refuse && (err != nil || got != c.want) {
			t.Errorf("%q to %s: got %q, %v; want %s", c.label, c.worker, got, err, c.want)
		}
	}
}
