package agentcli_test

import (
	"context"
	"encoding/base64"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"oyakata/workers/agentcli"
)

// companion has no hooks, and so no socket that would stop a fake clock.
func companion(t *testing.T, kind string) agentcli.Companion {
	cli, _ := agentcli.Lookup(kind)
	return master(t, cli, session(t)).Companion
}

func TestActivityFollowsTheOutput(t *testing.T) {
	const unknown, idle, busy, dialog = agentcli.Unknown, agentcli.Idle, agentcli.Busy, agentcli.Dialog
	type step struct {
		osc  string
		want agentcli.Activity
	}
	working := func(message string) string {
		return "7501;state=working:app=claude-code:msg=" + base64.StdEncoding.EncodeToString([]byte(message))
	}
	for kind, steps := range map[string][]step{
		"claude": {
			{"0;✳ Claude Code", unknown}, {"7501;?", unknown}, {"7501;state=idle:app=claude-code", idle},
			{"7501;state=working:app=claude-code:id=b1:title=eA==", idle}, {working("Running sleep 20"), busy},
			{"7501;state=clear:id=b1", busy}, {working("1 shell still running"), idle},
			{"7501;state=blocked:app=claude-code:kind=permission:msg=!", dialog}, {"7501;", dialog},
			{"7501;state=error:app=claude-code", idle}, {"7501;state=blocked:app=claude-code:kind=auth", unknown},
		},
		"codex": {
			{"0;project", unknown}, {"7501;state=working:app=codex", busy}, {"7501;state=done:app=codex", idle},
			{"7501;state=clear", unknown},
		},
		"gemini": {
			{"0;Gemini CLI (project)", unknown}, {"0;◇  Ready (project)     ", idle}, {"0;✦  Ready to think (project)", busy},
			{"8;;◇ a link", busy}, {"0;✋  Action Required (project)", dialog}, {"0;⏲  Working… (project)", busy}, {"0;", unknown},
		},
		"qwen": {
			{"11;?", unknown}, {"0;Qwen - project    ", idle}, {"2;◐\ufe0e Qwen - project", busy},
			{"2;✳\ufe0e Qwen - project", dialog}, {"2;a named session", idle}, {"2;", unknown},
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := companion(t, kind)
			for _, s := range steps {
				if reply := c.Observe(s.osc); (reply != "") != (s.osc == "7501;?") {
					t.Errorf("%s: %q is answered with %q", kind, s.osc, reply)
				}
				time.Sleep(time.Minute)
				if got := c.Activity(); got != s.want {
					t.Errorf("%s: after %q the activity is %d, want %d", kind, s.osc, got, s.want)
				}
			}
		})
	}
}

func TestWakeWaitsForAMasterThatIsStarting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := companion(t, "gemini")
		time.AfterFunc(3*time.Second, func() {
			c.Observe("0;◇  Ready (project)")
			if c.Activity() != agentcli.Unknown {
				t.Error("it is taken for ready at its first title")
			}
		})
		if err := c.Wake(t.Context(), agentcli.Wakeup{}); !errors.Is(err, agentcli.ErrNoChannel) || c.Activity() != agentcli.Idle {
			t.Errorf("Wake returned %v in activity %d", err, c.Activity())
		}
	})
}

func TestWakeEndsForAMasterThatSaysNothing(t *testing.T) {
	eachCLI(t, func(t *testing.T, _ agentcli.CLI, kind string) {
		synctest.Test(t, func(t *testing.T) {
			c := companion(t, kind)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if err := c.Wake(ctx, agentcli.Wakeup{}); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("with a deadline: %v", err)
			}
			if err := c.Wake(t.Context(), agentcli.Wakeup{}); !errors.Is(err, agentcli.ErrNoChannel) {
				t.Errorf("without: %v", err)
			}
		})
	})
}

// The screens are those of the real CLIs, at 120x40, and at 80x24 for "narrow" and some others. The
// folders of older versions keep the screens that e2e/agents does not capture, or that looked different.
func TestPromptIsEmptyOnCapturedScreens(t *testing.T) {
	for _, kind := range []string{"gemini", "codex", "qwen"} {
		c := companion(t, kind)
		screens := func(pattern string) map[string][]string {
			files, _ := filepath.Glob(filepath.Join("..", kind, "testdata", kind+"-*", "screens", pattern))
			if len(files) == 0 {
				t.Fatalf("no screen %s of %s", pattern, kind)
			}
			found := map[string][]string{}
			for _, file := range files {
				found[file] = strings.Split(contents(file), "\n")
			}
			return found
		}
		for emptyName, empty := range screens("empty-*") {
			if !c.PromptIsEmpty(empty) {
				t.Errorf("%s is not taken for empty", emptyName)
			}
			for name, other := range screens("other-*") {
				if c.PromptIsEmpty(other) || c.PromptIsEmpty(slices.Concat(empty, other)) {
					t.Errorf("%s is taken for empty, alone or below a quotation of %s", name, emptyName)
				}
			}
		}
		if c.PromptIsEmpty(nil) {
			t.Errorf("a blank screen of %s is taken for empty", kind)
		}
	}
}
