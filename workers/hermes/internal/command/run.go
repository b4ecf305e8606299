package command

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/hermes/internal/home"
	"oyakata/workers/hermes/internal/local"
)

type runFlags struct {
	prompt, id, export string
	search, searchURL  string
	sources            []string
	clear              bool
	options            map[string]string
}

func (f *runFlags) apply(s *home.Settings) error {
	if err := s.Apply(f.options); err != nil {
		return err
	}
	if f.sources != nil {
		s.Documents = f.sources
	}
	if s.Documents != nil && f.search+f.searchURL != "" {
		return home.BadInput(phrase.HermesSourceWithSearch)
	}
	return s.UseSearch(f.search, f.searchURL)
}

// checkSources makes the paths of --source absolute. It refuses those that a run would, before one is recorded.
func (a *app) checkSources(paths []string) (err error) {
	for i, path := range paths {
		if path == "" {
			return home.BadInput(phrase.HermesFlagNeedsValue, "source")
		}
		if paths[i], err = filepath.Abs(path); err != nil {
			return err
		}
	}
	_, err = local.List(paths, local.Bounds{Own: string(a.home)})
	return err
}

func (a *app) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [PROMPT… | -]",
		Short: a.translate(phrase.HermesRunHelp),
		Example: a.examples(a.translate(phrase.HermesRunExample),
			"run --strategy iterative --loops 4 - < question.txt", "run --task-id 2025-0001"),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.prompt, "prompt", "", a.translate(phrase.HermesRunPromptFlag))
	flags.StringVar(&f.id, "task-id", "", a.translate(phrase.HermesRunTaskIDFlag))
	flags.StringVar(&f.export, "export", "", a.translate(phrase.HermesRunExportFlag))
	flags.StringVar(&f.search, "search", "", a.translate(phrase.HermesSearchFlag))
	flags.StringVar(&f.searchURL, "search-url", "", a.translate(phrase.HermesSearchURLFlag))
	flags.StringArrayVar(&f.sources, "source", nil, a.translate(phrase.HermesSourceFlag))
	flags.BoolVar(&f.clear, "clear", false, a.translate(phrase.HermesClearFlag))
	options := a.optionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.locate(cmd); err != nil {
			return err
		}
		f.options = options()
		if err := a.takePrompt(cmd, args, &f); err != nil {
			return err
		}
		return a.run(cmd.Context(), &f)
	}
	return cmd
}

// takePrompt sets f.prompt from --prompt, the arguments or standard input. It leaves it empty only if no
// prompt was given.
func (a *app) takePrompt(cmd *cobra.Command, words []string, f *runFlags) (err error) {
	flagged := cmd.Flags().Changed("prompt")
	switch {
	case !flagged && len(words) == 0:
		return nil
	case flagged && len(words) > 0:
		return home.BadInput(phrase.HermesPromptUnquoted, text.Line(words[0], 40))
	case f.id != "":
		return home.BadInput(phrase.HermesPromptWithTaskID)
	case len(words) == 1 && a.isKnownID(words[0]):
		return home.BadInput(phrase.HermesPromptIsID, words[0])
	case !flagged:
		f.prompt = strings.Join(words, " ")
	}
	f.prompt, err = a.readPrompt(cmd.Context(), f.prompt)
	return err
}

func (a *app) isKnownID(id string) bool {
	_, noTask := a.home.Task(id)
	_, noRun := a.home.Meta(id)
	return noTask == nil || noRun == nil
}

func (a *app) run(ctx context.Context, f *runFlags) error {
	research := f.prompt != "" || f.id != ""
	hasOptions := len(f.options) > 1 || len(f.options) == 1 && a.languageFlag == "" || f.search != "" || f.searchURL != "" || f.sources != nil
	if !research && (hasOptions || !f.clear && f.export == "") {
		return home.BadInput(phrase.HermesPromptMissing)
	}
	if f.export != "" {
		if err := a.checkExport(f.export); err != nil {
			return err
		}
	}
	if err := a.checkSources(f.sources); err != nil {
		return err
	}
	if f.clear {
		if err := a.resetConfig(!research && f.export == ""); err != nil {
			return err
		}
	}
	if err := a.load(); err != nil {
		return err
	}
	if !research {
		if f.export == "" {
			return nil
		}
		return a.exportLatest(f.export)
	}
	run, err := a.openRun(f)
	if err != nil {
		return err
	}
	return a.research(ctx, run, f.export)
}

// resetConfig restores config.yaml's defaults. Unless that is all that was asked (alone), it reports on
// standard error, which keeps standard output for the main result.
func (a *app) resetConfig(alone bool) error {
	backup, err := a.home.Reset()
	if err != nil {
		return err
	}
	message := a.translate(phrase.HermesConfigReset, a.home.Config())
	if backup != "" {
		message += a.translate(phrase.HermesBackupLine, backup)
	}
	if !alone {
		fmt.Fprintln(a.errOut, text.Plain(message))
		return nil
	}
	return a.printResult(map[string]string{"config": a.home.Config(), "backup": backup}, message)
}

// runResult is a run in JSON.
type runResult struct {
	home.Meta
	ReportPath string `json:"report_path,omitempty"`
	Exported   string `json:"exported,omitempty"`
	Report     string `json:"report,omitempty"`
}

func (a *app) runResult(m home.Meta) runResult {
	r := runResult{Meta: m}
	if m.Status == home.Done {
		r.ReportPath = a.home.ReportPath(m.ID)
	}
	return r
}

func (a *app) research(ctx context.Context, run *home.Run, export string) error {
	a.language = run.Settings.Language
	env, progress := a.home.Env(a.env, a.warnOf), a.progress()
	progress(run.ID + ": " + text.Line(run.Prompt, maxCellWidth))
	outcome, err := a.engine.Research(ctx, a.home, run, env, progress)
	if err == nil {
		err = run.Finish(outcome)
	} else if ctx.Err() != nil {
		err = context.Canceled
	}
	if err != nil {
		return a.recordFailure(run, err)
	}
	m, err := a.home.Meta(run.ID)
	if err != nil {
		return err
	}
	r := a.runResult(m)
	message := a.translate(phrase.HermesRunDone, m.ID, r.ReportPath, m.Sources, m.QuotesFound, m.Quotes)
	if export != "" {
		if r.Exported, err = a.export(m.ID, export); err == nil {
			message += a.translate(phrase.HermesExportedLine, r.Exported)
		} else {
			a.nextStep = a.translate(phrase.HermesRetryExport, a.commandLine("history --export "+m.ID+" PATH"))
		}
	}
	return errors.Join(err, a.printResult(r, message))
}

// recordFailure ends a run that failed or was interrupted, and sets the advice on resuming it. It returns
// cause.
func (a *app) recordFailure(run *home.Run, cause error) error {
	if err := run.Fail(cause); err != nil {
		a.warn(a.errorMessage(err))
	}
	resume := a.commandLine("run --task-id " + run.ID)
	if errors.Is(cause, context.Canceled) {
		a.nextStep = a.translate(phrase.HermesRunInterrupted, run.ID, resume)
	} else {
		a.nextStep = a.translate(phrase.HermesRunFailed, run.ID, resume)
	}
	if m, err := a.home.Meta(run.ID); err == nil && a.json {
		_ = a.printJSON(a.runResult(m))
	}
	return cause
}
