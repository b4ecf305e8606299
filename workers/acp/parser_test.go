package acp

import (
	"bytes"
	"io"
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"oyakata/internal/api"
	"oyakata/workers"
)

func TestOnlyAServersWordsHoldAnAccount(t *testing.T) {
	for want, problem := range map[workers.Cause]Problem{
		workers.CauseNoCredits:   {Words: "Internal error: 402 pay up"},
		workers.CauseOther:       {Cause: inMessage, Words: "Error: 402 out of credits"},
		workers.CauseAuth:        {Words: "401 no"},
		workers.CauseExhausted:   {Status: 429},
		workers.CauseOutage:      {Cause: Transient, Words: "hm"},
		workers.CauseUnreachable: {Cause: Transient, Words: "Unable to connect"},
	} {
		if got := problem.failure().Cause; got != want {
			t.Errorf("%+v has cause %d, want %d", problem, got, want)
		}
	}
}

func TestOnlyAFinishedTurnWithAnAnswerSucceeds(t *testing.T) {
	c := &client{}
	for _, reason := range []sdk.StopReason{sdk.StopReasonCancelled, sdk.StopReasonMaxTokens, sdk.StopReasonRefusal, ""} {
		if _, err := c.judge(reason, turn{answer: "half of it"}); err == nil {
			t.Errorf("%q is taken for success", reason)
		}
	}
	if _, err := c.judge(sdk.StopReasonEndTurn, turn{answer: " \n"}); err == nil {
		t.Error("a blank answer is taken for success")
	}
}

func TestARunThatCountsNoTokensHasNoKnownCostAndItsWordsAreLoggedByTheLine(t *testing.T) {
	var out bytes.Buffer
	report := newReporter(&out)
	for _, piece := range []string{"the key is sk-", "abc\nand ", "so on"} {
		report.say(piece)
	}
	report.print(event{Type: eventDone, Text: report.takeTurn().answer})
	if !strings.Contains(out.String(), `"the key is sk-abc\n"`) {
		t.Errorf("a line was printed in pieces: %s", &out)
	}
	p := NewParser()
	for _, line := range append(bytes.Split(out.Bytes(), []byte("\n")), []byte(`{"type": "usage"}`), []byte(`{"type": 3}`), []byte("{")) {
		p.Line(line, false)
	}
	if r := p.Report(); !r.Succeeded || !r.Uncounted || r.Answer != "the key is sk-abc\nand so on" {
		t.Errorf("got %+v", r)
	}
}

func TestCachedTokensCountAsInputOnce(t *testing.T) {
	want := api.Usage{InputTokens: 100, OutputTokens: 10, CachedTokens: 30}
	for _, input := range []int64{70, 100} {
		if got := usageOf(sdk.Usage{InputTokens: input, OutputTokens: 10, TotalTokens: 110, CachedReadTokens: new(int64(30))}); got != want {
			t.Errorf("got %+v", got)
		}
	}
}

func TestStrayAndOverlongLinesDoNotReachTheSDK(t *testing.T) {
	const message = `{"jsonrpc":"2.0","id":1,"result":{}}` + "\n"
	var notes []string
	from := strings.NewReader("Welcome!\n" + strings.Repeat("x", 11<<20) + "\n" + message)
	got, err := io.ReadAll(newMessageReader(from, func(note string) { notes = append(notes, note) }))
	if string(got) != message || err != nil || len(notes) != 2 || notes[0] != "Welcome!" {
		t.Errorf("got %.100q, %v and the notes %.100q", got, err, notes)
	}
}
