package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"oyakata/internal/api"
	"oyakata/internal/config"
	"oyakata/internal/hub"
	"oyakata/internal/terminal"
	"oyakata/internal/text"
	"oyakata/workers/gemma"
	"oyakata/workers/hermes"
)

func (a *app) initCommand() *cobra.Command {
	return a.command("init", "Write a commented AGENT.yaml in this folder", cobra.NoArgs, func(context.Context, []string) error {
		p, err := a.project()
		if err != nil {
			return err
		}
		here, err := filepath.Abs(a.dir)
		if err != nil {
			return err
		}
		if real, _ := filepath.EvalSymlinks(here); p.config != "" && real == p.root {
			return fmt.Errorf("%s exists already, and was left as it is: edit it, or move it away first", p.config)
		}
		path, found := filepath.Join(here, config.FileName), terminal.Installed()
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		_, err = f.WriteString(config.Template(found))
		if err = errors.Join(err, f.Close()); err != nil {
			return errors.Join(err, os.Remove(path))
		}
		if len(found) == 0 {
			found = []string{"none"}
		}
		return a.print(fmt.Sprintf("Wrote %s. Agent CLIs found: %s.\nNext: set project_goal, then run start_master.", path, strings.Join(found, ", ")))
	})
}

// finding is one line of doctor's report.
type finding struct {
	Check  string `json:"check"`
	Status string `json:"status"` // ok, note, warn or fail
	Detail string `json:"detail"`
}

type checkup struct {
	OK     bool      `json:"ok"`
	Checks []finding `json:"checks"`
	code   exit      // of the first failure
}

func (c *checkup) add(check, status, format string, args ...any) {
	c.Checks = append(c.Checks, finding{check, status, fmt.Sprintf(format, args...)})
}

func (c *checkup) fail(check string, code exit, problem any) {
	if c.add(check, "fail", "%v", problem); c.OK {
		c.OK, c.code = false, code
	}
}

func (a *app) doctorCommand() *cobra.Command {
	return a.reporting(a.command("doctor", "Check the set-up, and say how to mend it", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		p, err := a.project()
		if err != nil {
			return err
		}
		c := &checkup{OK: true}
		status, hubErr := a.probe(ctx)
		cfg, _, err := p.load()
		if err != nil {
			c.fail("config", exitUsage, err)
		} else {
			c.config(ctx, p, cfg, status.Nodes)
		}
		if cfg != nil {
			c.policy(ctx, p, cfg)
		}
		c.machine(p)
		c.hub(p, cfg, status, hubErr)
		c.nodes(cfg, status)

		var lines []string
		for _, f := range c.Checks {
			lines = append(lines, fmt.Sprintf("%-5s %-14s %s", f.Status, f.Check, strings.ReplaceAll(f.Detail, "\n", "\n"+strings.Repeat(" ", 21))))
		}
		if err := a.report(c, "%s", strings.Join(lines, "\n")); err != nil || c.OK {
			return err
		}
		return c.code
	}))
}

func (c *checkup) config(ctx context.Context, p project, cfg *config.Config, nodes []api.Node) {
	if cfg.Path == "" {
		c.add("config", "note", "no AGENT.yaml, so the defaults apply in %s; `oyakata init` writes one", p.root)
	} else {
		c.add("config", "ok", "%s", cfg.Path)
	}
	switch master, err := findMaster(cfg.Master, p.root); {
	case err != nil:
		c.fail("master", exit(exitCodes[api.CodeOf(err)]), err)
	case master.Fallback:
		c.add("master", "note", "no agent CLI is installed, so you are the master, in a shell; install one of those below to put it in charge")
	default:
		c.add("master", "ok", "%s (%s)", master.Title, master.Program)
	}
	here := hub.Survey(cfg, os.Environ(), p.root)
	onNodes := func(name string) bool {
		return slices.ContainsFunc(nodes, func(n api.Node) bool { return slices.Contains(n.Workers, name) })
	}
	for _, name := range cfg.AvailableWorkers {
		if !onNodes(name) && !slices.ContainsFunc(here, func(w api.WorkerInfo) bool { return w.Name == name }) {
			c.add("worker "+name, "warn", "it is not on this machine, and no node is known to offer it: check the name, or join that node")
		}
	}
	for _, w := range here {
		_, configured := cfg.Workers[w.Name]
		switch check := "worker " + w.Name; {
		case w.Kind == api.Ticket:
		case onNodes(w.Name) && (w.Problem != "" || !configured && (w.Kind == "gemma" || w.Kind == "hermes")):
			c.add(check, "ok", "a node offers it")
		case w.Kind == "gemma" || w.Kind == "hermes":
			c.builtIn(ctx, p, cfg, w)
		case w.Problem != "" && w.ForMaster:
			c.fail(check, exitMissingTool, w.Problem)
		case w.Problem != "":
			c.add(check, "note", "%s", w.Problem)
		case !w.ForMaster:
			c.add(check, "ok", "for the operator only: it is not in available_workers")
		default:
			c.add(check, "ok", "%s, %s access: %s", w.Locality, w.Access, w.Abilities)
		}
	}
}

// builtIn tries a built-in agent's model server.
func (c *checkup) builtIn(ctx context.Context, p project, cfg *config.Config, w api.WorkerInfo) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var model string
	var caveats []string
	var err error
	if w.Kind == "gemma" {
		job, env := hub.GemmaJob(cfg, w.Name, os.Environ(), p.root, p.state)
		model, caveats, err = gemma.Check(ctx, job, env)
		model = w.Access + " access: " + model
	} else {
		job, env := hub.HermesJob(cfg, w.Name, os.Environ(), p.root, p.state)
		model, caveats, err = hermes.Check(ctx, job, hermesArgs, env)
	}
	_, configured := cfg.Workers[w.Name]
	switch check := "worker " + w.Name; {
	case err != nil && (configured || slices.Contains(cfg.AvailableWorkers, w.Name)):
		c.fail(check, exitMissingTool, err)
	case err != nil:
		c.add(check, "note", "%v", err)
	case len(caveats) > 0:
		c.add(check, "warn", "%s, %s\n%s", w.Locality, model, strings.Join(caveats, "\n"))
	default:
		c.add(check, "ok", "%s, %s", w.Locality, model)
	}
}

func (c *checkup) policy(ctx context.Context, p project, cfg *config.Config) {
	if len(cfg.Security.Classes) == 0 {
		return
	}
	isolation, err := hub.Isolate(ctx, cfg, os.Environ(), p.root, p.state)
	warnings := append(isolation.Warnings, isolation.Notes(hub.Survey(cfg, os.Environ(), p.root), hub.MasterLocality(cfg.Master))...)
	if held, _ := isolation.InGit(ctx, p.state, true); len(held) > 0 && err == nil {
		warnings = slices.DeleteFunc(warnings, func(w string) bool { return strings.Contains(w, "git holds") })
		warnings = append(warnings, "in its history or its index, "+hub.HeldByGit(held)+"\n"+text.Line(strings.Join(held, ", "), 300))
	}
	switch {
	case err != nil:
		c.fail("policy", exit(exitCodes[api.CodeOf(err)]), err)
		return
	case isolation.On:
		c.add("policy", "ok", "agents run in bubblewrap, which hides what their classes do not allow")
	case cfg.Security.Isolation == "off":
		c.add("policy", "note", "isolation is off: tasks are routed, withheld and recorded, but no file is hidden")
	}
	for _, warning := range warnings {
		c.add("policy", "warn", "%s", warning)
	}
}

func (c *checkup) machine(p project) {
	if git, err := exec.LookPath("git"); err != nil {
		c.add("git", "warn", "git was not found: install it, or tasks cannot have worktrees")
	} else {
		c.add("git", "ok", "%s", git)
	}
	if isAgent() {
		c.add("state", "note", "not checked: an agent reaches it through the hub")
	} else if err := writable(p); err != nil {
		c.fail("state", exitFailure, fmt.Sprintf("%v: free some space, or set OYAKATA_STATE_DIR to a writable folder", err))
	} else {
		c.add("state", "ok", "%s", p.state)
	}
}

func writable(p project) error {
	if err := p.state.Create(); err != nil {
		return err
	}
	f, err := os.CreateTemp(string(p.state), ".doctor-*")
	if err != nil {
		return err
	}
	_, err = f.WriteString("test")
	return errors.Join(err, f.Close(), os.Remove(f.Name()))
}

func (c *checkup) hub(p project, cfg *config.Config, s api.Status, err error) {
	switch {
	case err != nil:
		c.fail("hub", exitFailure, err)
	case !s.Running:
		c.add("hub", "ok", "not running; it starts when it is needed")
	case s.Version != api.Version():
		c.add("hub", "warn", "it is version %s, and this program is %s: run `oyakata stop`; workers carry on", s.Version, api.Version())
	default:
		c.add("hub", "ok", "pid %d at %s", s.PID, s.URL)
	}
	if approved, _ := hub.Approved(p.state); s.Running && approved != nil && cfg != nil {
		if pending := config.Changes(approved, cfg); len(pending) > 0 {
			c.add("hub", "warn", "these changes to AGENT.yaml take effect with `oyakata reload`:\n%s", strings.Join(pending, "\n"))
		}
	}
}
