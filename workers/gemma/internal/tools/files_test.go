package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"oyakata/internal/text"
)

// As Excel saves it: 名前,額 / 髙,"1\n2" / ≒ twice in its two spellings, and 表.
const excelCSV = "\x96\xbc\x91\x4f,\x8a\x7a\r\n\xee\xe0,\"1\n2\"\r\n\x87\x90\x81\xe0,\x95\x5c\r\n"

func encodingNamed(t *testing.T, name string) text.Encoding {
	t.Helper()
	encoding, err := text.LookupEncoding(name)
	if err != nil {
		t.Fatal(err)
	}
	return encoding
}

func TestEditsKeepTheBytesAroundThem(t *testing.T) {
	for _, c := range []struct{ name, before, old, new, after string }{
		{"CRLF", "a\r\nb\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n"},
		{"mixed", "a\r\nb\nc\r\n", "a\nb\nc", "x\ny\nz", "x\r\ny\nz\r\n"},
		{"CR", "a\rb\r", "a\n", "x\ny\n", "x\ry\rb\r"},
		{"BOM", "\ufeffa\n", "a", "あ", "\ufeffあ\n"},
		{"UTF-16LE", "\xff\xfea\x00\r\x00\n\x00", "a", "😀\nb", "\xff\xfe\x3d\xd8\x00\xde\r\x00\n\x00b\x00\r\x00\n\x00"},
		{"UTF-16BE", "\xfe\xff\x00a", "a", "あ", "\xfe\xff\x30\x42"},
		{"CP932", excelCSV, "髙,\"1", "髙,\"①", strings.Replace(excelCSV, "1", "\x87\x40", 1)},
		{"a new IBM kanji", "\x8a\x7a", "額", "髙", "\xee\xe0"},
		{"an IBM kanji that the file has", "\x8a\x7a\xfb\xfc", "額", "髙", "\xfb\xfc\xfb\xfc"},
		{"final newline", "a\nb\n", "b\n", "c", "a\nc\n"},
		{"no final newline", "a\nb", "b\n", "c\n", "a\nc"},
	} {
		t.Run(c.name, func(t *testing.T) {
			k := newKit(t, Options{Access: "edit", Encoding: encodingNamed(t, "cp932")}, "f", c.before)
			k.must(os.Chmod(k.path("f"), 0o771))
			k.ok("edit_file", "path", "f", "old_string", c.old, "new_string", c.new)
			k.holds("f", c.after)
			if info, err := os.Stat(k.path("f")); err != nil || info.Mode() != 0o771 {
				t.Errorf("the mode changed: %v, %v", info, err)
			}
		})
	}
}

func TestAnExcelCSVSurvivesARewrite(t *testing.T) {
	k := newKit(t, Options{Access: "edit", Encoding: encodingNamed(t, "CP932")}, "a.csv", excelCSV)
	const seen = "名前,額\n髙,\"1\n2\"\n≒≒,表\n"
	k.gives(seen, "read_file", "path", "a.csv")
	k.gives("a.csv:1:名前,額\n", "grep", "pattern", "名前")
	k.fails("CP932, which cannot hold '😀'", "edit_file", "path", "a.csv", "old", "表", "new", "😀")
	k.ok("write_file", "path", "a.csv", "content", "x\n"+seen+"y\n")
	k.holds("a.csv", "x\r\n"+excelCSV+"y\r\n")
}

func TestAFileWithAUserDefinedCharacterIsNeverRewritten(t *testing.T) {
	const content = excelCSV + "\xf0\x40\r\n"
	k := newKit(t, Options{Access: "edit", Encoding: encodingNamed(t, "CP932")}, "a.csv", content)
	k.fails("line 5: this line has a user-defined character", "edit_file", "path", "a.csv", "old", "表", "new", "x")
	k.fails("save it as UTF-8", "write_file", "path", "a.csv", "content", "x")
	k.holds("a.csv", content)
}

// These Windows-1252 bytes, "opção não", are also valid Shift_JIS.
const portuguese = "op\xe7\xe3o n\xe3o\n"

func TestAFileInAnUndeclaredEncodingIsNeverRewritten(t *testing.T) {
	const content = "title\n" + portuguese
	k := newKit(t, Options{Access: "edit"}, "pt.txt", content, "wide.txt", "t\x00\n\x00", "a.txt", "title\n",
		"image", "\x89\x00\x00\x00", ".gitignore", "# \x8a\x7a\nbuilt\n.gitignore\n", "built", "title\n")
	k.fails("line 2: this line is not valid UTF-8", "read_file", "path", "pt.txt")
	k.fails("workers.gemma.encoding", "edit_file", "path", "pt.txt", "old", "title", "new", "題")
	k.fails("save it as UTF-8", "write_file", "path", "pt.txt", "content", "題")
	k.holds("pt.txt", content)
	k.gives("a.txt:1:title\n[2 files not searched; read_file says why: pt.txt, wide.txt]", "grep", "pattern", "title")
	k.fails("line 2", "grep", "pattern", "title", "path", "pt.txt")
}

func TestAnEditIsWrittenInTheDeclaredEncoding(t *testing.T) {
	k := newKit(t, Options{Access: "edit", Encoding: encodingNamed(t, "windows-1252")}, "pt.txt", portuguese, "utf8.txt", "não\n")
	k.gives("pt.txt:1:opção não\nutf8.txt:1:não\n", "grep", "pattern", "não")
	k.fails("windows-1252, which cannot hold '題'", "edit_file", "path", "pt.txt", "old", "não", "new", "題")
	k.ok("edit_file", "path", "pt.txt", "old", "não", "new", "é não")
	k.holds("pt.txt", "op\xe7\xe3o \xe9 n\xe3o\n")
	k.ok("edit_file", "path", "utf8.txt", "old", "não", "new", "é")
	k.holds("utf8.txt", "é\n")
}

func TestAnyChangeReadsBackAsWritten(t *testing.T) {
	cp932 := encodingNamed(t, "cp932")
	rapid.Check(t, func(t *rapid.T) {
		join := func(parts ...string) string {
			return strings.Join(rapid.SliceOf(rapid.SampledFrom(parts)).Draw(t, "parts"), "")
		}
		doc, err := newDocument([]byte("\x8a\x7a"+join("a", "\n", "\r\n", "\x87\x90", "\x81\xe0", "\x95\x5c")), cp932)
		if err != nil {
			t.Fatal(err)
		}
		want := "額" + join("a", "\n", "≒", "表", "髙")
		data, err := doc.apply(change{0, len(doc.text), want})
		if back, backErr := newDocument(data, cp932); err != nil || backErr != nil || back.text != want {
			t.Fatalf("wrote %q as %q, %v", want, data, err)
		}
	})
}

func TestMistakesAreExplained(t *testing.T) {
	const code = "def f():\n\treturn 1\nx\nx\n"
	k := newKit(t, Options{Access: "edit"}, "src/main.py", code, "bin", "a\x00\x00\x00", "huge", "")
	k.must(os.Truncate(k.path("huge"), maxFile+1))
	k.must(syscall.Mkfifo(k.path("pipe"), 0o600))
	k.fails("line 2 has 1 tab, old has 2 spaces", "edit_file", "path", "src/main.py", "old", "def f():\n  return 1", "new", "")
	k.fails("at line 2:\n\treturn 1", "edit_file", "path", "src/main.py", "old", "return 2", "new", "")
	k.fails("2 times (lines 3, 4)", "edit_file", "path", "src/main.py", "old", "x", "new", "y")
	k.fails("old is empty", "edit_file", "path", "src/main.py", "old", "", "new", "y")
	k.fails("no argument append", "write_file", "path", "src/main.py", "content", "y", "append", "true")
	k.holds("src/main.py", code)
	k.ok("edit_file", "path", "src/main.py", "old", "x", "new", "y", "replace_all", "true")
	k.holds("src/main.py", strings.ReplaceAll(code, "x", "y"))
	k.fails("Did you mean src/main.py?", "read_file", "path", "main.py")
	k.fails("holds:\nsrc/main.py", "read_file", "path", "src/no/unrelated.txt")
	k.gives("src is a folder. It holds:\nsrc/main.py\n", "read_file", "path", "src")
	k.fails("not a folder", "list_dir", "path", "bin")
	k.fails("binary", "read_file", "path", "bin")
	k.fails("too large", "read_file", "path", "huge")
	k.fails("not a file", "read_file", "path", "pipe")
	k.fails("not a file", "write_file", "path", "pipe", "content", "")
	k.gives("No matches.\n[1 file not searched; read_file says why: huge]", "grep", "pattern", "absent")
}

func TestFileToolsStayInTheWorkspace(t *testing.T) {
	for _, access := range []string{"edit", "full"} {
		other := newKit(t, Options{}, "secret", "kept")
		k := newKit(t, Options{Access: access}, "src/a", "a", ".git/config", "")
		for link, target := range map[string]string{"out": other.root, "leak": other.path("secret"), "in": k.path("src/a"), "repo": ".git"} {
			k.must(os.Symlink(target, k.path(link)))
		}
		for _, path := range []string{"out/secret", "out/new", "leak", other.path("secret"), "../" + filepath.Base(other.root) + "/secret"} {
			k.denies("read_file", "path", path)
			k.denies("write_file", "path", path, "content", "x")
		}
		k.denies("glob", "pattern", "out/*")
		k.gives("No matches.", "grep", "pattern", "kept")
		other.holds("secret", "kept")
		k.ok("read_file", "path", "src/a")
		for _, path := range []string{"/src/a", "./src/a", k.path("src/a"), "in"} {
			k.ok("write_file", "path", path, "content", path)
			k.holds("src/a", path)
		}
		for _, path := range []string{".git/config", "repo/hooks/x", "sub/.GIT"} {
			if access == "full" {
				k.ok("write_file", "path", path, "content", "x")
			} else {
				k.denies("write_file", "path", path, "content", "x")
			}
		}
	}
}

func TestACutReadSaysHowToGoOn(t *testing.T) {
	body := strings.Repeat("あいうえお line\n", 100)
	k := newKit(t, Options{Limit: 500}, "f", body, "long", strings.Repeat("あ", 999))
	var all string
	for offset, more := "1", true; more; {
		out := k.ok("read_file", "path", "f", "offset", offset)
		part, note, cut := strings.Cut(out, "[")
		all, more = all+part, cut
		offset = strings.TrimSuffix(note[strings.LastIndex(note, " ")+1:], "]")
	}
	if all != body {
		t.Errorf("the pages add up to %q", all)
	}
	for _, out := range []string{k.ok("read_file", "path", "long"), k.ok("read_file", "path", "f"), k.ok("grep", "pattern", "line")} {
		if len(out) > 500 || !strings.Contains(out, "[") {
			t.Errorf("%d bytes: %s", len(out), out)
		}
	}
}

func TestSearchSkipsWhatGitIgnores(t *testing.T) {
	files := []string{".gitignore", "build/\n", "src/.gitignore", "gen.go\n"}
	for _, name := range []string{"a.go", "src/b.go", "src/deep/c.py", "src/gen.go", "build/d.go", ".git/e.go"} {
		files = append(files, name, "f(x)\n")
	}
	k := newKit(t, Options{}, files...)
	for pattern, want := range map[string]string{
		"**/*.go": "a.go\nsrc/b.go\n", "*.go": "a.go\nsrc/b.go\n", "src/**/*.{go,py}": "src/b.go\nsrc/deep/c.py\n",
		"/src/[a-c].go": "src/b.go\n", "build/*": "build/d.go\n", "none/*": "No file has such a name. To search inside files, use grep.",
	} {
		k.gives(want, "glob", "pattern", pattern)
	}
	for _, pattern := range []string{"f(", "f(x)", `^f.x`} {
		k.gives(fmt.Sprintf("src/b.go:1:%[1]s\nsrc/deep/c.py:1:%[1]s\n", "f(x)"), "grep", "pattern", pattern, "path", "src")
	}
	k.gives("src/deep/c.py:1:f(x)\n\n[ignored arguments: color]", "grep", "pattern", "x", "path", "*.py", "color", "no")
}
