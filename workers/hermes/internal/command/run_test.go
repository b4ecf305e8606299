package command_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"oyakata/workers/hermes/internal/command"
	"oyakata/workers/hermes/internal/home"
)

// With HERMES_TEST_HOME set, the test binary is a hermes whose research lasts until stdin closes.
func TestMain(m *testing.M) {
	if dir := os.Getenv("HERMES_TEST_HOME"); dir != "" {
		engine := &rig{during: func(_ context.Context, run *home.Run) error {
			fmt.Println(run.ID)
			_, err := io.Copy(io.Discard, os.Stdin)
			return err
		}}
		os.Exit(command.Main(context.Background(), "hermes", append(os.Args[1:], "--home", dir), nil, nil, io.Discard, os.Stderr, engine))
	}
	os.Exit(m.Run())
}

// process starts a run in another process. The function that it returns waits for the run's id.
func (r *rig) process(args ...string) (*exec.Cmd, func() string) {
	cmd := exec.CommandContext(r.Context(), os.Args[0], args...)
	cmd.Env, cmd.Stderr = []string{"HERMES_TEST_HOME=" + r.path("")}, os.Stderr
	_, err := cmd.StdinPipe()
	r.must(err)
	out, err := cmd.StdoutPipe()
	r.must(err)
	r.must(cmd.Start())
	r.Cleanup(func() { _ = cmd.Wait() })
	return cmd, func() string {
		id, err := bufio.NewReader(out).ReadString('\n')
		r.must(err)
		return strings.TrimSpace(id)
	}
}

func TestRunStoresAReportAndItsRecord(t *testing.T) {
	r := englishRig(t)
	id := r.id(0, "run", "--prompt", "量子: \"計算\"\n2", "--api", "http://localhost:1234/v1", "--model", "m", "--min-validation", "5", "--query", "4",
		"--language", "ja", "--retry", "0", "--max-search", "2", "--search", "searx,brave", "--search-url", "http://localhost:8888", "--export", "~/out.md")
	s := r.settings
	equal(r, fmt.Sprint(s.APIBase, s.MinLoops, s.MaxLoops, s.Queries, s.Retry, s.MinSources, s.MaxSources, s.Backends, s.SearchURL),
		"http://localhost:1234/v15 5 4 0 2 2 [searxng brave]http://localhost:8888")
	report := "# 量子: \"計算\"\n2\n"
	equal(r, r.read("history/report-"+id+".md"), report)
	equal(r, r.read("../out.md"), report)
	equal(r, r.ok("history", id), report)
	r.has(r.read("history/report-"+id+".meta.yaml"), `id: "`+id, `prompt: "量子: \"計算\"\n2"`, "created_at: ", "finished_at: ", `model: "m"`,
		`language: "ja"`, "validation_loops: 2", "source_count: 13", `report_file: "report-`+id+`.md"`, `status: "done"`, "quotes_found: 4")
	equal(r, len(r.files("task/*")), 0)
	r.has(r.stderr(2, "run", "--task-id", id), "`hermes history "+id+"`")

	out, errOut := r.run(0, "run", "two", "words", "--loops", "4", "--strategy", "iterative")
	r.has(out, "Task ID: ", r.path("history/report-"))
	equal(r, fmt.Sprint(errOut, r.prompt, r.settings.Searches, r.settings.MaxLoops), "two words4 3")
	r.ok("run", "--export", "~/out.md")
	equal(r, r.read("../out.md"), "# two words\n")
	r.ok("history", "--export", id, r.user)
	equal(r, r.read("../report-"+id+".md"), report)
}

func TestBadUsageStartsNothing(t *testing.T) {
	r := englishRig(t)
	r.write("../report-x.md", "outside")
	r.stdin = strings.Repeat("x", home.MaxPrompt+1)
	for want, args := range map[string][]string{
		"say what to research":  {"run"},
		"--task-id ID":          {"run", "--export", "~/a.md", "--model", "m"},
		"is empty":              {"run", "--prompt", " "},
		"16 KiB":                {"run", "-"},
		"in quotes":             {"run", "--prompt", "a", "b"},
		"not both":              {"run", "q", "--task-id", "2025-0001"},
		"more than":             {"run", "q", "--min-search", "5", "--max-search", "4"},
		"from 1 to 20":          {"run", "q", "--strategy", "iterative", "--loops", "0"},
		"did you mean brave":    {"run", "q", "--search", "brav"},
		"remove the user name":  {"run", "q", "--search-url", "http://me:pw@localhost"},
		"make the folder":       {"run", "q", "--export", "~/missing/a.md"},
		"choose another path":   {"run", "q", "--export", "~/report-x.md/a.md"},
		"--home needs a value":  {"run", "q", "--home", ""},
		"unknown flag":          {"run", "--promt", "q"},
		"unknown command":       {"histroy"},
		"goes with --prompt":    {"task", "--query", "2"},
		"together":              {"task", "--list", "--deleate", "x"},
		"unexpected":            {"task", "list"},
		"an id and a path":      {"history", "--export", "2025-0001"},
		"there is no run":       {"log", "--task-id", "2025-0001"},
		`"/../../../report-x"`:  {"history", "/../../../report-x"},
		`"../../x" is not an i`: {"history", "--delete", "../../x"},
		`"../x" is not an id`:   {"task", "--delete", "../x"},
	} {
		r.has(r.stderr(2, args...), want)
	}
	equal(r, len(r.files("*")), 1)
}

func TestAFailedExportKeepsTheReport(t *testing.T) {
	r := englishRig(t)
	r.must(os.Mkdir(r.path("../gone"), 0o700))
	r.during = func(context.Context, *home.Run) error {
		return errors.Join(os.Remove(r.path("../gone")), os.WriteFile(r.path("../gone"), nil, 0o600))
	}
	out, errOut := r.run(1, "run", "q", "--export", "~/gone/a.md", "--json")
	id := decode[home.Meta](r, out).ID
	r.has(errOut, "hermes history --export "+id)
	equal(r, r.ok("history", id), "# q\n")
}

func TestAFailedRunResumes(t *testing.T) {
	r := englishRig(t)
	r.during = func(_ context.Context, run *home.Run) error {
		r.must(os.WriteFile(filepath.Join(run.Dir, "step"), nil, 0o600))
		return fmt.Errorf("drafting: %w", &home.ToolError{Err: errors.New("no such model")})
	}
	id := r.id(3, "run", "q", "--query", "7", "--retry", "1")
	r.has(r.ok("history", "--json"), `"status":"failed"`, "no such model")
	r.has(r.stderr(2, "history", id), "no such model", "hermes run --task-id "+id)
	r.has(r.stderr(2, "run", "--task-id", id, "--strategy", "iterative"), "cannot change")
	r.has(r.stderr(2, "run", "--task-id", id, "--language", "ja"), "変更できません")

	r.during = func(context.Context, *home.Run) error { return errors.New("disk full") }
	r.has(r.stderr(1, "run", "--task-id", id, "--max-search", "4"), "disk full", "hermes run --task-id "+id)

	r.write("config.yaml", "language: ja\nollama: {model: mended, retry: 9}\n")
	r.during = func(_ context.Context, run *home.Run) error {
		_, err := os.Stat(filepath.Join(run.Dir, "step"))
		return err
	}
	equal(r, r.id(0, "run", "--task-id", id), id)
	s := r.settings
	equal(r, fmt.Sprintln(r.prompt, s.Language, s.Model, s.Queries, s.Retry, s.MaxSources), "q en mended 7 1 4\n")
	r.lacks(r.ok("history", "--json"), "error")
}

func TestAnInterruptedRunSaysHowToResume(t *testing.T) {
	r := englishRig(t)
	started := make(chan string)
	r.during = func(ctx context.Context, run *home.Run) error {
		started <- run.ID
		<-ctx.Done()
		return &home.ToolError{Err: errors.New("connection closed")}
	}
	j := r.start("run", "q")
	id := <-started
	j.cancel()
	equal(r, j.wait(), 130)
	r.has(j.errOut.String(), "hermes run --task-id "+id)
	r.has(r.ok("history"), "interrupted")
}

func TestAKilledRunIsNoticedAndResumes(t *testing.T) {
	r := englishRig(t)
	id := r.id(0, "task", "--prompt", "q")
	cmd, started := r.process("run", "--task-id", id, "--model", "m")
	equal(r, started(), id)
	r.has(r.ok("task", "--list"), "running")
	for _, args := range [][]string{{"run", "--task-id", id}, {"task", "--delete", id}, {"history", "--delete", id}} {
		r.has(r.stderr(2, args...), "is running")
	}
	follower := r.start("log")
	r.await(follower, "status=started")
	r.must(cmd.Process.Kill())
	equal(r, follower.wait(), 0)
	r.has(r.ok("task", "--list"), "failed")
	r.has(r.ok("history"), "interrupted")

	file := r.read("task/task-" + id + ".yaml")
	r.write("task/task-"+id+".yaml", "prompt: another\n")
	r.has(r.stderr(2, "run", "--task-id", id), "has changed")
	r.write("task/task-"+id+".yaml", file)
	r.ok("run", "--task-id", id)
	equal(r, r.settings.Model, "m")
	r.has(r.ok("task"), "done")
}

func TestIDsAreUniqueAndNeverReused(t *testing.T) {
	r := englishRig(t)
	var processes []func() string
	var jobs []*job
	for range 6 {
		_, started := r.process("run", "q")
		processes = append(processes, started)
		jobs = append(jobs, r.start("task", "--prompt", "q", "--json"), r.start("run", "q", "--json"))
	}
	ids := map[string]bool{}
	for _, started := range processes {
		ids[started()] = true
	}
	for _, j := range jobs {
		equal(r, j.wait(), 0)
		ids[decode[home.Meta](r, j.out.String()).ID] = true
	}
	equal(r, len(ids), 18)
	equal(r, strings.Count(r.ok("debug", "--no-follow"), "status=started\n"), 12)

	last := r.id(0, "run", "q")
	r.ok("history", "--deleate", last)
	equal(r, len(r.files("history/report-"+last+"*")), 0)
	year := last[:5]
	equal(r, r.id(0, "run", "q"), year+"0020")
	r.write("task/task-"+year+"0100.yaml", "prompt: by hand\n")
	r.ok("task", "--deleate", year+"0100")
	equal(r, r.id(0, "run", "q"), year+"0101")
}

func TestTasks(t *testing.T) {
	r := englishRig(t)
	id := r.id(0, "task", "--prompt", "指標", "--query", "5", "--language", "ja", "--loops", "2")
	r.has(r.read("task/task-"+id+".yaml"), `status: "scheduled"`, "options:\n  language: \"ja\"\n  loops: 2\n  query_count: 5\n")
	r.write("task/task-2020-0001.yaml", "prompt: q\noptions:\n  query_cont: 5\n")
	r.write("task/task-2020-0002.yml", "{prompt: in braces, created_at: 2020/1/2, options: {queries: 2}}")
	out, errOut := r.run(0, "task", "--list")
	r.has(out, "TASK-ID    CREATED_AT           STATUS     PROMPT", "指標", "2020-01-02 00:00:00")
	r.has(errOut, "task-2020-0001.yaml:3:", "did you mean query_count?")
	r.run(2, "run", "--task-id", "2020-0001")
	r.ok("task", "--delete", "2020-0001")

	r.has(r.stderr(2, "run", id), "--task-id")
	r.has(r.ok("run", "--task-id", id, "--strategy", "iterative", "--query", "1"), "タスク ID: "+id)
	equal(r, fmt.Sprint(r.settings.Searches, r.settings.Queries), "2 1")
	r.ok("run", "--task-id", "2020-0002")
	r.has(r.read("task/task-2020-0002.yml"), `status: "done"`, "query_count: 2")
	r.ok("history", "--delete", id)
	r.has(r.stderr(2, "run", "--task-id", id), "scheduled")
}

func TestHistoryIsAlignedAndLimited(t *testing.T) {
	r := newRig(t)
	r.write("config.yaml", "cli: {history_limit: 2}\n")
	r.ok("run", "oldest")
	r.ok("run", "a\x1b[2J\nb", "--model", "日本語モデル")
	r.ok("run", "newest")
	r.write("history/report-2020-0001.meta.yaml", "prompt: [")
	out, errOut := r.run(0, "history")
	r.has(errOut, "report-2020-0001.meta.yaml:1")
	r.lacks(out, "oldest", "\x1b")
	lines := strings.Split(strings.TrimSpace(out), "\n")
	equal(r, len(lines), 3)
	for _, line := range lines[1:] {
		equal(r, ansi.StringWidth(line[:strings.Index(line, "done")]), strings.Index(lines[0], "STATUS"))
	}
}

func TestVerify(t *testing.T) {
	r := englishRig(t)
	id := r.id(0, "run", "q")
	r.verdict = command.Verdict{Quotes: 2, Found: 2}
	equal(r, r.ok("verify", id, "--json"), `{"quotes":2,"found":2,"problems":[]}`+"\n")
	equal(r, r.prompt, "# q\n")
	r.verdict = command.Verdict{Quotes: 2, Found: 1, Problems: []string{"[2] is not in its page"}}
	out, _ := r.run(1, "verify", id)
	r.has(out, "1 of 2", "- [2] is not")
}

func TestProgressIsShownOnATerminal(t *testing.T) {
	r := englishRig(t)
	screen, tty, err := pty.Open()
	r.must(err)
	defer screen.Close()
	defer tty.Close()
	equal(r, command.Main(t.Context(), "oyakata hermes", []string{"run", "q"}, r.env, nil, io.Discard, tty, r), 0)
	lines := bufio.NewScanner(screen)
	for _, want := range []string{`\d{4}-0001: q`, "searching the web"} {
		if !lines.Scan() || !regexp.MustCompile(`^\[\d\d:\d\d\] `+want+`$`).MatchString(lines.Text()) {
			t.Fatalf("got %q, want %s", lines.Text(), want)
		}
	}
}
