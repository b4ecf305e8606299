package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/hub"
	"oyakata/internal/api"
)

// finding is one line of doctor's report.
type finding struct {
	Check  string `json:"check"`
	Status string `json:"status"` // ok, note, warn or fail
	Detail string `json:"detail"`
	code   exit   // the exit code, if the check failed
}

// checkup collects findings.
type checkup struct{ findings []finding }

func (c *checkup) add(check, status, format string, args ...any) {
	c.findings = append(c.findings, finding{Check: check, Status: status, Detail: fmt.Sprintf(format, args...)})
}

func (c *checkup) fail(check string, code exit, problem any) {
	c.findings = append(c.findings, finding{check, "fail", fmt.Sprint(problem), code})
}

// failWith takes the exit code that a command would end with on err.
func (c *checkup) failWith(check string, err error) {
	c.fail(check, exit(exitCodeOf(err)), err)
}

// working adds something that is there, with a warning if it has caveats.
func (c *checkup) working(check, description string, caveats []string) {
	status := "ok"
	if len(caveats) > 0 {
		status = "warn"
	}
	c.add(check, status, "%s", strings.Join(append([]string{description}, caveats...), "\n"))
}

func (a *app) doctorCommand() *cobra.Command {
	return a.withJSON(a.command("doctor", "Check the set-up, and say how to mend it", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		p, err := a.project()
		if err != nil {
			return err
		}
		a.changesHandled = true // the report lists them
		var c checkup
		running := a.queryHub(ctx)
		cfg := c.config(p)
		var here []api.WorkerInfo
		if cfg != nil {
			here = hub.Survey(cfg, os.Environ(), p.root)
			c.agents(ctx, p, cfg, here, running.Nodes)
			c.commands(p, cfg)
			c.policy(ctx, p, cfg, here)
		}
		c.tools(ctx, p, cfg)
		c.installation(ctx)
		c.environment(running)
		c.state(p)
		c.board(p, running)
		c.hub(here, running)
		c.nodes(cfg, running.Status)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return a.printCheckup(c)
	}))
}

// printCheckup ends with the exit code of the first failure.
func (a *app) printCheckup(c checkup) (failure error) {
	var lines []string
	for _, f := range c.findings {
		lines = append(lines, fmt.Sprintf("%-5s %-14s %s", f.Status, f.Check, strings.ReplaceAll(f.Detail, "\n", "\n"+strings.Repeat(" ", 21))))
		if failure == nil && f.code != 0 {
			failure = f.code
		}
	}
	report := struct {
		OK     bool      `json:"ok"`
		Checks []finding `json:"checks"`
	}{failure == nil, c.findings}
	if err := a.report(report, "%s", strings.Join(lines, "\n")); err != nil {
		return err
	}
	return failure
}
