//go:build e2e

package team_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/termtest"
)

// newTeamWithEndedSignIns has a Gemini and a Qwen that cannot sign in, and a Claude and a Codex that can.
func newTeamWithEndedSignIns(t *testing.T) *team {
	return newTeamAtHome(t, "recovery: {backoff: 50ms}", (*testkit.Home).UseEndedSignIns)
}

func TestAPersonalGeminiSignInFailsOnceAndSaysWhatToDo(t *testing.T) {
	tm, _ := newTeamBehindAProxy(t, "recovery: {backoff: 50ms}", func(home *testkit.Home) {
		home.UseSubscriptions()
		home.Write(".env", "") // without the Cloud project of a licence
	})
	task := tm.Expect(tm.Run("delegate", "-w", "gemini", "hello"), api.NeedsReview, "no longer works")
	cause, _, _ := strings.Cut(task.Error, "\n")
	product.Contains(t, cause, "GEMINI_API_KEY", "Vertex AI", "Code Assist Standard or Enterprise")
	if task.Attempts != 1 || task.Reason != api.ReasonError {
		t.Errorf("%d attempts, reason %s", task.Attempts, task.Reason)
	}
}

func TestAutoAndDoctorPassOverAPersonalGeminiSignIn(t *testing.T) {
	tm := newTeamWithEndedSignIns(t)
	doctor := tm.Try("doctor")
	if doctor.Code == 0 {
		t.Error("doctor passed")
	}
	for _, line := range []string{`ok +master +Claude Code`, `fail +worker gemini .*personal Google account.*GEMINI_API_KEY`, `fail +worker qwen .*Qwen OAuth`} {
		if !regexp.MustCompile(line).MatchString(doctor.Out) {
			t.Errorf("no line %s in:\n%s", line, doctor.Out)
		}
	}
	termtest.Start(t, tm.Program("start_master")).WaitFor("Claude Code")

	tm.Sh("rm AGENT.yaml")
	product.Contains(t, tm.Run("init"), "The master will be Claude Code")
}

func TestAMasterWhoseSignInHasEndedStartsBelowAWarning(t *testing.T) {
	tm := newTeamWithEndedSignIns(t)
	term := termtest.Start(t, tm.Program("start_master", "--master", "gemini"))
	term.WaitFor("no longer supported") // Gemini's own words
	product.Contains(t, term.Output(), "warning: this sign-in no longer works", "GEMINI_API_KEY")
}

func TestWhenNoCLIIsSignedInAutoSaysWhatToDo(t *testing.T) {
	tm := newTeamAtHome(t, "", func(home *testkit.Home) {
		home.UseEndedSignIns()
		home.Setenv("ANTHROPIC_API_KEY", "")
		home.Write(".codex/config.toml", "")
	})
	advice := []string{"no installed agent CLI is signed in, so auto takes Claude Code", "GEMINI_API_KEY", "codex login"}
	tm.Sh("rm -f AGENT.yaml")
	product.Contains(t, tm.Run("init"), advice...)
	// With --version the master ends before it would call its vendor.
	term := termtest.Start(t, tm.Program("start_master", "--", "--version"))
	term.Wait()
	product.Contains(t, term.Output(), advice...)
}

func TestALoginThatAnUnconfinedGeminiWorkerRefreshesReachesTheUser(t *testing.T) {
	tm := newTeam(t, "workers: {gemini: {access: full}}")
	tm.home.Write(".gemini/oauth_creds.json", "expired")
	// A real refresh needs Google, so the worker saves the file as Gemini does: by a rename.
	tm.model.On("refresh", model.Shell(`cd "$GEMINI_CLI_HOME/.gemini" && printf refreshed >new.tmp && mv new.tmp oauth_creds.json`), model.Say("saved"))
	tm.Expect(tm.Run("delegate", "-w", "gemini", "refresh"), api.Done, "saved")
	if got := tm.home.Read(".gemini/oauth_creds.json"); got != "refreshed" {
		t.Errorf("the user's login is %q", got)
	}
	info, err := os.Stat(filepath.Join(tm.home.Dir, ".gemini", "oauth_creds.json"))
	if err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the login's file: %v, %v", info, err)
	}
}

func TestAWorkerSignsInWithItsKeyFromTheProjectsDotEnvAndSeesNoOther(t *testing.T) {
	tm := newTeamAtHome(t, "", func(home *testkit.Home) { home.Setenv("GEMINI_API_KEY", "") })
	tm.Write(".env", "GEMINI_API_KEY=from-the-project\nPAYMENTS_KEY="+canary+"\n")
	turn := tm.model.On("look", model.Shell("cat .env"), model.Say("looked"))
	tm.Expect(tm.Run("delegate", "-w", "gemini", "look"), api.Done, "looked")
	product.Contains(t, turn.Last().Results[0], "GEMINI_API_KEY=from-the-project", "PAYMENTS_KEY=AAA")
}
