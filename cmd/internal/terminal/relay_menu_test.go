package terminal

import (
	"os"
	"testing"
	"time"

	"oyakata/cmd/internal/client"
	"oyakata/internal/statedir"
)

// slowLink is a terminal at the end of a slow connection.
type slowLink struct{}

func (slowLink) Write(data []byte) (int, error) {
	time.Sleep(doublePress)
	return len(data), nil
}

func TestADoublePressCountsHoweverLongTheMenuTakesToDraw(t *testing.T) {
	out, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	hub := client.New(client.Options{State: statedir.Dir(t.TempDir()), NoStart: true})
	r := &relay{
		Session: &Session{Hub: hub, In: out, Out: out}, companion: &idleCLI{}, keys: keyReader{menu: 'c'},
		process: &process{}, toMaster: make(chan string, 2), shadow: newShadow(80, 24),
	}
	defer r.shadow.close()
	r.screen = newScreen(slowLink{}, r.shadow, "project", func(string) {})
	_, _ = r.screen.Write([]byte("\x1b[?2004h")) // a mode that the menu must turn off, and on again

	r.route(r.keys.read([]byte("\x03\x03")))
	if presses := len(r.toMaster); presses != 2 {
		t.Errorf("the master got %d presses", presses)
	}
}
