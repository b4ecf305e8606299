package tools

import (
	"fmt"
	"strings"
	"testing"
)

func functions(n int) (source string) {
	for i := range n {
		source += fmt.Sprintf("def f%d():\n    return %[1]d\n\n", i)
	}
	return source
}

func TestAPlaceholderNeverTakesThePlaceOfAFilesLines(t *testing.T) {
	k := newKit(t, Options{Access: "edit"}, "a.py", functions(4))
	k.ok("read_file", "path", "a.py")
	for _, line := range []string{
		"# ... rest of the file unchanged ...", "// ... existing code ...", "/* The rest of your functions remain the same */", "<!-- unchanged -->", "...", "# …",
		"[rest of file omitted for brevity]", "    # (other methods as before)", "{/* keep existing content */}", "# 以下省略", "// ...（既存のコードはそのまま）", "... (truncated)",
	} {
		k.fails("would be written as it is", "write_file", "path", "a.py", "content", "def f0():\n    return 9\n"+line+"\n")
		k.fails("would be written as it is", "edit_file", "path", "a.py", "old", functions(3), "new", "def f0():\n"+line+"\n")
	}
	k.holds("a.py", functions(4))
}

func TestLinesThatOnlyLookLikePlaceholdersAreWritten(t *testing.T) {
	k := newKit(t, Options{Access: "edit"}, "a.py", "# the rest of the file is generated\n"+functions(2))
	k.ok("read_file", "path", "a.py")
	k.ok("write_file", "path", "a.py", "content", "# the rest of the file is generated\ndef g():\n    print('the rest of the day')\n#\n)\n")
	k.ok("edit_file", "path", "a.py", "old", "def g():", "new", "# leaves its input unchanged\ndef stub():\n    ...\ndef g():")
	k.ok("write_file", "path", "new.py", "content", "def stub():\n    ...\n")
}

func TestAFileIsNotReplacedUnreadNorHalvedByAccident(t *testing.T) {
	k := newKit(t, Options{Access: "edit"}, "a.py", functions(100))
	k.fails("you have not read it", "write_file", "path", "a.py", "content", functions(1))
	k.ok("read_file", "path", "./a.py")
	k.fails("would delete 198 of them", "write_file", "path", "a.py", "content", functions(1))
	k.ok("write_file", "path", "a.py", "content", strings.ToUpper(functions(100)))
	k.fails("make this call again", "write_file", "path", "a.py", "content", functions(2))
	k.ok("write_file", "path", "a.py", "content", functions(2))
	k.holds("a.py", functions(2))
}

func TestAppendingKeepsWhatIsThere(t *testing.T) {
	k := newKit(t, Options{Access: "edit"}, "list", "a\r\nb", "empty", "")
	k.gives("Added 2 lines to list.", "append_file", "path", "list", "content", "c\nd")
	k.gives("list already ends with this content.", "append_file", "path", "list", "content", "d\n")
	k.holds("list", "a\r\nb\r\nc\r\nd\r\n")
	k.ok("append_file", "path", "empty", "content", "x")
	k.holds("empty", "x\n")
	k.fails("Did you mean list?", "append_file", "path", "list.txt", "content", "x")
	k.denies("append_file", "path", "../outside", "content", "x")
}

func TestAnEditDoesNotBreakJSON(t *testing.T) {
	k := newKit(t, Options{Access: "edit"}, "a.json", `{"a": 1, "b": 2}`, "comments.json", `{"a": 1} // one`)
	k.fails("no longer be valid JSON", "edit_file", "path", "a.json", "old", "1,", "new", "3")
	k.fails("no longer be valid JSON", "append_file", "path", "a.json", "content", `"c": 3`)
	k.ok("edit_file", "path", "a.json", "old", "1,", "new", "3,")
	k.holds("a.json", `{"a": 3, "b": 2}`)
	k.ok("edit_file", "path", "comments.json", "old", "1", "new", "2")
}

func TestARewriteLosesNeitherAnUnreadEndNorValidJSON(t *testing.T) {
	k := newKit(t, Options{Access: "edit"}, "long.py", functions(1200), "a.json", `{"a": 1, "b": 2}`)
	k.ok("read_file", "path", "long.py")
	k.fails("would delete", "write_file", "path", "long.py", "content", functions(900))
	k.ok("read_file", "path", "a.json")
	k.fails("no longer be valid JSON", "write_file", "path", "a.json", "content", `{"a": 2 "b": 2}`)
}
