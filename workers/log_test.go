package workers

import (
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/runlog"
	"oyakata/internal/shim"
)

// written is a run whose stdout arrived in pieces of this size.
func written(t *testing.T, kind, stdout string, piece int) Run {
	run := Run{Dir: t.TempDir(), Kind: kind}
	w := runlog.NewWriter(run.Dir, 64<<20)
	for ; stdout != ""; stdout = stdout[min(piece, len(stdout)):] {
		w.Write(false, []byte(stdout[:min(piece, len(stdout))]))
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return run
}

func whole(t *testing.T, run Run, size int) (all string) {
	for page := (Page{More: true}); page.More; all += page.Text {
		var err error
		if page, err = (Log{Dir: run.Dir, Kind: run.Kind, Over: true}).From(page.Next, size); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

const (
	said   = `{"type":"assistant","message":{"content":[{"type":"text","text":"調べます\u001b[2J"}]}}` + "\n"
	ending = `{"type":"result","subtype":"success","is_error":false,"result":"答え","total_cost_usd":0.5,"permission_denials":[{"tool_name":"Write"}]}`
)

func TestALogReadsTheSameHoweverItsWritesAndPagesFall(t *testing.T) {
	const plain = "日本語の行\n😀 two\nno newline"
	for _, piece := range []int{1, 2, 5, 1000} {
		for _, size := range []int{1, 7, 1000} {
			if got := whole(t, written(t, Shell, plain, piece), size); got != plain {
				t.Errorf("pieces of %d, pages of %d: %q", piece, size, got)
			}
			if got := whole(t, written(t, "claude", said+said+ending, piece), size); strings.Count(got, "says   調べます\n") != 2 {
				t.Errorf("pieces of %d, pages of %d: %q", piece, size, got)
			}
		}
	}
}

func TestDoneIsProven(t *testing.T) {
	for _, c := range []struct {
		stdout string
		code   int
		reason api.Reason
		words  string
	}{
		{said + ending, 0, "", "答え\n\n[These calls were denied"},
		{strings.Repeat("x", maxLine+1) + "\n" + ending, 0, "", "答え"},
		{said + ending, 3, api.ReasonError, "(exit status 3)"},
		{said, 0, api.ReasonError, "without reporting that it had finished (exit status 0)\nLast output:"},
	} {
		run := written(t, "claude", c.stdout, 4096)
		v, err := newReader(run).finish()
		if got := outcomeOf(run, shim.Exit{Code: &c.code}, v); err != nil || got.Reason != c.reason || !strings.Contains(got.Result+got.Failure.String(), c.words) {
			t.Errorf("want %q with %q, got %+v, %v", c.reason, c.words, got, err)
		}
	}
}

func TestAnOverlongResultKeepsBothEndsAndSaysSo(t *testing.T) {
	v, err := newReader(written(t, Shell, "first"+strings.Repeat("あ", 3<<20)+"last\n", 32<<10)).finish()
	if err != nil || len(v.result) > api.MaxResult || !strings.HasPrefix(v.result, "first") || !strings.HasSuffix(v.result, "last") || !strings.Contains(v.result, "[… cut") {
		t.Errorf("%d bytes, %v", len(v.result), err)
	}
}
