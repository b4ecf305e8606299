package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"oyakata/internal/api"
	"oyakata/internal/statedir"
	"oyakata/internal/usage"
)

const unit = `# Save this as ~/.config/systemd/user/%[1]s.service, then run:
#   systemctl --user enable --now %[1]s
# Workers need your API keys: put them in ~/.config/oyakata/env, as NAME=value lines.
[Unit]
Description=oyakata hub for %[2]s

[Service]
ExecStart=%[3]s oyakata -C %[4]s serve --approved
ExecReload=%[3]s oyakata -C %[4]s reload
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

func (a *app) serviceCommand() *cobra.Command {
	return a.command("service", "Print a systemd user unit that keeps the hub running", usage.NoArgs, func(context.Context, []string) error {
		p, err := a.project()
		if err != nil {
			return err
		}
		self, err := os.Executable()
		if err != nil {
			return err
		}
		if strings.ContainsAny(self, `"'\`) || strings.ContainsFunc(self, unicode.IsControl) {
			return api.Errorf(api.Invalid, "systemd runs no program with a quote, a backslash or a control character in its path: install oyakata somewhere other than %q", self)
		}
		// Projects in folders of the same name need units of their own.
		sum := sha256.Sum256([]byte(p.root))
		name := fmt.Sprintf("oyakata-%s-%x", statedir.Label(p.root), sum[:3])
		_, err = fmt.Fprintf(a.out, unit, name, unitQuote(p.root),
			unitQuote("@"+self),                              // @ sets the program's name: this file may be start_master
			unitQuote(strings.ReplaceAll(p.root, "$", "$$")), // only arguments expand variables
			unitQuote("PATH="+os.Getenv("PATH")), unitQuote("OYAKATA_STATE_DIR="+string(p.state)))
		return err
	})
}

// unitQuote writes s as one word of a unit file, which must be lines of UTF-8.
func unitQuote(s string) string {
	word := []byte{'"'}
	for s != "" {
		r, n := utf8.DecodeRuneInString(s)
		switch {
		case r == '"' || r == '\\':
			word = append(word, '\\', s[0])
		case r == '%':
			word = append(word, "%%"...)
		case r < ' ' || r == 0x7f || r == utf8.RuneError && n == 1:
			word = fmt.Appendf(word, `\x%02x`, s[0])
		default:
			word = append(word, s[:n]...)
		}
		s = s[n:]
	}
	return string(word) + `"`
}
