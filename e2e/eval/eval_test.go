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
	"slices"
	"strings"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
	"oyakata/internal/testkit/ollama"
	"oyakata/internal/testkit/product"
)

var (
	url      = flag.String("url", "", "a model server of your own; by default, the one that e2e/tools/eval-model.sh prepared")
	model    = flag.String("model", "", "the model; by default the agent chooses")
	program  = flag.String("program", "oyakata", "another build of oyakata, by its whole path, for TestGemma to measure")
	patience = flag.Duration("patience", 2*time.Minute, "the time for each task")
)

const tools = "../../.tools"

// TestMain leaves the tests only a loopback of their own, unless the model's server is the user's.
func TestMain(m *testing.M) {
	flag.Parse()
	os.Exit(product.Build{Plain: true, Hermes: true}.Run(func() int {
		if *url != "" {
			return m.Run()
		}
		return testkit.Run(m.Run)
	}))
}

// modelServer returns the server to measure, and a name for its model.
func modelServer(t *testing.T) (address, name string) {
	if err := os.MkdirAll(tools+"/eval", 0o755); err != nil {
		t.Fatal(err)
	}
	if *url != "" {
		return *url, *model
	}
	*model = cmp.Or(*model, "oyakata-eval")
	models, _ := filepath.Abs(tools + "/ollama-models")
	source, _ := os.ReadFile(models + "/SOURCE")
	return ollama.StartWith(t, models).URL, strings.TrimSpace(string(source))
}

// keep saves a transcript in .tools/eval.
func keep(t *testing.T, name, transcript string) {
	if err := os.WriteFile(tools+"/eval/"+name, []byte(transcript), 0o644); err != nil {
		t.Fatal(err)
	}
}

// measure gives every task to an agent, which returns its answer and its steps, and prints the results of each set.
func measure(t *testing.T, agent string, do func(t *testing.T, k task) (p *product.Project, answer, steps string, err error)) {
	for _, set := range taskSets {
		passed, tried, began := 0, 0, time.Now()
		for i, task := range set.tasks {
			t.Run(fmt.Sprintf("%s/%02d", set.name, i+1), func(t *testing.T) {
				started, verdict := time.Now(), "fail"
				p, answer, steps, err := do(t, task)
				tried++
				if err == nil && task.passed(p, answer) {
					verdict = "pass"
					passed++
				}
				fmt.Printf("%s  %4.0f s  %s\n", verdict, time.Since(started).Seconds(), task.name)
				keep(t, fmt.Sprintf("%s-%s-%02d.txt", agent, set.name, i+1), task.prompt+"\n"+steps+answer)
			})
		}
		fmt.Printf("%s, %s tasks: %d of %d in %.0f s; the transcripts are in .tools/eval\n", agent, set.name, passed, tried, time.Since(began).Seconds())
	}
}

func TestGemma(t *testing.T) {
	server, name := modelServer(t)
	fmt.Println(name)
	measure(t, "gemma", func(t *testing.T, k task) (*product.Project, string, string, error) {
		p := k.fill(product.New(t, ""))
		answer, steps, err := run(p.Program(*program, "gemma", "--base-url", server, "--model", *model, "--encoding", "cp932", k.prompt), *patience)
		return p, answer, steps, err
	})
}

// TestPeer gives the same tasks, model and time to Qwen Code, as a worker. It needs a template that has tools.
func TestPeer(t *testing.T) {
	if *url != "" {
		t.Fatal("Qwen Code runs only where nothing but loopback can be reached, and so only on the prepared model: use ONLY=Gemma, ONLY=Structure or ONLY=Hermes")
	}
	server, name := modelServer(t)
	fmt.Println(name)
	measure(t, "qwen", func(t *testing.T, k task) (*product.Project, string, string, error) {
		home := testkit.NewHome(t, server)
		p := k.fill(product.In(t, home.Project, home.Env, ""))
		p = p.With("PATH=" + product.Bin() + ":" + filepath.Dir(testkit.Tool("qwen")) + ":/usr/bin:/bin")
		p.Write("AGENT.yaml", fmt.Sprintf("recovery: {retries: 0}\nworkers: {qwen: {base_url: %q, model: %q, timeout: %s}}", server, "oyakata-eval-tools", *patience))
		answer, complaint, err := run(p.Command("delegate", "-w", "qwen", "--wait", k.prompt), 2**patience)
		return p, answer, p.Run("log", "1") + complaint, err
	})
}

// TestStructure compares one try, two rounds of mending and a race of three, on those of the first two sets
// that a check can judge. In all three the judge is the check, and so the worker is shown it.
func TestStructure(t *testing.T) {
	server, name := modelServer(t)
	tasks := slices.DeleteFunc(slices.Concat(first, second), task.isQuestion)
	for _, arm := range []struct{ name, flags string }{{"one try", "-w gemma"}, {"fix 2", "-w gemma --fix 2"}, {"race of 3", "-w gemma,gemma,gemma --first"}} {
		passed, tried, tokens, began := 0, 0, int64(0), time.Now()
		for _, task := range tasks {
			t.Run(arm.name+"/"+task.name, func(t *testing.T) {
				p := task.fill(product.New(t, ""))
				p.Write("AGENT.yaml", fmt.Sprintf("workspace: worktree\nrecovery: {retries: 0}\nchecks: {judge: %q}\nworkers: {gemma: {base_url: %q, model: %q, encoding: cp932, timeout: %s}}",
					task.judge, server, *model, *patience))
				_, _, _ = run(p.Command(append(strings.Fields("delegate --wait --check judge "+arm.flags), task.prompt)...), 4**patience) // the tasks say how it has gone
				all, verdict := product.JSON[[]api.Task](p, "tasks"), "fail"
				tried++
				if slices.ContainsFunc(all, func(t api.Task) bool { return t.State == api.Done }) {
					verdict = "pass"
					passed++
				}
				transcript := task.prompt + "\n"
				for _, one := range all {
					tokens += one.Usage.Tokens()
					transcript += p.Run("log", fmt.Sprint(one.ID)) + one.Error + "\n"
				}
				keep(t, arm.name+"-"+task.name+".txt", transcript)
				fmt.Printf("%s  %s: %s\n", verdict, arm.name, task.name)
			})
		}
		fmt.Printf("%s, %s: %d of %d, %d tokens, %.0f s\n", name, arm.name, passed, tried, tokens, time.Since(began).Seconds())
	}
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
