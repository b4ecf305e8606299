package policy

import (
	"regexp"
	"strings"
	"testing"

	"oyakata/internal/api"
)

func TestTheZeroValuesRefuse(t *testing.T) {
	if Allow(api.Caller{}, ListTasks, "look") == nil || Allow(api.Caller{Role: api.Operator}, 0, "look") == nil {
		t.Error("something was allowed by default")
	}
}

var rules = Rules{Root: "/project", Classes: []Class{
	{Name: "public", Workers: []string{"gemini"}},
	{Name: "internal", Workers: []string{"qwen", "gemma"}, LocalOnly: true, Patterns: []*regexp.Regexp{regexp.MustCompile(`EMP-\d{4}`)}},
	{Name: "personal", Workers: []string{"gemma"}, LocalOnly: true, Withhold: true, Paths: []string{"data/customers/**"}, Detect: []string{"card"}},
}}

func TestRouting(t *testing.T) {
	for _, c := range []struct {
		label, prompt, file, worker string
		locality                    api.Locality
		want                        string
	}{
		{"", "", "", "gemini", api.Cloud, "public"},
		{"", "", "", "shell", api.Cloud, ""},
		{"INTERNAL", "", "", "qwen", api.Local, "internal"},
		{"public", "ＥＭＰ－１２３４", "./data/customers/a.csv", "gemma", api.Local, "internal,personal"},
		{"", "", "", "claude", api.Cloud, "refused: (rule: public: unlabelled): the allowed workers are gemini"},
		{"internal", "", "", "shell", api.Local, "refused: the allowed workers are qwen, gemma"},
		{"internal", "read data/customers/a.csv", "", "qwen", api.Local, "refused: personal: paths data/customers/**): the allowed workers are gemma"},
		{"public", "4111 1111 1111 1111", "", "gemini", api.Cloud, "refused: (rule: personal: detect card)"},
		{"", "EMP-1234", "", "gemini", api.Cloud, "refused: patterns[0]"},
		{"internal", "", "", "qwen", api.Cloud, "refused: is not local"},
		{"intrenal", "", "", "qwen", api.Local, "refused: did you mean internal"},
	} {
		label := rules.Classify(Label{}.With(c.label, "data_class"), strings.Fields(c.file), c.prompt)
		got, err := rules.Route(label, c.worker, c.locality, c.worker == "shell")
		words, refuse := strings.CutPrefix(c.want, "refused: ")
		if refuse && (api.CodeOf(err) != api.Refused || !strings.Contains(err.Error(), words) || c.prompt != "" && strings.Contains(err.Error(), c.prompt)) ||
			!refuse && (err != nil || got.Classes != c.want) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
	if got, err := (Rules{}).Route(Label{}.With("Public", "data_class"), "gemini", api.Cloud, false); got.Classes != Public || err != nil {
		t.Errorf("with no classes: got %q, %v", got, err)
	}
}

func TestALocalWorkerSeesOnlyWhatItsOwnResultWouldKeepWithheld(t *testing.T) {
	worker := func(withheld string) Reader {
		return Reader{api.Caller{Role: api.Worker, Locality: api.Local}, withheld}
	}
	if worker("").Sees("a") || worker("a").Sees("a,b") || !worker("a,b").Sees("b") || (Reader{}).Sees("a") {
		t.Error("a reader was judged wrongly")
	}
}
