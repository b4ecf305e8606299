package terminal

import (
	"time"

	"oyakata/cmd/internal/terminal/menu"
	"oyakata/workers/agentcli"
)

// wantsMenu is false where the key has a more pressing meaning: a command running under the shell
// master, or an operator who is pressing it again and again.
func (r *relay) wantsMenu() bool {
	if time.Since(r.passed) < passThroughWindow {
		r.passed = time.Now()
		return false
	}
	return r.endCode == nil && (!r.Master.IsShell() || r.keys.menu != 'c' || r.process.atPrompt(r.Master.Program))
}

func (r *relay) openMenu(opener string) {
	r.screen.pause()
	r.opener, r.dropRelease = opener, true
	cols, rows := r.size()
	r.menu = menu.Open(menu.Options{Hub: r.Hub, StopAll: r.StopAll, Out: r.Out, Cols: cols, Rows: rows, Language: r.Language, Key: r.keys.menu})
	r.opened = time.Now()
}

// sendToMenu gives the menu a token. If that closes the menu, it is gone before this returns, so the
// next token reaches the master.
func (r *relay) sendToMenu(t token) {
	switch t.kind {
	case bracket:
	case pasted:
		r.menu.Paste(t.data)
	case menuKey:
		// The time that the menu takes to open and close is not the operator's, so it does not count.
		quick := time.Since(r.opened) < doublePress
		r.closeMenu()
		r.passInterrupt(quick)
	default:
		if closed := r.menu.Key(t.data); closed {
			r.closeMenu()
		}
	}
}

// passInterrupt sends the press that opened the menu, which is in the master's own encoding. An idle
// CLI takes a double press as "exit", so it gets both; a busy one is only interrupted.
func (r *relay) passInterrupt(quick bool) {
	double := quick && r.keys.menu == 'c' && r.companion.Activity() == agentcli.Idle && !r.drafting
	r.reportInterrupt()
	r.send(r.opener)
	if double {
		time.Sleep(secondPressPause)
		r.send(r.opener)
	}
	r.passed, r.lastKey = time.Now(), time.Now()
}

func (r *relay) closeMenu() {
	if r.menu == nil {
		return
	}
	quit := r.menu.Close()
	r.menu = nil
	r.screen.resume()
	if quit {
		r.end(0)
	}
}
