package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"oyakata/internal/statedir"
)

const unit = `# Save this as ~/.config/systemd/user/%[1]s.service, then run:
#   systemctl --user enable --now %[1]s
# Workers need your API keys: put them in ~/.config/oyakata/env, as NAME=value lines.
[Unit]
Description=oyakata hub for %[2]s

[Service]
ExecStart=%[3]s -C %[4]s serve --approved
ExecReload=%[3]s -C %[4]s reload
Environment=%[5]s
Environment=%[6]s
EnvironmentFile=-%%h/.config/oyakata/env
Restart=on-failure
RestartSec=200ms
# Only the hub is stopped or restarted. Workers carry on, and the next hub takes them over.
KillMode=process
OOMPolicy=continue
StandardOutput=journal
StandardError=journal
SyslogIdentifier=oyakata

[Install]
WantedBy=default.target
`

var (
	unitString = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`)
	// Only command lines expand variables.
	unitArgument = strings.NewReplacer("$", "$$")
)

func (a *app) serviceCommand() *cobra.Command {
	return a.command("service", "Print a systemd user unit that keeps the hub running", cobra.NoArgs, func(context.Context, []string) error {
		p, err := a.project()
		if err != nil {
			return err
		}
		self, err := os.Executable()
		if err != nil {
			return err
		}
		quote := func(s string) string { return `"` + unitString.Replace(s) + `"` }
		name := "oyakata-" + statedir.Label(p.root)
		_, err = fmt.Fprintf(a.out, unit, name, unitString.Replace(filepath.Base(p.root)), quote(self), quote(unitArgument.Replace(p.root)),
			quote("PATH="+os.Getenv("PATH")), quote("OYAKATA_STATE_DIR="+string(p.state)))
		return err
	})
}
