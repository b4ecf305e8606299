package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"oyakata/internal/text"
	"oyakata/workers/hermes/internal/home"
)

type runFlags struct {
	prompt, id, export string
	search, searchURL  string
	clear              bool
	options            map[string]string
}

func (f *runFlags) apply(s *home.Settings) error {
	if err := s.Apply(f.options); err != nil {
		return err
	}
	return s.UseSearch(f.search, f.searchURL)
}

func (a *app) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [PROMPT… | -]",
		Short: a.say("Research a prompt, run a task, or resume a run", "調査の実行、タスクの実行、中断した調査の再開を行います"),
		Example: a.examples(a.say(`run --prompt "What is new in HTTP/3?" --export report.md`, `run --prompt "HTTP/3 の特徴" --export report.md`),
			"run --strategy iterative --loops 4 - < question.txt", "run --task-id 2025-0001"),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.prompt, "prompt", "", a.say("the `TEXT` to research; - reads standard input", "調べる内容 `TEXT` (- で標準入力)"))
	flags.StringVar(&f.id, "task-id", "", a.say("run the task, or resume the run, with this `ID`", "この `ID` のタスクを実行、または調査を再開する"))
	flags.StringVar(&f.export, "export", "", a.say("copy the report to `PATH`; alone, the latest report", "レポートを `PATH` へコピーする (単独なら直近のレポート)"))
	flags.StringVar(&f.search, "search", "", a.say("the search `BACKEND`: duckduckgo, searxng, tavily, perplexity or brave; several with commas", "検索バックエンド `BACKEND`: duckduckgo, searxng, tavily, perplexity, brave (カンマ区切りで複数)"))
	flags.StringVar(&f.searchURL, "search-url", "", a.say("the search server's `URL`", "検索サーバーの `URL`"))
	flags.BoolVar(&f.clear, "clear", false, a.say("back up config.yaml and restore its defaults", "config.yaml をバックアップして初期状態に戻す"))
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

// takePrompt leaves f.prompt empty only if no prompt was given.
func (a *app) takePrompt(cmd *cobra.Command, words []string, f *runFlags) (err error) {
	flagged := cmd.Flags().Changed("prompt")
	switch {
	case !flagged && len(words) == 0:
		return nil
	case flagged && len(words) > 0:
		return home.Refuse("%q follows --prompt: put the whole prompt in quotes", "--prompt の後に %q があります。プロンプト全体を引用符で囲んでください", text.Line(words[0], 40))
	case f.id != "":
		return home.Refuse("give a prompt or --task-id, not both", "プロンプトと --task-id は同時に指定できません")
	case len(words) == 1 && a.known(words[0]):
		return home.Refuse("%[1]s is an id: use `run --task-id %[1]s`, or --prompt to research that text",
			"%[1]s は ID です。`run --task-id %[1]s` を使ってください (この文字列を調べるなら --prompt)", words[0])
	case !flagged:
		f.prompt = strings.Join(words, " ")
	}
	f.prompt, err = a.readPrompt(cmd.Context(), f.prompt)
	return err
}

func (a *app) known(id string) bool {
	_, noTask := a.home.Task(id)
	_, noRun := a.home.Meta(id)
	return noTask == nil || noRun == nil
}

func (a *app) run(ctx context.Context, f *runFlags) error {
	research := f.prompt != "" || f.id != ""
	tuned := len(f.options) > 1 || len(f.options) == 1 && a.languageFlag == "" || f.search != "" || f.searchURL != ""
	if !research && (tuned || !f.clear && f.export == "") {
		return home.Refuse("say what to research, as in `run --prompt \"your question\"`, or give --task-id ID",
			"`run --prompt \"調べたいこと\"` のように調べる内容を指定するか、--task-id ID を指定してください")
	}
	if f.export != "" {
		if err := a.checkExport(f.export); err != nil {
			return err
		}
	}
	if f.clear {
		if err := a.clear(!research && f.export == ""); err != nil {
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
	run, err := a.open(f)
	if err != nil {
		return err
	}
	return a.research(ctx, run, f.export)
}

// clear keeps standard output for the main result, unless it is all that was asked.
func (a *app) clear(alone bool) error {
	backup, err := a.home.Reset()
	if err != nil {
		return err
	}
	message := a.say("%s has the default settings again", "%s を初期状態に戻しました", a.home.Config())
	if backup != "" {
		message += a.say("\nBackup: %s", "\nバックアップ: %s", backup)
	}
	if !alone {
		fmt.Fprintln(a.errOut, text.Plain(message))
		return nil
	}
	return a.result(map[string]string{"config": a.home.Config(), "backup": backup}, message)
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
	env, progress := a.home.Env(a.env, a.warn), a.progress()
	progress(run.ID + ": " + text.Line(run.Prompt, promptColumn))
	outcome, err := a.engine.Research(ctx, a.home, run, env, progress)
	if err == nil {
		err = run.Finish(outcome)
	} else if ctx.Err() != nil {
		err = context.Canceled
	}
	if err != nil {
		return a.failed(run, err)
	}
	m, err := a.home.Meta(run.ID)
	if err != nil {
		return err
	}
	r := a.runResult(m)
	message := a.say("Task ID: %s\nReport: %s\nSources: %d, quotations found: %d of %d", "タスク ID: %s\nレポート: %s\n情報源: %d 件、照合できた引用: %d / %d 件",
		m.ID, r.ReportPath, m.Sources, m.QuotesFound, m.Quotes)
	if export != "" {
		if r.Exported, err = a.export(m.ID, export); err == nil {
			message += a.say("\nExported: %s", "\nコピー先: %s", r.Exported)
		} else {
			a.next = a.say("The report is safe. To copy it: %s", "レポートは保存されています。コピーするには: %s", a.hint("history --export "+m.ID+" PATH"))
		}
	}
	return errors.Join(err, a.result(r, message))
}

// failed records why a run ended, and says how to go on.
func (a *app) failed(run *home.Run, cause error) error {
	if err := run.Fail(cause); err != nil {
		a.warn(a.describe(err))
	}
	resume := a.hint("run --task-id " + run.ID)
	if errors.Is(cause, context.Canceled) {
		a.next = a.say("%s was interrupted. To resume it: %s", "%s を中断しました。再開するには: %s", run.ID, resume)
	} else {
		a.next = a.say("%s failed. To resume it: %s", "%s は失敗しました。再開するには: %s", run.ID, resume)
	}
	if m, err := a.home.Meta(run.ID); err == nil && a.json {
		_ = a.printJSON(a.runResult(m))
	}
	return cause
}
