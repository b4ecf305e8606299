package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/hub"
	"oyakata/internal/api"
	"oyakata/internal/sandbox"
	"oyakata/internal/text"
	"oyakata/internal/usage"
	"oyakata/workers"
	"oyakata/workers/gemma"
)

func (a *app) gemmaCommand() *cobra.Command {
	var given api.AgentJob
	cmd := a.withJSON(a.command("gemma PROMPT|-", "Run the built-in agent here, on a local model, without a hub", usage.MinimumArgs(1), func(ctx context.Context, args []string) error {
		p, err := a.operatorProject("run the agent outside a task")
		if err != nil {
			return err
		}
		w, grants, err := a.gemmaWorker(p, given)
		if err != nil {
			return err
		}
		here, err := filepath.Abs(a.dir)
		if err != nil {
			return err
		}
		job := a.gemmaJob(gemma.JobFor(w, here, string(p.state)), given)
		if job.Prompt, err = a.readText("prompt", args, api.MaxPrompt); err != nil {
			return err
		}
		confine, closeSandbox, err := shellSandbox(w, workers.Machine{Env: os.Environ(), Root: here, State: string(p.state)}, grants)
		if err != nil {
			return err
		}
		defer closeSandbox()
		answer, err := gemma.RunAlone(ctx, job, w.Environ(os.Environ()), confine, func(e api.AgentEvent) {
			switch {
			case a.json:
				_ = json.NewEncoder(a.out).Encode(e) // a closed pipe ends the process
			case e.Type != api.AgentDone && e.Type != api.AgentFailed && e.Type != api.AgentSay:
				fmt.Fprintf(a.err, "%-6s %s\n", e.Type, text.Line(e.Text, 300))
			}
		})
		if err == nil && !a.json {
			_, err = fmt.Fprintln(a.out, a.safe(answer))
		}
		return err
	}))
	cmd.Long = "Run the built-in agent in this folder, without a hub. It prints its steps on stderr and its answer on stdout. Its defaults are those of workers.gemma in AGENT.yaml."
	flags := cmd.Flags()
	flags.StringVarP(&given.Model, "model", "m", "", "the model (default: one that is installed)")
	flags.StringVar(&given.BaseURL, "base-url", "", "the model server (default: one on its usual loopback port)")
	flags.IntVar(&given.Context, "context", 0, "the window, in `TOKENS`")
	flags.StringVar(&given.Access, "access", "", "read, edit or full")
	flags.StringVar(&given.Encoding, "encoding", "", "the encoding of files that are not Unicode, such as cp932")
	flags.StringVar(&given.Conversation, "conversation", "", "keep the conversation in `FILE`, and continue it if that exists")
	completeFlag(cmd, "access", api.AccessLevels...)
	return cmd
}

// gemmaWorker returns the project's gemma worker at the access that the command line gives, and the paths that the
// operator has added to every sandbox.
func (a *app) gemmaWorker(p project, given api.AgentJob) (w workers.Worker, grants workers.Grants, err error) {
	if levels := api.AccessLevels; given.Access != "" && !slices.Contains(levels, given.Access) {
		return w, grants, api.Errorf(api.Invalid, "unknown access %s", text.Choose(given.Access, levels))
	}
	if _, err := text.LookupEncoding(given.Encoding); err != nil {
		return w, grants, api.Errorf(api.Invalid, "%v", err)
	}
	if err := p.approveFirst(); err != nil {
		return w, grants, err
	}
	a.noteWaitingChanges(p)
	cfg, err := p.inForce()
	if err != nil {
		return w, grants, err
	}
	w = hub.Worker(cfg, gemma.Kind, os.Environ(), p.root)
	w.Access = cmp.Or(given.Access, w.Access)
	return w, cfg.Sandbox.Grants(p.root, os.Getenv("HOME")), nil
}

// shellSandbox returns what confines w's shell, and the function that tidies up after it. confine is nil at full
// access, and on a machine that has no sandbox.
func shellSandbox(w workers.Worker, m workers.Machine, grants workers.Grants) (confine gemma.Confine, closeSandbox func(), err error) {
	if w.Access == "full" {
		return nil, func() {}, nil
	}
	s, err := workers.NewCommandSandbox(w, m, grants)
	switch {
	case errors.Is(err, sandbox.ErrUnavailable):
		return nil, func() {}, nil
	case err != nil:
		return nil, nil, err
	}
	return s.Command, s.Close, nil
}

// gemmaJob returns job with what the command line has changed.
func (a *app) gemmaJob(job, given api.AgentJob) api.AgentJob {
	if given.BaseURL != "" { // the configured provider and model are another server's
		job.BaseURL, job.Provider, job.Model = given.BaseURL, "", ""
	}
	job.Model = cmp.Or(given.Model, job.Model)
	job.Context = cmp.Or(max(given.Context, 0), job.Context)
	job.Encoding = cmp.Or(given.Encoding, job.Encoding)
	job.Conversation = a.filePath(given.Conversation)
	if _, err := os.Stat(job.Conversation); err == nil {
		job.Resume = true
	}
	return job
}

// gemmaWorkerCommand is the hidden command that the driver runs for a task.
func (a *app) gemmaWorkerCommand() *cobra.Command {
	cmd := a.command(api.GemmaCommand, "", usage.NoArgs, func(ctx context.Context, _ []string) error {
		return asWorker(a, func(job api.AgentJob, board workerBoard, report func(api.AgentEvent)) error {
			_, err := gemma.Run(ctx, job, os.Environ(), board, report)
			return err
		})
	})
	cmd.Hidden = true
	return cmd
}
