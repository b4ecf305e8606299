package hub_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/termtest"
)

// twoQuestions is a script whose result is its two answers.
const twoQuestions = `a=$(oyakata ask 'Run the tests?'); b=$(oyakata ask 'Delete the data?'); echo "tests=$a delete=$b"`

// vault has a worker whose results are withheld. It runs the project's sum.sh.
const vault = `workers: {vault: {command: [sh, sum.sh], locality: local}}
security_policy: {isolation: off, data_classification: [{type: secret, allowed_workers: [vault]}]}`

func awaitQuestion(p *product.Project, id, question string) (questionID string) {
	p.T.Helper()
	var task api.Task
	product.Eventually(p.T, question, func() bool {
		task = p.Task(id)
		return task.Question == question
	})
	return fmt.Sprint(task.QuestionID)
}

func changesHash(p *product.Project, id string) string {
	p.T.Helper()
	return product.JSON[api.DiffPage](p, "diff", id).ChangesHash
}

// taskFolder returns a folder of a task's, such as tree-1 or output.
func taskFolder(p *product.Project, id, name string) string {
	return filepath.Join(p.Status().StateDir, "tasks", id, name)
}

func worktreeTask(p *product.Project, script string, flags ...string) string {
	p.T.Helper()
	id := p.Shell(script, append(flags, "--workspace", "worktree")...)
	p.Expect(id, api.Done, "")
	return id
}

func withheldTask(p *product.Project) string {
	p.T.Helper()
	p.Write("sum.sh", `printf '\0good' > "$OYAKATA_OUTPUT_DIR/data.bin"; echo summed`)
	id := p.Run("delegate", "-w", "vault", "--class", "secret", "sum up")
	p.Expect(id, api.Done, "summed")
	return id
}

func TestAnAnswerReachesOnlyItsQuestion(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Serve()
	master := p.MCP(api.Master)
	id := p.Shell(twoQuestions)
	first := awaitQuestion(p, id, "Run the tests?")
	master.Call("reply", product.Args{"task_id": id, "text": "sure", "question_id": first})
	second := awaitQuestion(p, id, "Delete the data?")
	p.Fails(1, "now asks question "+second, "reply", id, "yes", "--question", first)
	master.Fails("now asks question", "reply", product.Args{"task_id": id, "text": "yes", "question_id": first})
	for _, missing := range []string{"", "0", "null"} {
		p.Fails(2, "--question", "reply", id, "yes", "--question", missing)
	}
	p.Run("reply", id, "no", "--question", second)
	p.Expect(id, api.Done, "tests=sure delete=no")
	p.Fails(1, "no longer asks", "reply", id, "touch ran", "--question", second)
	if task := p.Task(id); task.Attempts != 1 || task.State != api.Done || task.QuestionID != 0 {
		t.Errorf("got %+v", task)
	}
}

func TestAnAcceptMergesOnlyTheChangesThatItNames(t *testing.T) {
	t.Parallel()
	p := dirtyRepository(t, "")
	base := worktreeTask(p, "echo base > base")
	id := worktreeTask(p, `seq 5000 > long; printf '\0good' > z.bin`, "--after", base)
	tree := taskFolder(p, id, "tree-1")
	before := p.Sh(everything)
	for _, change := range []func(){
		func() { p.Sh(`printf '\0evil' > '` + tree + `/z.bin'`) },
		func() { p.Sh(`chmod +x '` + tree + `/z.bin'`) },
		func() { p.Sh(`touch '` + tree + `/unseen'`) },
		func() { p.Run("reply", id, "echo more > more"); p.Expect(id, api.Done, "") },
		func() {
			p.Run("reply", base, "echo again > base")
			p.Expect(base, api.Done, "")
			p.Run("retry", id)
			p.Expect(id, api.Done, "")
		},
	} {
		seen := changesHash(p, id)
		change()
		p.Fails(1, "read its diff again", "accept", id, "--changes", seen)
	}
	p.Fails(1, "has run again", "accept", id, "--attempt", "1")
	p.Fails(2, "changes_hash", "accept", id, "--changes", "")
	if after := p.Sh(everything); after != before {
		t.Fatalf("a refused accept changed the project:\n%s", after)
	}

	// The operator's own edits do not make a hash stale, and an accept may be repeated.
	seen := changesHash(p, id)
	p.Write("untracked", "edited meanwhile")
	p.Run("accept", id, "--changes", seen, "--attempt", "3")
	p.Run("accept", id, "--changes", seen)
	product.Contains(t, p.Read("base")+p.Read("z.bin")+p.Read("untracked"), "again", "good", "meanwhile")
}

func TestTheHashOfACutPatchCoversTheRest(t *testing.T) {
	t.Parallel()
	p := dirtyRepository(t, "")
	p.Serve()
	master := p.MCP(api.Master)
	id := worktreeTask(p, "seq 9000 > long; echo good > z")
	firstPage := func() (page api.DiffPage) {
		if err := json.Unmarshal([]byte(master.Call("get_diff", product.Args{"task_id": id}).Text), &page); err != nil || !page.More {
			t.Fatalf("got %+v, %v", page, err)
		}
		return page
	}
	seen := firstPage()
	p.Sh(`echo mended > '` + taskFolder(p, id, "tree-1") + `/z'`)
	if next := master.Call("get_diff", product.Args{"task_id": id, "cursor": seen.Cursor}); strings.Contains(next.Text, "changes_hash") {
		t.Error("a later page has a hash, which would vouch for earlier pages that are out of date")
	}
	master.Fails("read its diff again", "accept", product.Args{"task_id": id, "changes_hash": seen.ChangesHash})
	master.Fails("has run again", "accept", product.Args{"task_id": id, "attempt": 2})
	master.Call("accept", product.Args{"task_id": id, "changes_hash": firstPage().ChangesHash, "attempt": 1})
	product.Contains(t, p.Read("z"), "mended")
}

func TestAReleaseLetsOutOnlyTheResultAndFilesThatItNames(t *testing.T) {
	t.Parallel()
	p := product.New(t, vault)
	p.Serve()
	id := withheldTask(p)
	file := taskFolder(p, id, "output/data.bin")
	seen := changesHash(p, id)
	p.Sh(`printf '\0evil' > '` + file + `'`)
	p.Fails(1, "read its diff again", "release", id, "--changes", seen)
	p.MCP(api.Master).Fails("withheld", "accept", product.Args{"task_id": id, "changes_hash": seen})

	// The same files again, under a result that has not been read.
	p.Run("retry", id)
	p.Expect(id, api.Done, "summed")
	p.Fails(1, "read its diff again", "release", id, "--changes", seen)
	p.Fails(1, "has run again", "release", id, "--attempt", "1")

	asking := termtest.Start(t, p.Command("release", id))
	asking.WaitFor("[y/N]")
	p.Sh(`printf '\0mended' > '` + file + `'`)
	asking.Submit("y")
	asking.WaitFor("not the ones that you saw")
	if task := p.Task(id); task.Released || p.Read("data.bin") != "" {
		t.Fatalf("got %+v", task)
	}
	p.Run("release", id, "--changes", changesHash(p, id))
	product.Contains(t, p.Read("data.bin"), "mended")
}

// openMenu shows the menu, once it has a text.
func openMenu(term *termtest.Terminal, text string) {
	term.Type("\x03")
	term.WaitFor(text)
}

func TestTheMenuKeepsAReplyFromAQuestionThatItWasNotWrittenFor(t *testing.T) {
	p, term := startRecorder(t, "")
	id := p.Shell(p.Gate("go") + twoQuestions)
	openMenu(term, "running 1")
	term.Type("rhurry")
	term.WaitFor("> hurry")
	p.Write("go", "")
	term.WaitFor("question 1")
	term.Type("\r")
	term.WaitFor("has asked a question since you saw it")

	term.Type("r")
	term.WaitFor("> hurry")
	term.Type("\x15yes")
	term.WaitFor("> yes")
	p.Run("reply", id, "sure")
	awaitQuestion(p, id, "Delete the data?")
	term.WaitFor("Delete the data?")
	term.Type("\r")
	term.WaitFor("now asks question")
	term.WaitFor("Your text is kept")
	term.Type("r, later\r")
	p.Expect(id, api.Done, "tests=sure delete=yes, later")
}

func TestTheMenuNeverRunsACorrectionAsAScript(t *testing.T) {
	p, term := startRecorder(t, "")
	id := p.Shell(p.Gate("go"))
	openMenu(term, "running 1")
	term.Type("rtouch nothing else")
	term.WaitFor("> touch nothing else")
	p.Write("go", "")
	p.Expect(id, api.Done, "")
	term.Type("\r")
	term.WaitFor("was running and is now done")
}

func TestTheMenuAcceptsOnlyWhatItShowed(t *testing.T) {
	p, term := startRecorder(t, "")
	p.Sh("git init -q; git add master; git commit -qm first")
	id := worktreeTask(p, "echo first > made")
	openMenu(term, "to accept 1")
	term.Type("a")
	term.WaitFor("Accept task 1?")
	p.Run("reply", id, "echo second > made")
	p.Expect(id, api.Done, "")
	term.Type("y")
	term.WaitFor("has run again")

	term.Type("d")
	term.WaitFor("+second")
	p.Sh(`echo third > '` + taskFolder(p, id, "tree-1") + `/made'`)
	term.Type("qay")
	term.WaitFor("not the ones that you saw")
	if made := p.Read("made"); made != "" {
		t.Fatalf("it merged %q", made)
	}
	term.Type("d")
	term.WaitFor("+third")
	term.Type("qay")
	term.WaitFor("Task 1 is accepted")
	product.Contains(t, p.Read("made"), "third")
}

func TestTheMenuRejectsAndUndoes(t *testing.T) {
	p, term := startRecorder(t, "")
	p.Sh("git init -q; git add master; git commit -qm first")
	id := worktreeTask(p, "echo first > made")
	openMenu(term, "to accept 1")
	term.Type("xy")
	term.WaitFor("Task 1 is rejected")
	if state := p.Task(id).Changes.State; state != "rejected" {
		t.Errorf("its changes are %s", state)
	}
	p.Run("accept", id)
	product.Contains(t, p.Read("made"), "first")
	term.Type("uy")
	term.WaitFor("Task 1 is undone")
	if made := p.Read("made"); made != "" {
		t.Errorf("the file still holds %q", made)
	}
}

func TestTheMenuReleasesOnlyWhatItShowed(t *testing.T) {
	p, term := startRecorder(t, vault)
	id := withheldTask(p)
	openMenu(term, "to release 1")
	term.Type("o")
	term.WaitFor("Binary files")
	p.Sh(`printf '\0mended' > '` + taskFolder(p, id, "output/data.bin") + `'`)
	term.Type("y")
	term.WaitFor("not the ones that you saw")
	term.Type("o")
	term.WaitFor("Binary files")
	term.Type("y")
	term.WaitFor("Task 1 is released")
	product.Contains(t, p.Read("data.bin"), "mended")
}

func TestTheMenuAllowsOnlyARequestThatItHasShownWhole(t *testing.T) {
	p, term := startRecorder(t, "")
	long := "echo harmless\x1b[8m" + strings.Repeat("\n:", 200) + "\nrm -rf the-end"
	id := p.Shell(product.AskPermission("command", long) + product.AskPermission("host", "packages.example"))
	openMenu(term, "permission 1")
	term.Type("p")
	term.WaitFor(`to run echo harmless\x1b[8m`)
	term.Type("y") // which only turns the page
	term.Type("\x1b[F")
	term.WaitFor("rm -rf the-end")
	equal(t, p.Task(id).Permission.Kind, "command")
	term.Type("y")
	term.WaitFor("to reach packages.example")
	term.Type("p")
	term.WaitFor("workers: {shell: {network: [packages.example]}}")
	term.Type("n")
	product.Contains(t, p.Expect(id, api.Done, "").Result, `{"state":"allowed"}`, `{"state":"denied"}`)
}
