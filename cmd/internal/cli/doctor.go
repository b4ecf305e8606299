package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/hub"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/usage"
)

// finding is one line of doctor's report.
type finding struct {
	Check  string       `json:"check"`
	Status phrase.Fixed `json:"status"` // ok, note, warn or fail
	Detail string       `json:"detail"`
	code   exit         // the exit code, if the check failed
}

// checkup collects findings.
type checkup struct {
	language string
	findings []finding
}

func (c *checkup) add(check string, status phrase.Fixed, english string, args ...any) {
	c.findings = append(c.findings, finding{Check: check, Status: status, Detail: phrase.Sprintf(english, args...).In(c.language)})
}

func (c *checkup) fail(check string, code exit, problem any) {
	c.findings = append(c.findings, finding{check, "fail", phrase.Sprintf("%v", problem).In(c.language), code})
}

// failWith takes the exit code that a command would end with on err.
func (c *checkup) failWith(check string, err error) {
	c.fail(check, exit(exitCodeOf(err)), err)
}

// working adds something that is there, with a warning if it has caveats.
func (c *checkup) working(check string, description phrase.Phrase, caveats []phrase.Phrase) {
	status := phrase.Fixed("ok")
	if len(caveats) > 0 {
		status = "warn"
	}
	c.add(check, status, "%s", phrase.Paragraphs(description, phrase.Paragraphs(caveats...)))
}

func (a *app) doctorCommand() *cobra.Command {
	return a.withJSON(a.command("doctor", "Check the set-up, and say how to mend it", usage.NoArgs, func(ctx context.Context, _ []string) error {
		p, err := a.project()
		if err != nil {
			return err
		}
		a.changesHandled = true // the report lists them
		c := checkup{language: a.language()}
		running := a.queryHub(ctx)
		cfg := c.config(p)
		var here []api.WorkerInfo
		if cfg != nil {
			here = hub.Survey(cfg, os.Environ(), p.root, c.language)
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

// checkKinds are the first words of Check that have a translation.
var checkKinds = []phrase.Fixed{
	"board", "check", "config", "environment", "hook", "hub", "master", "node", "nodes", "policy", "program", "sandbox", "state", "worker",
}

// checkIn translates the first word of what was checked. Any other word is a name of the user's.
func checkIn(language, check string) string {
	kind, _, _ := strings.Cut(check, " ")
	if !slices.Contains(checkKinds, phrase.Fixed(kind)) {
		return check
	}
	return phrase.Fixed(kind).In(language) + strings.TrimPrefix(check, kind)
}

// printCheckup ends with the exit code of the first failure.
func (a *app) printCheckup(c checkup) (failure error) {
	var lines []string
	for _, f := range c.findings {
		status, check := f.Status.In(c.language), checkIn(c.language, f.Check)
		lines = append(lines, fmt.Sprintf("%s%*s %s%*s %s", status, 5-width(status), "", check, max(0, 14-width(check)), "", strings.ReplaceAll(f.Detail, "\n", "\n"+strings.Repeat(" ", 21))))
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
