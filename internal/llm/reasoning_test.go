package llm

import (
	"testing"
)

func checkContent(t *testing.T, text, want string) {
	t.Helper()
	if got := withoutReasoning(text, false); got != want {
		t.Errorf("%q: got %q, want %q", text, got, want)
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
		checkContent(t, text, want)
	}
	for _, text := range []string{"I wonder.\n</think>\n\nb", "I wonder.</think>b", "hm </thought>\nb"} {
		checkContent(t, text, "b")
	}
}

func TestContentIsNeverTouched(t *testing.T) {
	for _, text := range []string{
		"  indented", "<thi", "<thinker>", "a </thi", "a <think>b</think> c", "Use `</think>` there.", "The </think> tag ends it.",
		`{"content":"a</think>b"}`, "So:\n```\n</think>\n```", `I call {"name":"write","content":"a</think>b"}`,
		"<function=write><parameter=content>\n</think>\n</parameter>",
	} {
		checkContent(t, text, text)
	}
}

func TestReasoningIsStrippedAcrossChunks(t *testing.T) {
	m, _ := chatting(t, Options{}, said("hm</th")+said("ink>")+said("yes")+done)
	if r, err := m.Generate(t.Context(), Request{}); err != nil || r.Content != "yes" {
		t.Fatalf("got %+v, %v", r, err)
	}
}
