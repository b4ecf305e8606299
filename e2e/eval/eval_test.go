//go:build eval

// Package eval_test measures the built-in agents on a real model. A task that the model fails is a
// result, not a failure of the test.
package eval_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"oyakata/internal/testkit/ollama"
	"oyakata/internal/testkit/product"
)

var (
	url      = flag.String("url", "", "a model server of your own; by default, the one that e2e/tools/eval-model.sh prepared")
	model    = flag.String("model", "", "the model; by default the agent chooses")
	patience = flag.Duration("patience", 2*time.Minute, "the time for each task")
)

const tools = "../../.tools"

func TestMain(m *testing.M) {
	os.Exit(product.Build{Plain: true, Hermes: true}.Run(m.Run))
}

// task is judged by a script, which finds the agent's answer in $ANSWER.
type task struct {
	name, prompt string
	files        map[string]string
	judge        string
}

var tasks = []task{
	{"create a file", "Create a file named hello.txt that contains the single word: hello", nil, `[ "$(cat hello.txt)" = hello ]`},
	{"answer from a file", "Which port does the server use? Look in config.ini.",
		map[string]string{"config.ini": "[server]\nhost = localhost\nport = 8437\n"}, `echo "$ANSWER" | grep -q 8437`},
	{"answer from many files", "Which file mentions the word pelican?",
		map[string]string{"notes/a.txt": "crows\n", "notes/b.txt": "a pelican\n", "notes/c.txt": "gulls\n"}, `echo "$ANSWER" | grep b.txt | grep -qv c.txt`},
	{"fix a failing test", "The test `sh test.sh` fails. Fix the bug in add.sh. Do not change the test.",
		map[string]string{"add.sh": "add() {\n  echo $(($1 - $2))\n}\n", "test.sh": ". ./add.sh\n[ \"$(add 2 3)\" = 5 ] || { echo 'add 2 3 should be 5'; exit 1; }\n"},
		`. ./add.sh; [ "$(add 2 3) $(add 10 4)" = "5 14" ]`},
	{"edit a CSV", "In prices.csv, change the price of banana to 95.",
		map[string]string{"prices.csv": "item,price\r\napple,120\r\nbanana,80\r\ncherry,300\r\n"}, `printf 'item,price\r\napple,120\r\nbanana,95\r\ncherry,300\r\n' | cmp - prices.csv`},
	{"fix a typo", "README.md has the typo 'recieve'. Correct it.",
		map[string]string{"README.md": "# Mailer\n\nUse it to send and recieve mail.\n"}, `grep -q 'send and receive mail' README.md && grep -q '^# Mailer' README.md`},
	{"rename across files", "Rename the function greet to welcome in lib.sh and main.sh.",
		map[string]string{"lib.sh": "greet() { echo hi; }\n", "main.sh": ". ./lib.sh\ngreet\n"}, `! grep -q greet lib.sh main.sh && [ "$(sh main.sh)" = hi ]`},
	{"run a command", "Run `sh status.sh` and tell me the code that it prints.", map[string]string{"status.sh": "echo code $((6211 * 7))\n"}, `echo "$ANSWER" | grep -q 43477`},
	{"Japanese: answer", "会議.txt を読んで、会議の場所を教えてください。", map[string]string{"会議.txt": "日時: 3月4日\n場所: 札幌支店\n"}, `echo "$ANSWER" | grep -q 札幌`},
	// 名前,年齢 / 山田,30 / 佐藤,25 in CP932, as Excel saves it.
	{"Japanese: edit a CP932 CSV", "meibo.csv の佐藤さんの年齢を 26 に変更してください。",
		map[string]string{"meibo.csv": "\x96\xbc\x91O,\x94N\x97\xee\r\n\x8eR\x93c,30\r\n\x8d\xb2\x93\xa1,25\r\n"},
		`printf '\226\274\221O,\224N\227\356\r\n\216R\223c,30\r\n\215\262\223\241,26\r\n' | cmp - meibo.csv`},
}

// solutions do each task in turn, and print its answer.
var solutions = []string{
	"echo hello > hello.txt", "echo 8437", "echo notes/b.txt", "sed -i 's/ - / + /' add.sh", "sed -i s/80/95/ prices.csv",
	"sed -i s/recieve/receive/ README.md", "sed -i s/greet/welcome/ lib.sh main.sh", "sh status.sh", "echo 札幌支店です", "LC_ALL=C sed -i s/25/26/ meibo.csv",
}

func (k task) workspace(t *testing.T) *product.Project {
	p := product.New(t, "")
	p.Sh("rm AGENT.yaml")
	for file, content := range k.files {
		p.Write(file, content)
	}
	return p
}

func (k task) passed(p *product.Project, answer string) bool {
	return product.Finish(p.With("ANSWER="+answer).Program("/bin/sh", "-c", k.judge)).Code == 0
}

func TestEachJudgePassesASolutionAndNothingLess(t *testing.T) {
	for i, task := range tasks {
		if p := task.workspace(t); task.passed(p, "") || !task.passed(p, p.Sh(solutions[i])) {
			t.Errorf("%s is judged wrongly", task.name)
		}
	}
}

// modelServer returns the server to measure, and a name for its model.
func modelServer(t *testing.T) (address, name string) {
	if err := os.MkdirAll(tools+"/eval", 0o755); err != nil {
		t.Fatal(err)
	}
	if *url != "" {
		return *url, *model
	}
	models, _ := filepath.Abs(tools + "/ollama-models")
	source, _ := os.ReadFile(models + "/SOURCE")
	return ollama.StartWith(t, models).URL, strings.TrimSpace(string(source))
}

// installed is the model's name on that server.
func installed() string { return cmp.Or(*model, "oyakata-eval") }

func TestGemma(t *testing.T) {
	server, name := modelServer(t)
	passed, began := 0, time.Now()
	for i, task := range tasks {
		p, started := task.workspace(t), time.Now()
		answer, steps, err := run(p.Command("gemma", "--base-url", server, "--model", *model, "--encoding", "cp932", task.prompt), *patience)
		verdict := "fail"
		if err == nil && task.passed(p, answer) {
			verdict = "pass"
			passed++
		}
		fmt.Printf("%s  %4.0f s  %s\n", verdict, time.Since(started).Seconds(), task.name)
		if err := os.WriteFile(fmt.Sprintf("%s/eval/%02d.txt", tools, i+1), []byte(task.prompt+"\n"+steps+answer), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	fmt.Printf("%s: %d of %d in %.0f s; the transcripts are in .tools/eval\n", name, passed, len(tasks), time.Since(began).Seconds())
}

func run(cmd *exec.Cmd, patience time.Duration) (answer, steps string, err error) {
	var out, errOut strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Start(); err != nil {
		return "", "", err
	}
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Signal(os.Interrupt) }).Stop()
	err = cmd.Wait()
	return out.String(), errOut.String(), err
}
