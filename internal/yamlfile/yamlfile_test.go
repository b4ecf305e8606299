package yamlfile_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"oyakata/internal/yamlfile"
)

// dump reads a whole document, with every single value as text.
func dump(n yamlfile.Node) string {
	var parts []string
	switch {
	case n.IsMapping():
		for _, e := range n.Entries(yamlfile.Fold) {
			parts = append(parts, e.Key+"="+dump(e.Value))
		}
		return "{" + strings.Join(parts, " ") + "}"
	case n.IsList():
		for _, item := range n.List() {
			parts = append(parts, dump(item))
		}
		return "[" + strings.Join(parts, " ") + "]"
	}
	return "<" + n.Text() + ">"
}

func TestParseReadsWhatPeopleType(t *testing.T) {
	for source, want := range map[string]string{
		"a:\n\tb:\n\t\t- c: 1\n\t\t\td: 2\n\t\t  e: 3": "{a={b=[{c=<1> d=<2> e=<3>}]}}",
		"a:\n\tb: 1\nc:\n    d: 2":                     "{a={b=<1>} c={d=<2>}}",
		"a：\n　b：1\n　c:　2　\n　d：\n　　－　x":                 "{a={b=<1> c=<2> d=[<x>]}}",
		"a:\n\u00a0\u00a0b:\u00a01":                    "{a={b=<1>}}",
		"＃ メモ\na: x　# メモ":                              "{a=<x>}",
		"a: “x y”\n“b”: ‘z’":                           "{a=<x y> b=<z>}",
		"a: “x” and “y”":                               "{a=<“x” and “y”>}",
		"a: 注意：全角　のまま":                                 "{a=<注意：全角　のまま>}",
		"a: |\n  　段落\n  URL：x\n  \tcode\nb: 1":         "{a=<　段落\nURL：x\n\tcode\n> b=<1>}",
		"a: |\n\tone\n\t\ttwo":                         "{a=<one\n\ttwo\n>}",
		"a: \"one\n  URL：two\"":                        "{a=<one URL：two>}",
		"on: 007\nb: yes\nc: 1.10":                     "{on=<007> b=<yes> c=<1.10>}",
		"{\n\t\"a\": [1],\n  \"b\":\"x\"\n}":           "{a=[<1>] b=<x>}",
		"a: &a {x: 1, y: 2}\nb: {<<: [*a], X: 3}":      "{a={x=<1> y=<2>} b={X=<3> y=<2>}}",
		"---\na: 1\n---\n":                             "{a=<1>}",
	} {
		f := yamlfile.Parse("f", []byte(source))
		if got := dump(f.Root()); got != want || f.Err() != nil {
			t.Errorf("%q: got %q, %v; want %q", source, got, f.Err(), want)
		}
	}
}

func TestParseNamesTheLineToMend(t *testing.T) {
	for _, tt := range []struct {
		source string
		line   int
		advice string
	}{
		{"a: 1\nb:\n  c: 1\n  d: 2\n e: 3\nf: 4", 5, "indentation"},
		{"a: 1\n  b: 2", 2, "line this key up"},
		{"a: 1\nb: [x, y\nc: 2\nd: 3", 2, "close the bracket"},
		{"a: \"x\nb: 2\nc: 3", 1, "close the quote"},
		{"a: 1\nb: Fix: it\nc: 3", 2, `contains ": "`},
		{"a: 1\nb:2\nc: 3", 2, "space after the colon"},
		{"a:1\nb: 2", 1, "space after the colon"},
		{"a: 1\nb = 2\nc: 3", 2, `instead of "key=value"`},
		{"a: 1\nb: \"C:\\work\"", 2, "single quotes"},
		{"a: 1\nb: *\nc: 3", 2, "in quotes"},
		{"```yaml\na: 1\n```", 1, "remove the ``` lines"},
		{"a: 1\nb: *c", 2, "define it with &"},
		{"a: 1\nb: “x: y”", 2, "straight quotes"},
		{"a: 1\nb: “x # y”", 2, "straight quotes"},
		{"a: 1\nb: \"x\"　# y", 2, "ordinary spaces"},
		{"a:\n    b: 1\n\tc: 2", 3, "both tabs and spaces"},
		{"a: 1\nb: x\x1b[0m", 2, "U+001B"},
		{"a: 1\nb: ! grep x", 2, "starts with !"},
		{"a: 1\nb: !include x", 2, "starts with !"},
		{"a: 1\nb: 2\nA: 3", 3, `duplicate key "A", first on line 1`},
		{"a: 1\n---\nb: 2", 3, "second YAML document"},
		{"a: 1\nb: &b {<<: *b}", 2, "loop"},
	} {
		f := yamlfile.Parse("f", []byte(tt.source))
		dump(f.Root())
		var e *yamlfile.Error
		if !errors.As(f.Err(), &e) || len(e.Problems) != 1 || e.Problems[0].Line != tt.line || !strings.Contains(e.Problems[0].Message.String(), tt.advice) {
			t.Errorf("%q: got %v; want line %d, %q", tt.source, f.Err(), tt.line, tt.advice)
		}
	}
}

func TestAliasesAreBounded(t *testing.T) {
	source := "a0: &a0 {x: 1}\n"
	for i := 1; i < 15; i++ {
		source += fmt.Sprintf("a%d: &a%d {<<: [%s]}\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	f := yamlfile.Parse("f", []byte(source))
	dump(f.Root())
	if err := f.Err(); err == nil || !strings.HasSuffix(err.Error(), "the aliases expand to too much: write the values out") {
		t.Errorf("got %v", err)
	}
}

func TestMistakesAreSortedAndBounded(t *testing.T) {
	f := yamlfile.Parse("f", nil)
	for line := 25; line > 0; line-- {
		f.Errorf(line, "wrong")
	}
	if got := f.Err().Error(); !strings.HasPrefix(got, "f:1: wrong\nf:2: wrong\n") || !strings.HasSuffix(got, "f:20: wrong\nf: and 5 more") {
		t.Errorf("got %s", got)
	}
}

func TestValues(t *testing.T) {
	readers := map[string]func(yamlfile.Node) any{
		"duration": func(n yamlfile.Node) any { return n.Duration(time.Second, 0, 72*time.Hour) },
		"size":     func(n yamlfile.Node) any { return yamlfile.FormatSize(n.Size(1, 1, 1<<40)) },
		"int":      func(n yamlfile.Node) any { return n.Int(7, 0, 1e6) },
		"float":    func(n yamlfile.Node) any { return n.Float(7, 0, 1e6) },
		"bool":     func(n yamlfile.Node) any { return n.Bool(false) },
		"enum":     func(n yamlfile.Node) any { return n.Enum("off", "off", "notify_master") },
	}
	const refused = ""
	for _, tt := range []struct {
		reader, want string
		forms        []string
	}{
		{"duration", "30m0s", []string{"30m", "30M", "30 min", "30 Minutes", "1800", `"1800"`, "1,800", "0.5h", "３０ｍ", "30分"}},
		{"duration", "1h30m0s", []string{"1h30m", "1 hour 30 min", "1時間30分"}},
		{"duration", "1s", []string{"", "null"}},
		{"duration", refused, []string{"soon", "1:30", "1h30", "-5", "4d", "1,5h", "1.800", "1e400", `""`, "[1]"}},
		{"size", "8GiB", []string{"8GiB", "8GB", "8 g", "8192M", "8589934592", "８ＧＢ"}},
		{"size", "1536MiB", []string{"1.5G"}},
		{"size", refused, []string{"8 parsecs", "0", "2T", "G"}},
		{"int", "1000000", []string{"1,000,000", "1_000_000", "1e6", "1000000.0", "１００００００"}},
		{"int", "10", []string{"010", "'10'"}},
		{"int", refused, []string{"1.5", "1.000", "1,5", "-1", "ten", "1000001", "99999999999999999999", "true"}},
		{"float", "2.5", []string{"2.5", "2.50", "２．５"}},
		{"float", refused, []string{"2,5", "0,500", ".nan", "inf", "-0.1"}},
		{"bool", "true", []string{"true", "Yes", "ON", `"true"`}},
		{"bool", "false", []string{"False", "no", "off"}},
		{"bool", refused, []string{"maybe"}},
		{"enum", "notify_master", []string{"Notify-Master", "notify master"}},
		{"enum", refused, []string{"notify"}},
	} {
		for _, form := range tt.forms {
			f := yamlfile.Parse("f", []byte("v: "+form))
			got := fmt.Sprint(readers[tt.reader](f.Root().Mapping("v").Get("v")))
			if f.Err() != nil {
				got = refused
			}
			if got != tt.want {
				t.Errorf("%s %s: got %q, %v; want %q", tt.reader, form, got, f.Err(), tt.want)
			}
		}
	}
}

func TestSuggest(t *testing.T) {
	choices := []string{"master_agent", "project_goal", "timeout", "gemini", "gemma", "run", "on"}
	for word, want := range map[string]string{
		"master_agnet": "master_agent", "MasterAgent": "master_agent", "master": "master_agent",
		"goal": "project_goal", "timeout_sec": "timeout", "gemni": "gemini", "gema": "gemma",
		"rnu": "run", "claude": "", "x": "", "": "",
	} {
		if got := yamlfile.Suggest(word, choices); got != want {
			t.Errorf("Suggest(%q) = %q, want %q", word, got, want)
		}
	}
}
