package cli

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"oyakata/cmd/internal/client"
	"oyakata/cmd/internal/terminal"
	"oyakata/internal/api"
	"oyakata/internal/usage"
)

func (a *app) attachCommand() *cobra.Command {
	cmd := a.onTasks("attach ID", "Take a task's conversation over, in its CLI's own interface", usage.ExactArgs(1), func(ctx context.Context, c *client.Client, ids []int64) error {
		if !term.IsTerminal(int(a.in.Fd())) || !term.IsTerminal(int(a.out.Fd())) {
			return api.Errorf(api.Invalid, "attach needs a terminal: run it in one, or use `oyakata reply %d`", ids[0])
		}
		t, err := a.attach(ctx, c, ids[0])
		if err != nil {
			return err
		}
		a.noteChanges(t)
		if t.State == api.NeedsReview {
			return a.requireDone(t)
		}
		return a.report(t, "task %d is %s; `oyakata reply %[1]d` continues from here", t.ID, stateOf(t))
	})
	cmd.Long = "Open a task's conversation in its CLI's own interface, in the task's copy and sandbox. A running task is interrupted first. " +
		"When you quit the CLI, the task's changes are saved and checked."
	return cmd
}

// attach lends the terminal to a task, and returns the task once that attempt has ended.
func (a *app) attach(ctx context.Context, c *client.Client, id int64) (t api.Task, err error) {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP) // so that the terminal is restored, if it is still there
	defer stop()
	loan, err := terminal.Lend(a.in, a.out)
	if err != nil {
		return t, err
	}
	defer loan.Close()
	if _, err = c.Attach(ctx, id, api.Attachment{Terminal: loan.Device(), PID: os.Getpid(), Term: os.Getenv("TERM"), ColorTerm: os.Getenv("COLORTERM")}); err != nil {
		return t, err
	}
	a.note("opening task %d; quit its CLI to hand it back", id)
	lent, takeBack := context.WithCancel(ctx)
	var waiter sync.WaitGroup
	waiter.Go(func() {
		defer takeBack()
		t, err = awaitDetached(ctx, c, id)
	})
	relayErr := loan.Relay(lent)
	if lent.Err() == nil {
		a.note("saving and checking its changes")
	}
	waiter.Wait()
	return t, cmp.Or(err, relayErr)
}

// awaitDetached returns a task once the operator no longer has it. It may then be queued again.
func awaitDetached(ctx context.Context, c *client.Client, id int64) (api.Task, error) {
	for {
		list, err := c.Wait(ctx, []int64{id}, 2*time.Second)
		if err != nil {
			return api.Task{}, err
		}
		if t := list.Tasks[0]; !t.Attached || !list.TimedOut {
			return t, nil
		}
	}
}
