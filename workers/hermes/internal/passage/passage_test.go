package passage

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func init() { _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true") }

func TestThePassageThatBearsOnTheQueryComesFirstWhereverItStands(t *testing.T) {
	for _, c := range []struct{ filler, wanted, query string }{
		{"Section %d is about the files of the system, and what is in them.", "Cancelling a task raises CancelledError in it.", "what does a cancelled task raise"},
		{"第%d節では、システムにあるファイルの設定について説明します。", "タイムゾーンの設定は tzdata で変更します。", "タイムゾーンを設定するには"},
		{"第%d節では、システムにあるファイルの設定について説明します。", "ﾀｲﾑｿﾞｰﾝはＴＺで決まります。", "タイムゾーン tz"},
	} {
		var page strings.Builder
		for i := range 400 {
			fmt.Fprintf(&page, c.filler+"\n\n", i)
			if i == 350 {
				page.WriteString(c.wanted + "\n\n")
			}
		}
		if got := Rank(Split(1, page.String()), c.query, ""); !strings.Contains(got[0].Text, c.wanted) {
			t.Errorf("%s: the best passage is %q", c.query, got[0].Text)
		}
	}
}

func TestAHeadingCountsAndWhatSharesNoTermIsLeftOut(t *testing.T) {
	got := Rank(Split(1, "# Cats\n\nThey sleep.\n\n# Pelicans\n\nThey fish."), "the pelican", "")
	if len(got) != 1 || got[0].Text != "They fish." || got[0].Heading != "Pelicans" {
		t.Errorf("got %+v", got)
	}
}

func TestSplittingLosesNothingAndKeepsToItsSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{"word ", "end. ", "\n\n", "\n", "日本語。", strings.Repeat("長", 400), strings.Repeat("x", 700)})
		page := strings.Join(rapid.SliceOfN(pieces, 0, 40).Draw(t, "page"), "")
		joined := ""
		for _, p := range Split(0, page) {
			joined += p.Text
			if len(p.Text) > size+1 || !utf8.ValidString(p.Text) {
				t.Fatalf("a passage has %d bytes", len(p.Text))
			}
		}
		if squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }; squeeze(joined) != squeeze(page) {
			t.Fatal("text was lost")
		}
	})
}

func TestBestPrefersASentenceToAScrap(t *testing.T) {
	const want = "A pelican holds eleven litres of water in its pouch, and dives from twenty metres."
	p := Passage{Text: want + "\nprint(pelican)\nPelican | Mass"}
	if got := p.Best("pelican", ""); got != want {
		t.Errorf("got %q", got)
	}
}
