package shim

import (
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func redacted(secrets []string, reads ...string) string {
	var readers []io.Reader
	for _, s := range reads {
		readers = append(readers, strings.NewReader(s))
	}
	var out strings.Builder
	copyRedacted(io.MultiReader(readers...), secrets, func(data []byte) { out.Write(data) })
	return out.String()
}

// redactedPlainly is the contract, on the whole text at once.
func redactedPlainly(secrets []string, text string) (out string) {
	for text != "" {
		longest := 0
		for _, s := range secrets {
			if strings.HasPrefix(text, s) {
				longest = max(longest, len(s))
			}
		}
		if longest > 0 {
			out, text = out+Redacted, text[longest:]
		} else {
			out, text = out+text[:1], text[1:]
		}
	}
	return out
}

func TestRedactionHoweverReadsSplit(t *testing.T) {
	// With two letters, secrets overlap themselves and each other all the time.
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[XY]{0,6}`), 0, 3).Draw(t, "secrets")
		reads := rapid.SliceOfN(rapid.StringMatching(`[XY]{0,7} ?`), 0, 20).Draw(t, "reads")
		if got, want := redacted(secrets, reads...), redactedPlainly(secrets, strings.Join(reads, "")); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestRedaction(t *testing.T) {
	long, padding := strings.Repeat("k", 100<<10), strings.Repeat(".", 32<<10-3)
	for name, c := range map[string]struct {
		secrets, reads []string
		want           string
	}{
		"one begins another":   {[]string{"token-1-and-more", "token-1"}, []string{"token-1-a", "nd-more"}, Redacted},
		"it overlaps itself":   {[]string{"XYXY"}, []string{"XYXYXY", "XY"}, Redacted + Redacted},
		"it is in the mark":    {[]string{"long secret", "redacted"}, []string{"long secret"}, Redacted},
		"longer than a buffer": {[]string{long}, []string{padding + long + "!"}, padding + Redacted + "!"},
		"only its beginning":   {[]string{"secret"}, []string{"a sec"}, "a sec"},
	} {
		if got := redacted(c.secrets, c.reads...); got != c.want {
			t.Errorf("%s: got %.80q", name, got)
		}
	}
}
