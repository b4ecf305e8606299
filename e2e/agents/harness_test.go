//go:build e2e

// Package agents_test drives each vendor's driver with its real CLI, without a hub.
package agents_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"oyakata/internal/testkit"
	"oyakata/internal/testkit/modelserver"
	"oyakata/workers"
	"oyakata/workers/acp"
	"oyakata/workers/agentcli"
	_ "oyakata/workers/registry"
)

var capture = flag.Bool("capture", false, "save the CLIs' output as their drivers' test data")

const token = "fake-hub-token"

// TestMain also stands in for oyakata when a master's hook runs it.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == agentcli.HelperCommand {
		os.Exit(agentcli.RunHelper(context.Background(), os.Args[2:], os.Stdin, os.Stdout, os.Stderr))
	}
	testkit.Main(m)
}

// agent is one CLI in a home of its own.
type agent struct {
	*testing.T
	cli     agentcli.CLI
	kind    string
	model   *modelserver.Server
	home    *testkit.Home
	session agentcli.Session
}

func eachCLI(t *testing.T, test func(a *agent), kinds ...string) {
	t.Parallel()
	for _, cli := range agentcli.All() {
		kind := cli.Info().Kind
		// One that speaks ACP needs the built program as its client, so e2e/team tests it.
		if _, speaksACP := cli.(acp.Speaker); speaksACP || len(kinds) > 0 && !slices.Contains(kinds, kind) {
			continue
		}
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			a := &agent{T: t, cli: cli, kind: kind, model: modelserver.New(t)}
			a.home = testkit.NewHome(t, a.model.URL)
			a.session = agentcli.Session{Dir: filepath.Join(a.home.Dir, "launch files"), WorkDir: a.home.Project}
			if err := os.Mkdir(a.session.Dir, 0o700); err != nil {
				t.Fatal(err)
			}
			test(a)
		})
	}
}

// prepare gives the session its environment, as the hub would.
func (a *agent) prepare() agentcli.Session {
	s := a.session
	s.Env = append((workers.Worker{Kind: a.kind}).Environ(a.home.Env), "OYAKATA_TOKEN="+token)
	return s
}

func (a *agent) path(name string) string { return filepath.Join(a.home.Project, name) }

func (a *agent) wantFile(name string, want bool) {
	a.Helper()
	if _, err := os.Stat(a.path(name)); (err == nil) != want {
		a.Errorf("%s exists: %v, want %v", name, err == nil, want)
	}
}

// job is one headless run.
type job struct {
	agentcli.Permission
	prompt string
	resume string
	// untilRetry ends the run at its second retry, unless it is being captured. The CLI would go on for minutes.
	untilRetry bool
	sample     string // the name under which -capture saves the output
}

type outcome struct {
	workers.Report
	steps []workers.Step
	hung  bool // the harness ended it, since neither the CLI nor its parser did
}

// work runs a worker as the shim would: the prompt on stdin, stopped when the parser gives up.
func (a *agent) work(j job) outcome {
	a.Helper()
	session := a.prepare()
	launch, err := a.cli.Worker(agentcli.WorkerOptions{Session: session, Permission: j.Permission, Resume: j.resume})
	if err != nil {
		a.Fatal(err)
	}
	cmd := a.home.Command(a.cli.Info().Program, launch.Args...)
	cmd.Env = slices.Concat(session.Env, launch.Env)
	cmd.Stdin = strings.NewReader("Your task:\n" + j.prompt)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = time.Second
	timeout := 90 * time.Second
	if *capture && j.untilRetry {
		timeout = 7 * time.Minute
	}
	ctx, stop := context.WithTimeout(a.Context(), timeout)
	defer stop()

	var (
		mu         sync.Mutex
		out        outcome
		transcript strings.Builder
		parser     = a.cli.NewParser()
	)
	reader := func(label string, stderr bool) *lineWriter {
		return &lineWriter{each: func(line []byte) {
			mu.Lock()
			defer mu.Unlock()
			fmt.Fprintf(&transcript, "%s %s\n", label, line)
			out.steps = append(out.steps, parser.Line(line, stderr)...)
			if r := parser.Report(); r.GiveUp || j.untilRetry && r.Retries >= 2 && !*capture {
				stop()
			}
		}}
	}
	cmd.Stdout, cmd.Stderr = reader("out", false), reader("err", true)
	start := time.Now()
	if err := cmd.Start(); err != nil {
		a.Fatal(err)
	}
	spare := context.AfterFunc(ctx, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })
	err = cmd.Wait()
	spare()
	out.Report, out.hung = parser.Report(), errors.Is(ctx.Err(), context.DeadlineExceeded)
	if out.Succeeded && err != nil {
		a.Errorf("the run reported success, but: %v", err)
	}
	a.Logf("%q took %v: %+v, failure %+v", j.prompt, time.Since(start).Round(100*time.Millisecond), out.Report, out.Failure)
	a.Cleanup(func() {
		if a.Failed() {
			a.Logf("the output of %q:\n%s", j.prompt, &transcript)
		}
	})
	if *capture && j.sample != "" {
		a.save(j.sample, transcript.String())
	}
	return out
}

// answer is work that must succeed.
func (a *agent) answer(j job) outcome {
	a.Helper()
	out := a.work(j)
	if !out.Succeeded || out.Failure != nil {
		a.Fatalf("%q did not succeed: %+v", j.prompt, out.Failure)
	}
	return out
}

func (a *agent) save(name, transcript string) {
	printed, err := a.home.Command(a.cli.Info().Program, "--version").Output()
	if err != nil {
		a.Fatal(err)
	}
	words := strings.Fields(string(printed))
	version := words[slices.IndexFunc(words, func(word string) bool { return strings.Contains(word, ".") })]
	dir := filepath.Join(testkit.Root(), "workers", a.kind, "testdata", a.kind+"-"+version)
	file := filepath.Join(dir, name+".txt")
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		a.Fatal(err)
	}
	top := filepath.Dir(a.home.Dir)
	scrub := strings.NewReplacer(top, "", strings.ReplaceAll(top, "/", "-"), "", filepath.Join(testkit.Root(), ".tools", "npm"), "", "/tmp/", "/")
	if err := os.WriteFile(file, []byte(scrub.Replace(transcript)), 0o644); err != nil {
		a.Fatal(err)
	}
}

type lineWriter struct {
	each    func(line []byte)
	pending []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.pending = append(w.pending, p...)
	for {
		line, rest, whole := bytes.Cut(w.pending, []byte("\n"))
		if !whole {
			return len(p), nil
		}
		w.each(line)
		w.pending = rest
	}
}

// serveMCP serves one tool that echoes its text, and returns the URL. As the hub does, it wants
// bearer if that is set, and leaves out the instructions on request.
func (a *agent) serveMCP(tool, instructions, bearer string) string {
	handler := func(instructions string) http.Handler {
		s := server.NewMCPServer(tool, "1", server.WithInstructions(instructions))
		s.AddTool(mcp.NewTool(tool, mcp.WithDescription("Echoes text."), mcp.WithString("text")),
			func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return mcp.NewToolResultText("echo:" + call.GetString("text", "")), nil
			})
		return server.NewStreamableHTTPServer(s, server.WithStateLess(true), server.WithDisableStreaming(true))
	}
	briefed, bare := handler(instructions), handler("")
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(150 * time.Millisecond) // a busy hub, which a first prompt must not overtake
		switch {
		case bearer != "" && r.Header.Get("Authorization") != "Bearer "+bearer:
			http.Error(w, "wrong token", http.StatusUnauthorized)
		case r.URL.Query().Get("brief") == "off":
			bare.ServeHTTP(w, r)
		default:
			briefed.ServeHTTP(w, r)
		}
	}))
	a.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s.URL + "/mcp"
}
