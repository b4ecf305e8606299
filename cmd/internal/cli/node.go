package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/cmd/internal/hub"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/usage"
	"oyakata/internal/yamlfile"
)

// maxInvitationSize also bounds a credentials file.
const maxInvitationSize = 256 << 10

func (a *app) nodeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "node", Short: "Let other machines take tasks", Args: usage.NoArgs, RunE: showHelp}
	list := a.onHub("list", "List the nodes, and their workers", usage.NoArgs, func(ctx context.Context, c *client.Client, _ []string) error {
		if isAgent() {
			return operatorOnly("manage nodes")
		}
		nodes, err := c.Nodes(ctx)
		if err != nil {
			return err
		}
		if len(nodes) == 0 {
			return a.report(nodes, "No nodes. Set cluster.listen in AGENT.yaml, then run `oyakata node invite NAME > FILE`.")
		}
		rows := [][]string{phrase.Headings(a.language(), "NAME", "STATE", "LOCALITY", "RUNNING", "WORKERS")}
		problems := ""
		for _, n := range nodes {
			rows = append(rows, []string{n.Name, nodeState(n).In(a.language()), a.say("%s", n.Locality), fmt.Sprintf("%d/%d", n.Running, n.Concurrency), strings.Join(n.Workers, ", ")})
			if n.Problem != "" {
				problems += n.Problem + "\n"
			}
		}
		return a.report(nodes, "%s%s", a.table(rows), problems)
	})
	remove := a.onHub("remove NAME", "Revoke a node's credentials; what it is running is lost", usage.ExactArgs(1), func(ctx context.Context, c *client.Client, args []string) error {
		if err := c.RemoveNode(ctx, args[0]); err != nil {
			return err
		}
		return a.report(api.NodeName{Name: args[0]}, "Removed node %s.", args[0])
	})
	cmd.AddCommand(a.inviteCommand(), a.joinCommand(), list, remove)
	return cmd
}

func (a *app) inviteCommand() *cobra.Command {
	var r api.Invite
	var credentials string
	cmd := a.onHub("invite NAME > FILE", "Print the file that another machine joins with", usage.ExactArgs(1), func(ctx context.Context, c *client.Client, args []string) (err error) {
		r.Name = args[0]
		if credentials != "" {
			if r.Credentials, err = a.readSmall(credentials); err != nil {
				return err
			}
		}
		file, err := c.Invite(ctx, r)
		if err != nil {
			return err
		}
		if info, err := a.out.Stat(); err == nil && info.Mode().IsRegular() {
			_ = a.out.Chmod(0o600) // the note below says that it is a secret
		}
		if _, err := io.WriteString(a.out, file); err != nil || r.Events {
			return err
		}
		a.note("that is a secret, and is shown once. Move it to the other machine, and there run `oyakata node join FILE`; left in the project, agents could read it")
		return nil
	})
	cmd.Flags().StringVar(&r.URL, "url", "", "where the node reaches NATS, if not at this machine's own addresses, such as tls://hub.example.com:4222")
	cmd.Flags().StringVar(&credentials, "credentials", "", "with cluster.url, the `FILE` of the node's own NATS credentials")
	cmd.Flags().BoolVar(&r.Events, "events", false, "give only the right to subscribe to the board's events")
	return cmd
}

func (a *app) joinCommand() *cobra.Command {
	cmd := a.command("join FILE", "Take tasks from a hub, with the workers of the AGENT.yaml here", usage.ExactArgs(1), func(ctx context.Context, args []string) error {
		p, err := a.operatorProject("run a node")
		if err != nil {
			return err
		}
		invitation, err := a.readSmall(args[0])
		if err != nil {
			return err
		}
		a.noteWaitingChanges(p)
		cfg, err := p.inForce()
		if err != nil {
			return err
		}
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed log pipe must not end the node
		file, _ := filepath.Abs(a.filePath(args[0]))
		return hub.Join(ctx, invitation, file, cfg, os.Environ(), p.root, p.state, a.err)
	})
	cmd.Long = "Take tasks from the hub that printed FILE (- for stdin), with the workers, keys and limits of the AGENT.yaml here. It runs until it is stopped. The hub can run commands on this machine as you."
	cmd.ValidArgsFunction = nil
	return cmd
}

// readSmall reads a file, or stdin for "-", that is UTF-8 or what its byte-order mark says.
func (a *app) readSmall(name string) (string, error) {
	f := a.in
	if name != "-" {
		var err error
		if f, err = os.Open(a.filePath(name)); err != nil {
			return "", api.Errorf(api.Invalid, "%v", err)
		}
		defer f.Close()
	}
	data, err := io.ReadAll(io.LimitReader(f, maxInvitationSize))
	if err != nil {
		return "", api.Errorf(api.Invalid, "%v", err)
	}
	content, err := yamlfile.Decode(data)
	if err != nil {
		return "", api.Errorf(api.Invalid, "%s: %v", name, err)
	}
	return content, nil
}

func nodeState(n api.Node) phrase.Fixed {
	known := map[string]phrase.Fixed{"online": "online", "offline": "offline", "invited": "invited", "refused": "refused", "events": "events"}
	return cmp.Or(known[n.State], phrase.Fixed(n.State))
}

func describeNode(n api.Node) phrase.Phrase {
	switch {
	case n.Problem != "":
		return phrase.Text(n.Problem)
	case n.State == "online":
		return phrase.Sprintf("online, %s, running %d of %d: %s", n.Locality, n.Running, n.Concurrency, strings.Join(n.Workers, ", "))
	case n.State == "events":
		return phrase.Sprintf("only listens to events")
	case n.LastSeen == nil:
		return phrase.Sprintf("invited, and has not joined yet: run `oyakata node join FILE` there")
	}
	return phrase.Sprintf("offline, last seen %s ago: run `oyakata node join FILE` there", text.Span(time.Since(*n.LastSeen).Round(time.Second)))
}
