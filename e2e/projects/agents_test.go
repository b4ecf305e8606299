//go:build e2e && linux

package projects_test

import (
	"slices"
	"strings"
	"testing"

	"oyakata/internal/api"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

func TestEachCLIPassesTheTestsAndFailsThemOnceItBreaksTheCode(t *testing.T) {
	for _, vendor := range []string{"gemini", "claude", "codex", "qwen"} {
		t.Run(vendor, func(t *testing.T) {
			d := newDeveloper(t, "")
			before := takeInventory(t)
			var sources []string
			var runTests []model.Step
			for _, l := range languages {
				sources = append(sources, l.source)
				runTests = append(runTests, model.SlowShell(l.test))
			}
			finish := model.Func(func(*model.Request) model.Step {
				before.expectChanged(t, "while the task ran")
				return model.Say("It is broken now.")
			})
			steps := slices.Concat(runTests, []model.Step{model.Shell(breakCode(sources...))}, runTests, []model.Step{finish})
			script := d.model.On("break the answer", steps...)

			d.Expect(d.Run("delegate", "-w", vendor, "break the answer"), api.Done, "It is broken now.")

			results := script.Last().Results
			first, second := results[:len(languages)], results[len(languages)+1:]
			for i, l := range languages {
				product.Contains(t, first[i], l.passed)
				product.Contains(t, second[i], l.failed)
				product.Contains(t, d.Read(l.source), "6 * 9")
			}
			if all := strings.Join(results, "\n"); strings.Contains(all, "Compiling itoa") {
				t.Errorf("the task did not use the developer's target folder:\n%s", all)
			}
			before.expectChanged(t, "once the task had landed", sources...)
		})
	}
}
