package extract

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"oyakata/internal/phrase"
)

// TestMain makes this binary the child too: the real one, or one that fails as its page says.
func TestMain(m *testing.M) {
	switch os.Args[min(1, len(os.Args)-1)] {
	case "__parse":
		exit(Serve(os.Args[2:]))
	case "__faulty":
		if os.Args[2] != probeArg {
			if err := serve(faulty); err != nil {
				fmt.Fprintln(os.Stderr, err)
				exit(1)
			}
		}
		exit(0)
	}
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// exit avoids the second that the race detector sleeps in os.Exit(0).
func exit(status int) { syscall.Exit(status) }

func faulty(in Input) document {
	switch string(in.Body) {
	case "crash":
		panic("boom")
	case "hang":
		if in.URL != "" {
			// The test sees this connection open and, when the process ends, close.
			if conn, err := net.Dial("tcp", in.URL); err == nil {
				_, _ = conn.Read(make([]byte, 1))
			}
		}
		time.Sleep(time.Hour)
	case "swell":
		hoard := make([]byte, maxMemory+1<<20)
		time.Sleep(time.Hour)
		return document{Title: string(hoard)}
	case "flood":
		for chunk := make([]byte, 1<<20); ; {
			_, _ = os.Stdout.Write(chunk)
		}
	case "garble":
		fmt.Print("not JSON")
	case "controls":
		fmt.Print(`{"Title":"a\nb\u001b[31m","Blocks":[{"Text":"c\u0000\u001b[2J\u202ed` + "\xff" + `"}]}`)
		exit(0)
	case "environment":
		return document{Blocks: []block{{Text: fmt.Sprint(os.Environ())}}}
	}
	return read(in)
}

func newParser(t *testing.T, runtime, child string) *Parser {
	t.Helper()
	p, err := New(Options{Runtime: runtime, Self: []string{os.Args[0], child}, Env: os.Environ()})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func parse(t *testing.T, p *Parser, bodies ...string) []Page {
	t.Helper()
	pages := make([]Page, len(bodies))
	var all sync.WaitGroup
	for i, body := range bodies {
		all.Go(func() {
			var err error
			if pages[i], err = p.Parse(t.Context(), Input{Body: []byte(body)}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	return pages
}

func TestConcurrentCallersGetTheirOwnPagesInOrder(t *testing.T) {
	p := newParser(t, "none", "__parse")
	var callers sync.WaitGroup
	for i := range 3 {
		callers.Go(func() {
			a, b := fmt.Sprint("first ", i), fmt.Sprint("second ", i)
			if pages := parse(t, p, "<p>"+a, b); pages[0].Text != a || pages[1].Text != b {
				t.Errorf("got %+v", pages)
			}
		})
	}
	callers.Wait()
}

func TestAFailingPageCostsOnlyItself(t *testing.T) { checkFailures(t, "none") }

func checkFailures(t *testing.T, runtime string) {
	p := newParser(t, runtime, "__faulty")
	pages := parse(t, p, "crash", "swell", "flood", "garble", strings.Repeat("x", MaxBody+1), "fine")
	// The race detector's own memory meets the kernel's limit first.
	pages[1].Err = phrase.Text(strings.Replace(pages[1].Err.String(), "ThreadSanitizer failed to allocate", "memory", 1))
	for i, want := range []string{"panic: boom", "memory", "wrote more than", "malformed", "larger than"} {
		if !strings.Contains(pages[i].Err.String(), want) {
			t.Errorf("got %+v, want %q", pages[i], want)
		}
	}
	if pages[5].Text != "fine" {
		t.Errorf("got %+v", pages[5])
	}
	p.pageTimeout = 100 * time.Millisecond
	if got := parse(t, p, "hang")[0]; !strings.Contains(got.Err.String(), "took more than") {
		t.Errorf("got %+v", got)
	}
}

func TestTheChildIsTrustedWithNothing(t *testing.T) {
	pages := parse(t, newParser(t, "none", "__faulty"), "controls", "environment")
	if want := (Page{Title: "a b", Text: "cd\uFFFD", Whole: "cd\uFFFD"}); !reflect.DeepEqual(pages[0], want) || pages[1].Text != "[]" {
		t.Errorf("got %+v", pages)
	}
}

// hang returns a page that hangs, a wait for it to start, and from that a wait for its process to end.
func hang(t *testing.T) (Input, func() func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return Input{URL: listener.Addr().String(), Body: []byte("hang")}, func() func() {
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		return func() {
			_ = conn.SetDeadline(time.Now().Add(time.Minute))
			if _, err := conn.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
				t.Error("the child lives on")
			}
		}
	}
}

func TestCancellingEndsTheChild(t *testing.T) {
	in, started := hang(t)
	p := newParser(t, "none", "__faulty")
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		_, err := p.Parse(ctx, in)
		result <- err
	}()
	ended := started()
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	ended()
}

func TestTheChildEndsWhenItsParentsPipeCloses(t *testing.T) {
	in, started := hang(t)
	cmd := exec.CommandContext(t.Context(), os.Args[0], "__faulty", pageArg)
	stdin, _ := cmd.StdinPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	fmt.Fprintf(stdin, "{\"URL\":%q,\"Size\":4}\nhang", in.URL)
	ended := started()
	_ = stdin.Close()
	ended()
	if cmd.Wait() == nil {
		t.Error("it reported success")
	}
}

func TestRuntimesWithoutBubblewrap(t *testing.T) {
	for runtime, want := range map[string]string{
		"auto":       `without a container" component=CONTAINER`,
		"none":       `without a container" component=CONTAINER`,
		"bubblewrap": "set container.runtime to auto or none",
		"docker":     "unknown container.runtime",
	} {
		var said bytes.Buffer
		_, err := New(Options{Runtime: runtime, Self: os.Args[:1], Log: slog.New(slog.NewTextHandler(&said, nil))})
		fmt.Fprint(&said, err)
		if !strings.Contains(said.String(), want) || (err == nil) != (runtime == "auto" || runtime == "none") {
			t.Errorf("%s: %s", runtime, &said)
		}
	}
}
