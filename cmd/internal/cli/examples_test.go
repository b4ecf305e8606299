package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"oyakata/cmd/internal/config"
	"oyakata/cmd/internal/hub"
	"oyakata/cmd/internal/plan"
)

var (
	yamlFence = regexp.MustCompile("(?im)^[ \t>]*(```+|~~~+) *ya?ml\\b")
	yamlBlock = regexp.MustCompile("(?ms)^```yaml\n(.*?)^```$")
)

// Every YAML block in the manual is an AGENT.yaml that sets something, or a plan.
func TestDocumentedExamplesLoad(t *testing.T) {
	readmes, _ := filepath.Glob("../../../README*.md")
	pages, _ := filepath.Glob("../../../docs/*.md")
	configs, plans := 0, 0
	for _, page := range slices.Concat(readmes, pages) {
		data, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		blocks := yamlBlock.FindAllSubmatchIndex(data, -1)
		if len(blocks) != len(yamlFence.FindAll(data, -1)) {
			t.Errorf("%s: a YAML block is not checked: open it with ```yaml at the start of a line", page)
		}
		for _, at := range blocks {
			line, file := 1+strings.Count(string(data[:at[0]]), "\n"), filepath.Join(t.TempDir(), config.FileName)
			if err := os.WriteFile(file, data[at[2]:at[3]], 0o600); err != nil {
				t.Fatal(err)
			}
			cfg, notConfig := hub.LoadConfig(file)
			_, notPlan := plan.Load(file, plan.Options{IsScript: func(worker string) bool { return worker == "shell" }})
			switch {
			case notPlan == nil:
				plans++
			case notConfig != nil:
				t.Errorf("%s:%d is neither an AGENT.yaml:\n%v\nnor a plan:\n%v", page, line, notConfig, notPlan)
			case len(config.Changes(nil, cfg)) == 0:
				t.Errorf("%s:%d sets nothing", page, line)
			default:
				configs++
			}
		}
	}
	if len(readmes) == 0 || configs == 0 || plans == 0 {
		t.Errorf("found %d READMEs, %d configurations and %d plans", len(readmes), configs, plans)
	}
}
