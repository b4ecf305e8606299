package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/usage"
)

func (a *app) formatMessages(messages []api.Message) string {
	var out strings.Builder
	for _, m := range messages {
		heading := describeMessage(m)
		if m.To > 0 {
			heading = phrase.Sprintf("%s to task %d", heading, int64(m.To))
		} else if m.To == api.TheMaster {
			heading = phrase.Sprintf("%s to master", heading)
		}
		fmt.Fprintf(&out, "#%d %s %s: %s\n", m.ID, m.Time.Local().Format(time.TimeOnly), heading.In(a.language()),
			strings.ReplaceAll(strings.TrimSpace(m.Text), "\n", "\n    "))
	}
	return out.String()
}

func describeMessage(m api.Message) phrase.Phrase {
	return phrase.Sprintf("%s from %s", api.KindName(m.Kind), m.Sender())
}

func (a *app) boardCommand() *cobra.Command {
	var q api.BoardQuery
	var all bool
	var withdraw int64
	cmd := a.onHub("board", "Print the latest messages, or for a worker what is new", usage.NoArgs, func(ctx context.Context, c *client.Client, _ []string) error {
		if withdraw != 0 {
			if err := c.Withdraw(ctx, withdraw); err != nil {
				return err
			}
			return a.report(map[string]int64{"id": withdraw}, "")
		}
		if all {
			q.Cursor = "0"
		}
		messages := []api.Message{}
		for more := true; more; {
			page, err := c.Board(ctx, q)
			if err != nil {
				return err
			}
			messages = append(messages, page.Messages...)
			q.Cursor, more = page.Cursor, page.More
		}
		return a.report(messages, "%s", a.formatMessages(messages))
	})
	cmd.Flags().Int64Var(&q.TaskID, "task", 0, "only messages from or to the task with this `ID`")
	cmd.Flags().StringVar(&q.Cursor, "after", "", "the messages after the one with this `ID`")
	cmd.Flags().BoolVar(&all, "all", false, "every message")
	cmd.Flags().Int64Var(&withdraw, "withdraw", 0, "remove the message with this `ID`, such as a caution that no longer stands")
	return cmd
}

// showMessages prints on stderr the messages that came with the answer to a worker's call.
func (a *app) showMessages(messages []api.Message) {
	if !a.json {
		fmt.Fprint(a.err, text.Plain(a.formatMessages(messages)))
	}
}

func (a *app) postCommand() *cobra.Command {
	var p api.Post
	cmd := a.onHub("post TEXT|-", "Write on the board", usage.MinimumArgs(1), func(ctx context.Context, c *client.Client, args []string) (err error) {
		if p.Text, err = a.readText("message", args, api.MaxMessage); err != nil {
			return err
		}
		posted, err := c.Post(ctx, p)
		if err != nil {
			return err
		}
		a.showMessages(posted.Messages)
		return a.report(posted, "")
	})
	cmd.Flags().Var(&p.To, "to", "a task, or the master")
	cmd.Flags().StringVar(&p.Kind, "kind", api.KindNote, "note, progress, instruction (must be read before the task is done) or caution (also reaches later workers)")
	completeFlag(cmd, "kind", api.PostableKinds...)
	return cmd
}

func (a *app) askCommand() *cobra.Command {
	return a.onHub("ask TEXT|-", "As a worker, ask the master and print the answer", usage.MinimumArgs(1), func(ctx context.Context, c *client.Client, args []string) error {
		question, err := a.readText("question", args, api.MaxMessage)
		if err != nil {
			return err
		}
		for {
			answer, err := c.Ask(ctx, question)
			if err != nil {
				return err
			}
			a.showMessages(answer.Messages)
			// An answer that names a question is to another process of this task, so this one asks again.
			if answer.Question == "" {
				return a.report(answer, "%s", answer.Answer)
			}
		}
	})
}

func (a *app) replyCommand() *cobra.Command {
	var question positiveFlag
	var worker, access string
	cmd := a.onHub("reply ID TEXT|-", "Answer a task, correct it while it runs, or continue it", usage.MinimumArgs(2), func(ctx context.Context, c *client.Client, args []string) error {
		ids, err := parseIDs(args[:1])
		if err != nil {
			return err
		}
		words, err := a.readText("reply", args[1:], api.MaxReply)
		if err != nil {
			return err
		}
		return a.reportTask(c.Reply(ctx, ids[0], api.Reply{Text: words, Worker: worker, Access: access, QuestionID: int64(question)}))
	})
	cmd.Flags().StringVarP(&worker, "worker", "w", "", "hand it over to another worker, with its work so far")
	_ = cmd.RegisterFlagCompletionFunc("worker", a.completeWorkers)
	addAccessFlag(cmd, &access)
	cmd.Flags().Var(&question, "question", "answer only the question `QID`, which is the task's question_id")
	cmd.ValidArgsFunction = a.completeTasks
	return cmd
}
