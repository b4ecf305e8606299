package node

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/workers"
)

// releasedOrder is an order.json of protocol 1. It takes the boot, whether it is a check's, and the prompt.
const releasedOrder = `{"Run":"7-0123abcd-1","Task":"7-0123abcd","Instance":"I","Stop":"","Paused":false,"Boot":%q,"Assignment":{
	"Worker":"job","Kind":"shell","Check":%t,"Access":"write","Context":"","Prompt":%q,"Options":null,"Resume":"","FollowUp":false,
	"Timeout":0,"Vars":["OYAKATA_TASK=7"],"Earlier":{"input_tokens":3},
	"Confine":{"Isolated":true,"Hide":null,"Own":["private/**"],"Offline":false,"Tree":"","Output":"","Writable":null},
	"Folders":[{"Folder":"work","Base":"b","Commit":"c","Tree":"t"}]}}`

func TestAReleasedOrderSaysHowToFollowItsRun(t *testing.T) {
	for check, want := range map[bool]workers.Phase{false: {Name: workers.PhaseWork}, true: {Name: workers.PhaseCheck, Script: "make"}} {
		var stored storedOrder
		must(0, json.Unmarshal(fmt.Appendf(nil, releasedOrder, "boot", check, "make"), &stored))
		a := stored.Assignment
		if !a.Outdated || a.Phase != want || a.Delegation.Worker != "job" || a.Kind != "shell" || a.Earlier.InputTokens != 3 ||
			len(a.Folders) != 1 || a.Folders[0].Commit != "c" || stored.Boot != "boot" {
			t.Errorf("got %+v", a)
		}
		r := &localRun{storedOrder: stored, node: &node{Options: Options{Dir: t.TempDir()}}}
		if _, folder, err := r.openFolder(workFolder); err != nil || folder.Also == nil || !folder.Also("private/a") {
			t.Errorf("its class's files would not come back: %v", err)
		}
	}
}

func TestAReleasedOrderThatHasNotStartedFailsWithoutRunning(t *testing.T) {
	for _, check := range []bool{false, true} {
		options := Options{Dir: t.TempDir(), Log: zerolog.Nop(), Invitation: Invitation{Name: "a"}}
		n := &node{Options: options, runs: map[string]*localRun{}}
		dir := n.path(runsFolder, "7-0123abcd-1")
		must(0, os.MkdirAll(dir, 0o700))
		must(0, os.WriteFile(filepath.Join(dir, orderFile), fmt.Appendf(nil, releasedOrder, workers.BootID(), check, "true"), 0o600))
		must(0, n.recoverRuns(t.Context()))
		t.Cleanup(n.goroutines.Wait)
		var e ending
		for load(filepath.Join(dir, endingFile), &e) != nil {
			sleep(t.Context(), heartbeat/100)
		}
		if out := e.Outcome; out.Reason != api.ReasonError || out.Failure.Code != phrase.NodeOrderTooOld || out.ExitCode != nil {
			t.Errorf("got %+v", out)
		}
	}
}

func TestAReleasedOrderIsStillOutdatedOnceTheNodeHasStoredIt(t *testing.T) {
	var received, stored storedOrder
	must(0, json.Unmarshal(fmt.Appendf(nil, releasedOrder, "boot", false, "make"), &received))
	file := filepath.Join(t.TempDir(), orderFile)
	must(0, save(file, received))
	must(0, load(file, &stored))
	if !stored.Assignment.Outdated {
		t.Error("a node that restarts would start it")
	}
}

func TestACurrentOrderArrivesUnchanged(t *testing.T) {
	sent := assignment{Phase: workers.Phase{Name: workers.PhaseCheck, Script: "make"}, Folders: []shipment{{Folder: workFolder}}}
	sent.Delegation = api.Delegation{Worker: "job", Options: map[string]string{"depth": "2"}}
	data := must(json.Marshal(sent))
	var got assignment
	must(0, json.Unmarshal(data, &got))
	if again := must(json.Marshal(got)); got.Outdated || string(again) != string(data) {
		t.Errorf("sent %s, and got %s", data, again)
	}
}

func readEnding(failure string) (e ending) {
	const released = `{"Run":"7-0123abcd-1","Changes":[{"Folder":"work","From":"a","To":"b"}],"Outcome":{"Step":"","Session":"s","Model":"",
		"Usage":{},"Result":"half","ExitCode":3,"Finished":"2026-01-02T03:04:05Z","Reason":"error","Error":%s,"Stopped":false,"NoSession":false}}`
	must(0, json.Unmarshal(fmt.Appendf(nil, released, failure), &e))
	return e
}

func TestAReleasedEndingOpensWhole(t *testing.T) {
	e := readEnding(`"the worker failed (exit status 3)"`)
	if out := e.Outcome; out.Failure.String() != "the worker failed (exit status 3)" || out.Result != "half" || *out.ExitCode != 3 ||
		out.Session != "s" || out.Reason != api.ReasonError || len(e.Changes) != 1 {
		t.Errorf("got %+v", e)
	}
}

func TestAFailureFromANodeKeepsItsCodeWithinBounds(t *testing.T) {
	honest := phrase.NodeSetUpFailed.With("a", phrase.NodeFilesGone)
	if got := readEnding(string(must(json.Marshal(honest)))).Outcome.Failure; got.In(phrase.Japanese) != honest.In(phrase.Japanese) {
		t.Errorf("got %q", got.In(phrase.Japanese))
	}
	nested := func(depth int) string {
		return strings.Repeat(`{"code":"x","args":[`, depth) + `"x"` + strings.Repeat(`]}`, depth)
	}
	long := `"` + strings.Repeat("x", api.MaxMessage-1) + `"`
	for name, failure := range map[string]string{
		"long text":      `"` + strings.Repeat("x", 1<<20) + `"`,
		"long code":      `{"code":"` + strings.Repeat("x", 2*api.MaxMessage) + `"}`,
		"long arguments": `{"code":"lines","args":[` + long + `,` + long + `]}`,
		"many arguments": `{"code":"x","args":[` + strings.Repeat(`"",`, 1<<20) + `""]}`,
		"deep":           nested(32),
		"very deep":      nested(4000),
		"not a phrase":   `[1, 2]`,
	} {
		e := readEnding(failure)
		if got := e.Outcome.Failure; got.Code != "" || got.IsZero() || len(got.String()) > api.MaxMessage || e.Outcome.Result != "half" {
			t.Errorf("%s: got code %.20q, and %d bytes", name, got.Code, len(got.String()))
		}
	}
}

func TestANodeOfAnotherProtocolIsSentNoAssignment(t *testing.T) {
	r := &remoteRun{launch: func() (workers.Launch, error) { return workers.Launch{}, os.ErrInvalid }}
	if err := r.send(t.Context(), nil, member{}, order{}); err != nil || r.Sent {
		t.Errorf("a node of the release was given a job: %v", err)
	}
	if err := r.send(t.Context(), nil, member{Protocol: protocol}, order{}); err == nil {
		t.Error("a current node was given no job")
	}
}
