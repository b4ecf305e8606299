package menu

import (
	"strings"
	"testing"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"

	"oyakata/internal/api"
)

func TestEveryViewFitsItsTerminalAndShowsWorkersTextAsText(t *testing.T) {
	long := strings.Repeat("長い日本語 \x1b]52;c;eA==\a\x1b[2Jwide\n", 30)
	var tasks []api.Task
	for i := range 40 {
		state := api.States[i%len(api.States)]
		tasks = append(tasks, api.Task{ID: int64(100 - i), Worker: "gemini", State: state, Title: strings.Repeat("題名", 40), Error: long})
	}
	for _, language := range []string{"en", "ja"} {
		for _, size := range [][2]int{{80, 24}, {41, 9}, {3, 2}, {200, 60}} {
			for _, keys := range []string{"", "jjjjjjjjjjjjjjjjjjjjjjjjj", "c", "q", "s", "r" + strings.Repeat("あ", 90), "l"} {
				m := newModel(t.Context(), Options{Cols: size[0], Rows: size[1], Language: language, Key: 'c'})
				m.show(loadedMsg{tasks: tasks})
				for _, r := range keys {
					m.key(uv.Key{Code: r, Text: string(r)})
				}
				content := m.View().Content
				lines := strings.Split(content, "\n")
				for _, line := range lines {
					if ansi.StringWidth(line) > size[0] || strings.Contains(line, "\x1b]") || strings.Contains(line, "[2J") {
						t.Fatalf("%s at %v after %q: %q", language, size, keys, line)
					}
				}
				footer := strings.Join(lines[max(0, len(lines)-3):], "")
				if size[0] == 80 && (len(lines) != 24 || m.reading == nil && strings.Contains(footer, "…") || keys == "" && m.tasks[0].State != api.Waiting) {
					t.Errorf("%s after %q:\n%s", language, keys, ansi.Strip(content))
				}
			}
		}
	}
}

func TestTheListCountsWhatItsRowsSayAndLinesUpTheirNews(t *testing.T) {
	m := newModel(t.Context(), Options{Cols: 80, Rows: 24, Key: 'c'})
	m.show(loadedMsg{tasks: []api.Task{
		{ID: 4, Worker: "codex", State: api.Done, Title: "Unmerged", Unmerged: true},
		{ID: 3, Worker: "gemma", State: api.Done, Title: "Withheld", ToRelease: true},
		{ID: 2, Worker: "claude", State: api.Running, Title: "A longer title", Step: "go test"},
		{ID: 1, Worker: "gemini", State: api.NeedsReview, Title: "Short", Error: "it failed\nLast output:\nboom"},
	}})
	screen := ansi.Strip(m.View().Content)
	for _, want := range []string{"needs review 1   to accept 1   to release 1   running 1", "A longer title  go test\n", "Short           it failed  "} {
		if !strings.Contains(screen, want) {
			t.Errorf("%q is not in:\n%s", want, screen)
		}
	}
}
