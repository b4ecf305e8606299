package command

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"oyakata/internal/phrase"
	"oyakata/internal/yamlfile"
	"oyakata/workers/hermes/internal/home"
)

// optionFlags adds the flags that run and task share, and returns a function that gives those
// which were set, as home.Settings.Apply takes them.
func (a *app) optionFlags(cmd *cobra.Command) func() map[string]string {
	usages := map[string]string{
		"api":            a.translate(phrase.HermesAPIFlag),
		"model":          a.translate(phrase.HermesModelFlag),
		"retry":          a.translate(phrase.HermesRetryFlag),
		"strategy":       a.translate(phrase.HermesStrategyFlag),
		"query":          a.translate(phrase.HermesQueryFlag),
		"loops":          a.translate(phrase.HermesLoopsFlag),
		"min-validation": a.translate(phrase.HermesMinValidationFlag),
		"max-validation": a.translate(phrase.HermesMaxValidationFlag),
		"min-search":     a.translate(phrase.HermesMinSearchFlag),
		"max-search":     a.translate(phrase.HermesMaxSearchFlag),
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
			return "", home.BadInput(phrase.HermesBadStdin, err)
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
