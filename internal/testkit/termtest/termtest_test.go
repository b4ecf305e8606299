package termtest_test

import (
	"os/exec"
	"os/signal"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"oyakata/internal/testkit/termtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestTypingResizingAndExitCode(t *testing.T) {
	term := termtest.Start(t, exec.Command("sh", "-c", `stty size; read -r name; echo "hello $name"; stty size; exit 3`))
	term.WaitFor("40 120")
	term.Resize(90, 30)
	term.Submit("親方")
	term.WaitFor("hello 親方")
	term.WaitFor("30 90")
	if code := term.Wait(); code != 3 {
		t.Errorf("exit code %d, want 3", code)
	}
}

func TestQueriesAreAnswered(t *testing.T) {
	term := termtest.Start(t, exec.Command("sh", "-c", `stty raw -echo; printf '\033[6n'; head -c 6 | tr -d '\033'`))
	term.WaitFor("[1;1R")
}

func TestHangupEndsTheCommand(t *testing.T) {
	term := termtest.Start(t, exec.Command("sh", "-c", "echo ready; exec sleep 60"))
	term.WaitFor("ready")
	term.Hangup()
	if code := term.Wait(); code != 129 {
		t.Errorf("exit code %d, want 129 for SIGHUP", code)
	}
}

func TestSignalsThatTheTestIgnoresStillEndTheCommand(t *testing.T) {
	for sig, send := range map[syscall.Signal]func(*termtest.Terminal){
		syscall.SIGHUP: (*termtest.Terminal).Hangup,
		syscall.SIGINT: func(term *termtest.Terminal) { term.Type("\x03") },
	} {
		t.Run(sig.String(), func(t *testing.T) {
			signal.Ignore(sig) // Start leaves it caught; Reset would have it ignored again
			term := termtest.Start(t, exec.Command("sh", "-c", "echo ready; exec sleep 30"))
			term.WaitFor("ready")
			send(term)
			if code, want := term.Wait(), 128+int(sig); code != want {
				t.Errorf("exit code %d, want %d", code, want)
			}
		})
	}
}
