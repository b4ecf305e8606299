package command

import (
	"context"

	"github.com/spf13/cobra"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/hermes/internal/home"
)

func (a *app) taskCommand() *cobra.Command {
	var prompt, remove string
	cmd := &cobra.Command{
		Use:   "task",
		Short: a.translate(phrase.HermesTaskHelp),
		Example: a.examples(a.translate(phrase.HermesTaskExample),
			"task --list", "task --delete 2025-0001"),
	}
	cmd.Flags().StringVar(&prompt, "prompt", "", a.translate(phrase.HermesTaskPromptFlag))
	cmd.Flags().Bool("list", false, a.translate(phrase.HermesTaskListFlag))
	deleteFlag(cmd, &remove, a.translate(phrase.HermesTaskDeleteFlag))
	options := a.optionFlags(cmd)
	cmd.RunE = a.withHome(func(cmd *cobra.Command, args []string) error {
		if err := exclusive(cmd, "prompt", "list", "delete"); err != nil {
			return err
		}
		if len(args) > 0 {
			return home.BadInput(phrase.HermesUnexpectedArgument, text.Line(args[0], 40))
		}
		if cmd.Flags().Changed("prompt") {
			return a.addTask(cmd.Context(), prompt, options())
		}
		for name := range options() {
			if name != "--language" {
				return home.BadInput(phrase.HermesFlagNeedsPrompt, name)
			}
		}
		if remove == "" {
			return a.listTasks()
		}
		if err := a.home.DeleteTask(remove); err != nil {
			return err
		}
		return a.printResult(map[string]string{"deleted": remove}, a.translate(phrase.HermesTaskDeleted, remove))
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
	return a.printResult(t, a.translate(phrase.HermesTaskScheduled, t.ID, a.commandLine("run --task-id "+t.ID)))
}

func (a *app) listTasks() error {
	tasks, problems := a.home.Tasks()
	for _, err := range problems {
		a.warn(a.errorMessage(err))
	}
	rows := [][]string{{"TASK-ID", "CREATED_AT", "STATUS", "PROMPT"}}
	for _, t := range tasks {
		rows = append(rows, []string{t.ID, formatTime(t.CreatedAt), t.Status, t.Prompt})
	}
	return a.printResult(append([]home.Task{}, tasks...), table(rows))
}
