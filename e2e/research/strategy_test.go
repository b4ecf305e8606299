package research_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

func wanting(queries ...string) model.Step {
	return model.JSON(model.Args{"problems": []string{"nothing on wings"}, "sufficient": false, "follow_up_queries": queries})
}

func TestTheValidatorsQueriesDriveTheNextRound(t *testing.T) {
	d := newFixture(t, "")
	d.model.Next(model.AskValidation, wanting("albatross wings"))
	report := d.research("pelican")
	d.searched("pelican", "albatross wings")
	product.Contains(t, report, "It is so [1] [2].", "> "+pouch, "> "+wings, "<"+d.web.URL+"/page/albatross>", "Validation loops: 2.")
	product.Contains(t, d.model.Asked(model.AskDraft)[1].Prompt, "nothing on wings")
	lacks(t, report, "snippet", "Let me see")
	product.Contains(t, d.must(0, "log", "--task-id", d.latest()), "phase=query_generation", "[BROWSER] task_id=", "source_count=1", "[CONTAINER]", "phase=final_report")
}

func TestLoopsKeepWithinTheirBounds(t *testing.T) {
	for _, c := range []struct {
		least, most, want int
		satisfied         bool
	}{{0, 0, 0, false}, {1, 2, 2, false}, {3, 5, 3, true}, {1, 3, 1, true}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			d := newFixture(t, "")
			for i := 0; i < 6 && !c.satisfied; i++ {
				d.model.Next(model.AskValidation, wanting(fmt.Sprint("albatross ", i)))
			}
			d.research("pelican", "--min-validation", fmt.Sprint(c.least), "--max-validation", fmt.Sprint(c.most))
			if got := len(d.model.Asked(model.AskValidation)); got != c.want {
				t.Errorf("it validated %d times", got)
			}
		})
	}
}

func TestAJapaneseTopicGetsEnglishQueriesAndAJapaneseReport(t *testing.T) {
	d := newFixture(t, "")
	product.Contains(t, d.research("ﾍﾟﾘｶﾝ　の袋", "--language", "ja"), "# ペリカン の袋", "## 概要", "## 出典", "十一リットル", pouch, "証明にはなりません")
	d.searched("ペリカン の袋", "pelican english 1")
	product.Contains(t, d.model.Asked(model.AskDraft)[0].System, "日本語")
}

func TestIterativeSearchesExactlyAsOftenAsAsked(t *testing.T) {
	for name, ollama := range map[string]string{"JSON": "", "tools": "tool_calling: true", "LM Studio": "provider: lmstudio"} {
		t.Run(name, func(t *testing.T) {
			d := newFixture(t, ollama)
			d.model.Next(model.AskReflection, model.JSON(model.Args{"knowledge_gap": "others", "follow_up_query": "albatross"}))
			report := d.research("pelican", "--strategy", "iterative", "--loops", "3")
			d.searched("pelican", "albatross", "pelican gap 2")
			product.Contains(t, d.model.Asked(model.AskDraft)[1].Prompt, "Summary so far:\nIt is so [1].", wings)
			first := d.model.Asked(model.AskQueries)[0]
			if strings.Count(report, "/page/pelican>") != 1 || (len(first.Tools) == 1) != (name == "tools") || strings.Contains(first.Body, "json_schema") != (name == "LM Studio") {
				t.Errorf("%s\n%s", first.Body, report)
			}
		})
	}
}

func TestAModelThatGivesNothingUsableStillLeadsToAnHonestReport(t *testing.T) {
	d := newFixture(t, "")
	for _, kind := range []string{model.AskQueries, model.AskFindings, model.AskReflection} {
		d.model.Next(kind, model.Say("Certainly!"), model.Empty())
	}
	report := d.research("pelican", "--strategy", "iterative", "--loops", "2")
	d.searched("pelican", "Tell me more about pelican")
	product.Contains(t, report, "Chosen by keyword", pouch, "The model gave no new query")
	if again := d.model.Asked(model.AskQueries)[1].Body; strings.Contains(again, `"format"`) {
		t.Errorf("it was asked again under the same constraint: %s", again)
	}
}

func TestWhatIsInventedDoesNotComeOutAsVerified(t *testing.T) {
	d := newFixture(t, "")
	d.web.Add("pelican-unused", "This page about a pelican is read, and then never cited.")
	d.model.Next(model.AskFindings, model.Say("Here:\n```json\n"+`{"findings": [
		{"source": 1, "quote": "A pelican holds ninety litres of water in its pouch.", "claim": "Ninety."},
		{"source": "https://invented.example/", "quote": "`+pouch+`", "claim": "Eleven."},
		{"source": 1, "quote": "A snippet that is on no page.", "claim": "Snippet."}, {"source": 1, "quote": "cut o`))
	d.model.Next(model.AskDraft, model.Say("Eleven [1], says [Nature](https://invented.example/a) [2].\n\nThey also sing."))
	report := d.research("pelican")
	product.Contains(t, report, "model: 3. Found in the stored pages: 1. Not found, and dropped: 2.", "They also sing. [unverified]", "Pages read: 2. Cited: 1.")
	lacks(t, report, "inety", "invented.example", "pelican-unused", "[2]")

	id := d.latest()
	d.Sh("sed -i s/eleven/twelve/ home/history/report-" + id + ".md")
	product.Contains(t, d.must(1, "verify", id), "finding 1")
	d.Sh("sed -i s/eleven/twelve/ home/history/report-" + id + ".d/pages/*.txt")
	product.Contains(t, d.must(1, "verify", id), "has changed")
}

func TestTheModelGetsThePassageThatMattersWithinItsWindow(t *testing.T) {
	d := newFixture(t, "context: 2048")
	var long []string
	for i := range 3000 {
		long = append(long, fmt.Sprintf("第%d段落は鳥の一般的な話で、特に何も述べていません。", i))
	}
	d.web.Add("ハシビロコウ", slices.Insert(long, 2700, "ハシビロコウの体重は約五キログラムです。")...)
	d.research("ハシビロコウの体重", "--language", "ja", "--query", "1")
	request := d.model.Asked(model.AskFindings)[0]
	product.Contains(t, request.Prompt, "約五キログラム")
	if len([]rune(request.System+request.Prompt)) > 1500 {
		t.Errorf("the request has %d characters", len([]rune(request.System+request.Prompt)))
	}
}

func TestAFailedQueryIsSkippedAndSparesMakeUpTheMinimum(t *testing.T) {
	d := newFixture(t, "")
	d.web.Add("heron-gone")
	d.web.Add("heron-spare", "A heron stands still for an hour at a time.")
	d.web.Refuse(func(q string) int { return map[string]int{"albatross": http.StatusBadRequest}[q] })
	d.model.Next(model.AskQueries, queries("heron", "albatross", "dodo"))
	product.Contains(t, d.research("heron", "--max-search", "1"), "stands still", "“albatross”: the search failed", "“dodo”: no hits")
}
