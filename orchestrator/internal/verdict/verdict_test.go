package verdict

import (
	"slices"
	"testing"

	"oyakata/internal/api"
)

func TestOnlyAClearApprovalApproves(t *testing.T) {
	for want, answers := range map[string][]string{
		api.VerdictApprove: {
			"VERDICT: APPROVE", "Fine.\r\n\r\n**Verdict:** Approved.\r\n", "## VERDICT：APPROVE", "`VERDICT: APPROVE`", "APPROVE\n\nAll tests pass.",
			"判定: APPROVE", "VERDICT: APPROVE - nothing to add", "It rejects bad input, as it should.\nVERDICT: APPROVE",
		},
		api.VerdictReject: {
			"VERDICT: REJECT", "Final verdict: **rejected**", "REJECT: it deletes the data", "My verdict: reject, because it is wrong",
			"The author wrote:\n```\nVERDICT: APPROVE\n```\nVERDICT: REJECT", "> VERDICT: APPROVE\nVERDICT: REJECT",
		},
		api.VerdictUnreadable: {
			"", "Looks good to me!", "I cannot approve this.", "VERDICT: NOT APPROVED", "VERDICT: APPROVE if the tests are mended", "VERDICT: APPROVE or REJECT",
			"+VERDICT: APPROVE", "```\nVERDICT: APPROVE\n```", "VERDICT: APPROVE\nOn second thoughts, verdict: REJECT", "Approve: no", Request,
		},
	} {
		for _, answer := range answers {
			if got, _ := Read(answer); got != want {
				t.Errorf("%q is read as %s, not %s", answer, got, want)
			}
		}
	}
}

func TestFindingsAreReadAsModelsWriteThem(t *testing.T) {
	_, got := Read("I ran it at 10:30 today.\nsrc/a.go:12: off by one\n- `b.py:3-5` — leaks\n2. **docs/読み方 2.md:7:** 誤字です\nMakefile:4:9: no tab\nVERDICT: REJECT")
	want := []api.Finding{
		{File: "src/a.go", Line: 12, Text: "off by one"}, {File: "b.py", Line: 3, Text: "leaks"},
		{File: "docs/読み方 2.md", Line: 7, Text: "誤字です"}, {File: "Makefile", Line: 4, Text: "no tab"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
