package command

import (
	"context"

	"github.com/spf13/cobra"

	"oyakata/internal/text"
	"oyakata/workers/hermes/internal/home"
)

func (a *app) taskCommand() *cobra.Command {
	var prompt, remove string
	cmd := &cobra.Command{
		Use:   "task",
		Short: a.say("Schedule, list or delete tasks", "タスクの登録・一覧・削除を行います"),
		Example: a.examples(a.say(`task --prompt "Metrics for generative models" --query 5`, `task --prompt "生成系モデルの評価指標" --query 5`),
			"task --list", "task --delete 2025-0001"),
	}
	cmd.Flags().StringVar(&prompt, "prompt", "", a.say("schedule `TEXT` to be researched; - reads standard input", "調べる内容 `TEXT` をタスクとして登録する (- で標準入力)"))
	cmd.Flags().Bool("list", false, a.say("list the tasks (the default)", "タスクを一覧する (既定)"))
	deleteFlag(cmd, &remove, a.say("delete the task with this `ID`", "この `ID` のタスクを削除する"))
	options := a.optionFlags(cmd)
	cmd.RunE = a.action(func(cmd *cobra.Command, args []string) error {
		if err := exclusive(cmd, "prompt", "list", "delete"); err != nil {
			return err
		}
		if len(args) > 0 {
			return home.Refuse(`unexpected %q: use --prompt "the whole prompt in quotes", --list or --delete ID`,
				`%q は使えません。--prompt "引用符で囲んだプロンプト"、--list、--delete ID のいずれかを指定してください`, text.Line(args[0], 40))
		}
		if cmd.Flags().Changed("prompt") {
			return a.addTask(cmd.Context(), prompt, options())
		}
		for name := range options() {
			if name != "--language" {
				return home.Refuse("%s goes with --prompt", "%s は --prompt と一緒に指定してください", name)
			}
		}
		if remove == "" {
			return a.listTasks()
		}
		if err := a.home.DeleteTask(remove); err != nil {
			return err
		}
		return a.result(map[string]string{"deleted": remove}, a.say("Deleted task %s", "タスク %s を削除しました", remove))
	})
	return cmd
}

func (a *app) addTask(ctx context.Context, prompt string, options map[string]string) error {
	s := a.settings
	if err := s.Apply(options); err != nil {
		return err
	}
	prompt, err := a.readPrompt(ctx, prompt)
	if err != nil {
		return err
	}
	t, err := a.home.AddTask(prompt, options)
	if err != nil {
		return err
	}
	return a.result(t, a.say("Scheduled task %s\nTo run it: %s", "タスク %s を登録しました\n実行するには: %s", t.ID, a.hint("run --task-id "+t.ID)))
}

func (a *app) listTasks() error {
	tasks, problems := a.home.Tasks()
	for _, err := range problems {
		a.warn(a.describe(err))
	}
	rows := [][]string{{"TASK-ID", "CREATED_AT", "STATUS", "PROMPT"}}
	for _, t := range tasks {
		rows = append(rows, []string{t.ID, clock(t.CreatedAt), t.Status, t.Prompt})
	}
	return a.result(append([]home.Task{}, tasks...), table(rows))
}
