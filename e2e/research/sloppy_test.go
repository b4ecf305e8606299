package research_test

import (
	"testing"

	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

func TestAnExampleIsNotTakenForAnAnswer(t *testing.T) {
	d := newFixture(t, "")
	d.web.Add("string", "A string is a sequence of characters in a program.")
	example := model.Say(`{"queries": ["string", "<query 2>"], "findings": [{"source": 0, "quote": "string", "claim": "string"}]}`)
	for _, kind := range []string{model.AskQueries, model.AskFindings, model.AskDraft} {
		d.model.Next(kind, example, example)
	}
	report := d.research("pelican")
	d.searched("pelican")
	product.Contains(t, report, pouch, "The model wrote no summary")
	lacks(t, report, "string")
}

func TestAWrappedDraftIsStillChecked(t *testing.T) {
	for name, draft := range map[string]string{
		"markdown":  "```markdown\nSo [1].\n\nThey sing.\n```",
		"bare":      "```\nSo [1].\n\nThey sing.\n```",
		"cut short": "```md\nSo [1].\n\nThey sing.",
		"followed":  "```md\nSo [1].\n```\nThey sing.",
		"JSON":      `{"summary": "So [1].\n\nThey sing."}`,
	} {
		t.Run(name, func(t *testing.T) {
			d := newFixture(t, "")
			d.model.Next(model.AskDraft, model.Say(draft))
			product.Contains(t, d.research("pelican"), "## Summary\n\nSo [1].\n\nThey sing. [unverified]\n\n## Findings")
		})
	}
}

func TestPagesInWhichTheModelSawNothingAreQuotedOnlyAsALastResort(t *testing.T) {
	d := newFixture(t, "")
	nothing := model.Say(`{"findings": []}`)
	d.model.Next(model.AskQueries, queries("albatross", "pelican"))
	d.model.Next(model.AskFindings, nothing)
	lacks(t, d.research("pelican"), wings)

	d.model.Next(model.AskFindings, nothing)
	product.Contains(t, d.research("pelican"), pouch, "Chosen by keyword")
}

func TestTheGapIsSearchedForBeforeAQueryIsRepeated(t *testing.T) {
	d := newFixture(t, "")
	same := model.JSON(model.Args{"knowledge_gap": "diet", "follow_up_query": "pelican"})
	d.model.Next(model.AskReflection, same, same, same, same)
	d.research("pelican", "--strategy", "iterative", "--loops", "3")
	d.searched("pelican", "Tell me more about pelican", "pelican diet")
}

func TestATopicKeepsItsExponentsAndAPagesFootnotesAreNotShownAsFindings(t *testing.T) {
	d := newFixture(t, "")
	d.web.Add("heron", "A heron stands still for an hour.[7] Then it strikes.")
	product.Contains(t, d.research("ｈｅｒｏｎ 10⁶ m²"), "# heron 10⁶ m²")
	product.Contains(t, d.model.Asked(model.AskDraft)[0].Prompt, "an hour. Then it strikes.")
}
