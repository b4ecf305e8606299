//go:build e2e

// Package bench_test measures oyakata beside its peers, within one run.
package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tiktoken-go/tokenizer"

	"oyakata/internal/testkit"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

func TestMain(m *testing.M) {
	os.Exit(product.Build{Plain: true, Hermes: true}.Run(func() int { return testkit.Run(m.Run) }))
}

// BenchmarkFirstRequest starts the built-in agent and Qwen Code in turn, with the same prompt, on the
// same OpenAI-style endpoint. Tokens are those of the whole request body, by the o200k vocabulary.
// The agent runs as a worker, so its time includes the delegation and its tools the board's.
func BenchmarkFirstRequest(b *testing.B) {
	codec, err := tokenizer.Get(tokenizer.O200kBase)
	if err != nil {
		b.Fatal(err)
	}
	server := model.New(b)
	arrived := make(chan time.Time, 1)
	script := server.On("say hello", model.Func(func(*model.Request) model.Step {
		arrived <- time.Now()
		return model.Say("hello")
	}))
	home := testkit.NewHome(b, server.URL)
	p := product.In(b, home.Project, home.Env, fmt.Sprintf("workers: {gemma: {provider: openai, base_url: '%s/v1'}}", server.URL))
	p.Serve()
	commands := map[string]func() *exec.Cmd{
		"gemma": func() *exec.Cmd { return p.Command("delegate", "-w", "gemma", "--wait", "-") },
		"qwen":  func() *exec.Cmd { return home.Command("qwen", "--approval-mode", "yolo") },
	}
	times, tokens := map[string][]float64{}, map[string]float64{}
	for b.Loop() {
		for name, command := range commands {
			cmd, began := command(), time.Now()
			cmd.Stdin = strings.NewReader("say hello")
			if o := product.Finish(cmd); o.Code != 0 {
				b.Fatalf("%s: %+v", name, o)
			}
			n, err := codec.Count(script.Last().Body)
			if err != nil {
				b.Fatal(err)
			}
			times[name], tokens[name] = append(times[name], (<-arrived).Sub(began).Seconds()*1000), float64(n)
		}
	}
	median := func(name string) float64 { return slices.Sorted(slices.Values(times[name]))[len(times[name])/2] }
	b.ReportMetric(0, "ns/op")
	for name := range commands {
		b.ReportMetric(median(name), name+"-ms")
		b.ReportMetric(tokens[name], name+"-tokens")
	}
	b.ReportMetric(median("qwen")/median("gemma"), "times-faster")
	b.ReportMetric(tokens["qwen"]/tokens["gemma"], "times-smaller")
}
