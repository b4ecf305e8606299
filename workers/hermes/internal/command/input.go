package command

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"oyakata/internal/yamlfile"
	"oyakata/workers/hermes/internal/home"
)

// optionFlags adds the flags that run and task share, and returns a function that gives those
// which were set, as home.Settings.Apply takes them.
func (a *app) optionFlags(cmd *cobra.Command) func() map[string]string {
	usages := map[string]string{
		"api":            a.say("the model server's `URL`", "モデルサーバーの `URL`"),
		"model":          a.say("the model's `NAME`", "モデル名 `NAME`"),
		"retry":          a.say("try a failed model call `N` more times", "モデル呼び出しの再試行回数 `N`"),
		"strategy":       a.say("how to research: `workflow|iterative`", "調査の進め方: `workflow|iterative`"),
		"query":          a.say("make `N` search queries in a round", "1 回に生成する検索クエリ数 `N`"),
		"loops":          a.say("exactly `N` validation loops, or searches if iterative", "検証ループ (iterative では検索) をちょうど `N` 回行う"),
		"min-validation": a.say("at least `N` validation loops", "検証ループの最小回数 `N`"),
		"max-validation": a.say("at most `N` validation loops", "検証ループの最大回数 `N`"),
		"min-search":     a.say("at least `N` sources for each query", "1 クエリあたりの最小情報源数 `N`"),
		"max-search":     a.say("at most `N` sources for each query", "1 クエリあたりの最大情報源数 `N`"),
	}
	for name, usage := range usages {
		cmd.Flags().String(name, "", usage)
	}
	return func() map[string]string {
		options := map[string]string{}
		for name := range usages {
			if f := cmd.Flags().Lookup(name); f.Changed {
				options["--"+name] = f.Value.String()
			}
		}
		if a.languageFlag != "" {
			options["--language"] = a.languageFlag
		}
		return options
	}
}

// readPrompt checks a prompt, which is read from standard input if it is "-".
func (a *app) readPrompt(ctx context.Context, prompt string) (string, error) {
	if prompt == "-" {
		const limit = 2*home.MaxPrompt + 8 // UTF-16, with its mark and a line end
		raw, err := readAtMost(ctx, a.in, limit+1)
		if err != nil {
			return "", err
		}
		if len(raw) > limit {
			return "", home.CheckPrompt(strings.Repeat("x", len(raw)))
		}
		if prompt, err = yamlfile.Decode(raw); err != nil {
			return "", home.Refuse("standard input: %v", "標準入力: %v", err)
		}
	}
	prompt = strings.TrimSpace(prompt)
	return prompt, home.CheckPrompt(prompt)
}

// readAtMost returns when ctx ends. A read from a terminal cannot be cancelled, so it is then left
// to end with the process.
func readAtMost(ctx context.Context, in io.Reader, limit int64) ([]byte, error) {
	var raw []byte
	done := make(chan error, 1)
	go func() {
		var err error
		raw, err = io.ReadAll(io.LimitReader(in, limit))
		done <- err
	}()
	select {
	case err := <-done:
		return raw, err
	case <-ctx.Done():
		return nil, context.Canceled
	}
}
