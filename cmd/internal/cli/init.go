package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/config"
	"oyakata/cmd/internal/terminal"
	"oyakata/internal/phrase"
	"oyakata/internal/usage"
)

func (a *app) initCommand() *cobra.Command {
	return a.command("init", "Write a commented AGENT.yaml in this folder", usage.NoArgs, func(context.Context, []string) error {
		p, err := a.project()
		if err != nil {
			return err
		}
		here, err := filepath.Abs(a.dir)
		if err != nil {
			return err
		}
		if resolved, _ := filepath.EvalSymlinks(here); p.config != "" && resolved == p.root {
			return phrase.Errorf("%s exists already, and was left as it is: edit it, or move it away first", p.config)
		}
		path, found := filepath.Join(here, config.FileName), terminal.Installed()
		testCommand := config.TestCommand(here)
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		_, err = f.WriteString(config.Template(found, testCommand))
		if err = errors.Join(err, f.Close()); err != nil {
			return errors.Join(err, os.Remove(path))
		}
		if len(found) == 0 {
			found = []string{a.say("none")}
		}
		summary := a.say("Wrote %s. Agent CLIs found: %s.\n", path, strings.Join(found, ", "))
		if testCommand == "" {
			summary += a.say("No test command was found: add yours under checks, so that work is tested before it lands.\n")
		} else {
			summary += a.say("Every task that changes files must pass `%s`.\n", testCommand)
		}
		master, err := terminal.Find(config.Master{Name: "auto"}, here)
		if err != nil {
			return err
		}
		if !master.LoginWarning.IsZero() {
			summary += a.say("Warning: %s\n", master.LoginWarning)
		} else {
			summary += a.say("The master will be %s.\n", master.Words())
		}
		return a.print(summary + a.say("Next: set project_goal in it, check the set-up with `oyakata doctor`, and run start_master."))
	})
}
