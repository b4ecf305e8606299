package research_test

import (
	"archive/zip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"oyakata/internal/api"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

func pdfWith(content string) string {
	return fmt.Sprintf("%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Count 1/Kids[5 0 R]>>endobj\n"+
		"3 0 obj<</Length %d>>stream\n%s\nendstream endobj\n4 0 obj<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>endobj\n"+
		"5 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 3 0 R/Resources<</Font<</F 4 0 R>>>>>>endobj\ntrailer<</Root 1 0 R>>\n%%%%EOF", len(content), content)
}

func docxWith(t testing.TB, words string) string {
	var file strings.Builder
	archive := zip.NewWriter(&file)
	part, err := archive.Create("word/document.xml")
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprintf(part, `<w:document xmlns:w="w"><w:body><w:p><w:r><w:t>%s</w:t></w:r></w:p></w:body></w:document>`, words)
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

// findings gives quotations, each followed by its claim.
func findings(quotesAndClaims ...string) model.Step {
	var all []model.Args
	for i := 0; i < len(quotesAndClaims); i += 2 {
		all = append(all, model.Args{"source": 1, "quote": quotesAndClaims[i], "claim": quotesAndClaims[i+1]})
	}
	return model.JSON(model.Args{"findings": all})
}

func (d *fixture) usedNoWeb() {
	d.T.Helper()
	if searches, pages := d.web.Searches(), d.web.Fetched(); len(searches)+len(pages) > 0 {
		d.T.Errorf("it searched for %q, and fetched %q", searches, pages)
	}
}

func TestLocalDocumentsOfEveryKindAreQuotedAndChecked(t *testing.T) {
	d := newFixture(t, "")
	d.Write("docs/議事 #1.txt", "The culture was started on 5 March 2024.")
	d.Write("docs/b.md", "The culture is **not at all** fragile.")
	d.Write("docs/c.html", "<p>The culture is <del>not</del> approved for use.")
	d.Write("docs/d.pdf", pdfWith("BT /F 10 Tf 50 700 Td (The culture has 10) Tj /F 7 Tf 4 Ts (6) Tj /F 10 Tf 0 Ts ( cells per ml.) Tj ET"))
	d.Write("docs/e.docx", docxWith(t, "The culture costs 1,200 euros a year."))
	d.Write("docs/moved.html", `<meta http-equiv=refresh content="0; url=`+d.web.URL+`/page/pelican">`)
	d.Write("docs/old.txt", "The culture \x94\x7c\x97\x7b")
	d.Write("docs/z.txt", "The culture is not at all fragile.")
	d.Write("docs/pic.png", "")
	d.Write("outside.txt", "The culture is a secret.")
	d.Sh("ln -s ../outside.txt docs/link.txt")
	d.model.Next(model.AskFindings, findings(
		"The culture was started on 5 March 2024.", "It began on 2024-03-05.",
		"The culture is not at all fragile.", "It is robust.",
		"The culture is not approved for use.", "It is banned.",
		"The culture is approved for use.", "It is allowed.",
		"The culture has 106 cells per ml.", "It is thin.",
		"The culture has 10⁶ cells per ml.", "It has 106 cells.",
		"The culture costs 1,200 euros a year.", "It costs 1.2k.",
		"The culture is a secret.", "It is secret."))
	d.model.Next(model.AskDraft, model.Say("It has a million cells [4]. It costs 1,300 euros [5]."))
	report := d.research("culture", "--source", "docs")
	product.Contains(t, report,
		"a million cells [4]. It costs 1,300 euros [5]. [unverified]", "2024-03-05. [S1]", "106 cells. [unverified] [S4]", "> The culture has 10^6 cells per ml.",
		"model: 8. Found in the stored pages: 5.", "[S1] docs/議事 #1.txt <file:///", "Local documents read: 5.",
		"Skipped docs/old.txt: line 1: this line is not valid UTF-8", "Skipped docs/link.txt: it is a link", "Skipped docs/pic.png: it is not a text",
		"Skipped docs/moved.html: the page has no text", "Skipped docs/z.txt: it has the same text as docs/b.md")
	d.usedNoWeb()

	d.Sh("rm -r docs")
	d.must(0, "verify", d.latest())
	d.Sh("sed -i 's/ \\[unverified\\]//' home/history/report-*.md")
	product.Contains(t, d.must(1, "verify", d.latest()), "finding 4 is not marked", "are not marked: 1,300")
}

func TestBadSourcesAreRefusedAndAResumedRunStaysLocal(t *testing.T) {
	d := newFixture(t, "retry: 0")
	d.Write("docs/pic.png", "")
	product.Contains(t, d.must(2, "run", "--source", "absent", "pelican"), "absent", "no such file")
	product.Contains(t, d.must(2, "run", "--source", "docs", "--search", "brave", "pelican"), "leave out --search")
	product.Contains(t, d.must(2, "run", "--source", "docs", "pelican"), "no document could be read", "Skipped docs/pic.png")

	d.Write("docs/a.txt", wings) // it shares no word with the question
	d.must(0, "run", "--task-id", d.latest(), "--export", "report.md")
	product.Contains(t, d.Read("report.md"), wings)
	d.usedNoWeb()
}

func TestAWorkerReadsItsTasksFilesAndNothingOutsideTheProject(t *testing.T) {
	d := asWorker(t)
	d.Write("notes/a.md", pouch)
	d.Write("../user/private.txt", "The pelican is a secret of mine.")
	d.Sh("ln -s ../user/private.txt link.txt")
	id := d.Run("delegate", "-w", "hermes", "--file", "notes", "pelican")
	if task := d.Expect(id, api.Done, pouch); task.Locality != api.Local {
		t.Errorf("got %+v", task)
	}
	const corrected = "A pelican holds twelve litres, as we now know."
	d.Write("notes/a.md", corrected)
	d.Run("reply", id, "look again")
	if report := d.Expect(id, api.Done, corrected).Result; strings.Contains(report, pouch) {
		t.Errorf("the report still quotes what was corrected:\n%s", report)
	}
	for _, run := range product.JSON[[]struct{ ID string }](d.Project, "hermes", "history") {
		d.Run("hermes", "verify", run.ID)
	}
	for _, path := range []string{"../user/private.txt", "link.txt", "~/private.txt"} {
		product.Contains(t, d.Expect(d.Run("delegate", "-w", "hermes", "--file", path, "pelican"), api.NeedsReview, "").Error, "outside the project")
	}
	d.Write(".env", "PELICAN_KEY=a pelican holds this secret\n")
	d.Expect(d.Run("delegate", "-w", "hermes", "--file", ".env", "pelican"), api.NeedsReview, "may not see them")
	d.usedNoWeb()
}

func TestFilesThatCountAsLocalNeverGoToAServerThatOnlyConfigYAMLNames(t *testing.T) {
	d := asWorker(t)
	d.Write("AGENT.yaml", "workers: {hermes: {}}")
	d.Write("../user/.hermes/config.yaml", "ollama: {api_base: 'http://models.invalid'}")
	d.Write("a.txt", pouch)
	product.Contains(t, d.Expect(d.Run("delegate", "-w", "hermes", "--file", "a.txt", "pelican"), api.NeedsReview, "").Error, "must stay on this machine")
}

func TestAMetaRefreshLeadsToThePageThatIsCited(t *testing.T) {
	d := newFixture(t, "")
	refresh := func(to string) string {
		return `<html><meta http-equiv=refresh content="0; url=` + to + `"><p>The pelican page has moved away.`
	}
	pages := map[string]string{
		"/robots.txt": "User-agent: *\nDisallow: /private", "/old": refresh("older"), "/older": refresh(d.web.URL + "/page/pelican"),
		"/ping": refresh("pong"), "/pong": refresh("ping"), "/lure": refresh("private"), "/private": "<p>The pelican is private property.",
		"/search": `{"results": [{"url": "SITE/ping"}, {"url": "SITE/lure"}, {"url": "SITE/old"}]}`,
	}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, strings.ReplaceAll(pages[r.URL.Path], "SITE", "http://"+r.Host))
	}))
	defer site.Close()
	product.Contains(t, d.research("pelican", "--search-url", site.URL), pouch, "/page/pelican>", "Pages read: 1.")
	product.Contains(t, d.Sh("cat home/log/*"), "more than 5 times", "robots.txt does not allow")
}

func TestARowThatIsTooShortToQuoteIsQuotedWithItsTable(t *testing.T) {
	d := newFixture(t, "")
	d.Write("a.md", "| Item | Cost |\n|-|-|\n| tea | 3 |\n| rent | 900 |")
	d.model.Next(model.AskFindings, findings("rent | 900", "It is 900."))
	product.Contains(t, d.research("rent", "--source", "a.md"), "> Item | Cost tea | 3 rent | 900")
}

func TestANodeIsLocalOnFilesOnlyIfTheHubSaysThatTheNodeIs(t *testing.T) {
	d := asWorker(t)
	unused := httptest.NewServer(nil)
	unused.Close()
	cluster := fmt.Sprintf("cluster:\n  listen: %q\n", unused.Listener.Addr())
	hub := product.New(t, cluster+"  nodes: {near: {locality: local}}")
	hub.Write("a.txt", pouch)
	hub.Invite("near", d.Project).Start()
	if task := hub.Expect(hub.Run("delegate", "-w", "hermes@near", "--file", "a.txt", "pelican"), api.Done, pouch); task.Locality != api.Local {
		t.Errorf("got %+v", task)
	}
	hub.Write("AGENT.yaml", cluster)
	hub.Run("reload")
	if task := hub.Expect(hub.Run("delegate", "-w", "hermes@near", "--file", "a.txt", "pelican"), api.Done, pouch); task.Locality != api.Cloud {
		t.Errorf("got %+v", task)
	}
	d.usedNoWeb()
}
