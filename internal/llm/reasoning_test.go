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

func TestEachFamilysReasoningIsStripped(t *testing.T) {
	for _, text := range []string{
		"<|channel>thought\nhm<channel|>答え<turn|>", "thought\nhm<channel|>答え", "<|channel>thought\n<channel|><|channel>thought\nagain<channel|>答え",
		"<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>答え<|return|>", "analysisWe need it.assistantfinal答え",
		"[THINK]hm[/THINK]答え", "<seed:think>hm</seed:think>答え", "◁think▷hm◁/think▷答え", "<unused94>thought\nhm<unused95>答え<end_of_turn>\n",
		"<|START_THINKING|>hm<|END_THINKING|><|START_RESPONSE|>答え<|END_RESPONSE|>", "答<|channel>thought\nhm<channel|>え", "答え<|channel>thought\nnever closed",
	} {
		checkContent(t, text, "答え")
	}
	checkContent(t, "<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>commentary to=functions.f<|message|>{}<|call|>", "<|channel|>commentary to=functions.f<|message|>{}<|call|>")
}

func TestContentIsNeverTouched(t *testing.T) {
	for _, text := range []string{
		"  indented", "<thi", "<thinker>", "a </thi", "a <think>b</think> c", "Use `</think>` there.", "The </think> tag ends it.",
		`{"content":"a</think>b"}`, "So:\n```\n</think>\n```", `I call {"name":"write","content":"a</think>b"}`,
		"Gemma writes `<|channel>thought`.", `<|tool_call>call:write{content:<|"|><|channel>thought<channel|><|"|>}<tool_call|>`, "analysis shows no fault",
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
