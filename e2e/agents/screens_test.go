//go:build e2e

package agents_test

import (
	"strings"
	"testing"

	ms "oyakata/internal/testkit/modelserver"
	"oyakata/workers/agentcli"
)

const (
	shiftTab      = "\x1b[Z"
	searchHistory = "\x12"
)

// wantScreen waits for a screen that shows words and that the Companion judges as its name says:
// "empty-…" takes a wake-up, and "other-…" must not. With -capture the screen is saved under that name.
func (m *master) wantScreen(name, words string) {
	m.a.Helper()
	var screen string
	m.eventually("the screen is "+name, func() bool {
		screen = m.Screen()
		empty := m.Companion.PromptIsEmpty(strings.Split(screen, "\n"))
		return strings.Contains(screen, words) && empty == strings.HasPrefix(name, "empty-")
	})
	if *capture {
		m.a.save("screens/"+name, screen)
	}
}

// visitCommonScreens goes through the screens that Gemini and Codex reach by the same keys.
func (m *master) visitCommonScreens(shellMode, search, modelPicker string) {
	m.a.Helper()
	m.await(agentcli.Idle)
	m.wantScreen("empty-fresh", "")
	m.press("draft")
	m.wantScreen("other-draft", "draft")
	m.erase("draft")
	m.press("!")
	m.wantScreen("other-shell", shellMode)
	m.press(escape)
	m.eventually("the prompt is empty", m.empty)
	m.turn("hello", ms.Say("ANSWER"))
	m.await(agentcli.Idle)
	m.wantScreen("empty-after-turn", "ANSWER")
	m.press(searchHistory)
	m.wantScreen("other-search", search)
	m.press(escape)
	m.eventually("the prompt is empty", m.empty)
	m.Submit("/model")
	m.wantScreen("other-model", modelPicker)
	m.press(escape)
	m.eventually("the prompt is empty", m.empty)
}

func TestGeminisPromptIsToldFromItsOtherScreens(t *testing.T) {
	eachCLI(t, func(a *agent) {
		m := a.master()
		m.visitCommonScreens("shell mode enabled", "(r:)", "Select Model")
		m.openDialog()
		m.wantScreen("other-permission", "Allow once")
		m.press(escape)
		m.await(agentcli.Idle)
		m.wantScreen("empty-dismissed", "")
		m.press(shiftTab)
		m.wantScreen("empty-auto-edit", "auto-accept edits")
		m.press(shiftTab)
		m.wantScreen("empty-plan", "Shift+Tab to manual")
		m.press("\x19") // Ctrl+Y
		m.wantScreen("empty-yolo", "YOLO")
		m.Submit("/vim")
		m.wantScreen("empty-vim-insert", "[INSERT]")
		m.press(escape)
		m.wantScreen("other-vim-normal", "[NORMAL]")
	}, "gemini")
}

func TestCodexsPromptIsToldFromItsOtherScreens(t *testing.T) {
	eachCLI(t, func(a *agent) {
		m := a.master()
		m.visitCommonScreens("Shell mode", "reverse-i-search", "Select Model")
		m.press(shiftTab)
		m.wantScreen("empty-plan", "Plan mode (")
		m.press(shiftTab)
		m.WaitUntil("the default mode", func(screen string) bool { return !strings.Contains(screen, "Plan mode (") })
		m.press(escape)
		m.wantScreen("other-esc", "esc again")
		m.Submit("/vim")
		m.wantScreen("other-vim-normal", "NORMAL")
		m.press("i")
		m.wantScreen("empty-vim-insert", "INSERT")
	}, "codex")
}
