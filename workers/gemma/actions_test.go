package gemma

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func act(tool, arguments string) turn {
	return say(`{"tool": "` + tool + `", "arguments": ` + arguments + `}`)
}

// newActionBench is newBench for a model that takes no tools, and that ends by answering "done".
func newActionBench(t *testing.T, task string, turns ...turn) *bench {
	b := newBench(t, append(turns, act(finish, `{"answer": "done"}`))...)
	b.tools, b.job.Prompt = false, task
	return b
}

func (b *bench) lacks(got string, words ...string) {
	b.Helper()
	for _, word := range words {
		if strings.Contains(got, word) {
			b.Errorf("%q is in %.1500s", word, got)
		}
	}
}

func TestAnEditCanNameOnlyWhatAFileThatWasReadHolds(t *testing.T) {
	b := newActionBench(t, "In a.txt, correct 'teh' and 'absent'.",
		act("read_file", `{"path": "a.txt"}`), act("edit_file", `{"path": "a.txt", "old": ["teh"], "new": ["the"]}`))
	b.write("a.txt", "say \"hi\"\r\nto teh 猫\r\n")
	b.answers("done")
	b.lacks(string(b.chats[0].Format), "edit_file")
	b.has(string(b.chats[1].Format), `{"enum":["teh","say \"hi\"","to teh 猫"]}`)
	b.has(string(b.chats[2].Format), `{"enum":["say \"hi\"","to the 猫"]}`)
}

func TestAnEditByLines(t *testing.T) {
	for name, c := range map[string]struct{ before, arguments, after string }{
		"replaces a line that begins another": {"n=5\nn=50\n", `"old": ["n=5"], "new": ["n=6"]`, "n=6\nn=50\n"},
		"deletes lines":                       {"a\nb\nc\nd\n", `"old": ["b", "c"], "new": []`, "a\nd\n"},
		"adds after an unended last line":     {"a\r\nb", `"old": ["b"], "new": ["b", "c"]`, "a\r\nb\r\nc"},
		"replaces a part of every line":       {"x x\nax b\n", `"old": ["x"], "new": ["y"], "all": true`, "y y\nay b\n"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newActionBench(t, "Edit a.txt.", act("edit_file", `{"path": "a.txt", `+c.arguments+`}`))
			b.write("a.txt", c.before)
			b.answers("done")
			if got := b.read("a.txt"); got != c.after {
				t.Errorf("got %q, want %q", got, c.after)
			}
		})
	}
}

func TestAFileCanBeReadOnlyOnceItHasBeenMentioned(t *testing.T) {
	b := newActionBench(t, "Which file has a heron?", act("grep", `{"pattern": "'heron'"}`))
	if err := os.Mkdir(filepath.Join(b.job.WorkDir, "notes"), 0o755); err != nil {
		t.Fatal(err)
	}
	b.write("notes/a.txt", "crows")
	b.write("notes/b.txt", "a heron")
	b.answers("done")
	b.lacks(string(b.chats[0].Format), "read_file", "write_file", "a.txt")
	b.has(string(b.chats[1].Format), `"read_file"`, `"path":{"enum":["notes/b.txt"]}`)
	b.has(b.chats[1].last(), "notes/b.txt:1:a heron", "The question was: Which file has a heron?")
}

func TestAnActionNeverWritesOverAFile(t *testing.T) {
	b := newActionBench(t, "Tidy .env.sample.", act("read_file", `{"path": ".env.sample"}`), act("write_file", `{"path": "./.env.sample", "content": ""}`), act("list_dir", `{}`), act(finish, `{"answer": "done"}`))
	b.write(".env.sample", "A=1\n")
	b.answers("done")
	b.has(b.chats[0].last(), "folder has: .env.sample")
	b.lacks(string(b.chats[0].Format), "write_file")
	b.has(b.chats[2].last(), "only creates files")
	if got := b.read(".env.sample"); got != "A=1\n" {
		t.Errorf("it holds %q", got)
	}
}

func TestTheModelIsNotPenalisedForCopying(t *testing.T) {
	b := newActionBench(t, "Rest.")
	b.answers("done")
	b.has(b.chats[0].body, `"repeat_penalty":1,`)
}
