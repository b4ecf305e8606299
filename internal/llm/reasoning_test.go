package llm

import (
	"slices"
	"testing"
)

// checkSplits feeds the text in chunks of every size.
func checkSplits(t *testing.T, text, want string, hold bool) {
	t.Helper()
	for size := 1; size <= len(text); size++ {
		var streamed string
		a := answer{hold: hold, emit: func(s string) { streamed += s }}
		for chunk := range slices.Chunk([]byte(text), size) {
			a.add(string(chunk))
		}
		if got := a.finish(); got != want || streamed != want {
			t.Fatalf("%q in chunks of %d: got %q and streamed %q, want %q", text, size, got, streamed, want)
		}
	}
}

func TestLeadingReasoningIsStripped(t *testing.T) {
	for text, want := range map[string]string{
		"<think>a < b</think>\n\n答え":                    "答え",
		"\n<thought>a</thought><thinking>b</thinking>c": "c",
		"<think>never closed":                           "",
		"</think>\nb":                                   "b",
		"<think>a</think>b\n</think>\nc":                "b\n</think>\nc",
	} {
		checkSplits(t, text, want, false)
	}
	for _, text := range []string{"I wonder.\n</think>\n\nb", "I wonder.</think>b", "hm </thought>\nb"} {
		checkSplits(t, text, "b", true)
	}
}

func TestContentIsNeverTouched(t *testing.T) {
	for _, text := range []string{
		"  indented", "<thi", "<thinker>", "a </thi", "a <think>b</think> c", "Use `</think>` there.", "The </think> tag ends it.",
		`{"content":"a</think>b"}`, "So:\n```\n</think>\n```", `I call {"name":"write","content":"a</think>b"}`,
		"<function=write><parameter=content>\n</think>\n</parameter>",
	} {
		checkSplits(t, text, text, false)
		checkSplits(t, text, text, true)
	}
}

func TestUntaggedReasoningIsHeldBackOnceSeen(t *testing.T) {
	m, _ := chatting(t, Options{}, said("hm")+said("</think>")+said("yes")+done)
	for _, want := range []string{"hmyes", "yes"} {
		var streamed string
		r, err := m.Generate(t.Context(), Request{OnText: func(s string) { streamed += s }})
		if err != nil || r.Content != "yes" || streamed != want {
			t.Fatalf("got %+v, %v, and streamed %q, want %q", r, err, streamed, want)
		}
	}
}
