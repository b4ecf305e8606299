// Package cli holds oyakata's commands. Each parses its arguments, calls the hub, and prints the answer.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/terminal"
	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/internal/usage"
)

// The exit codes.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitMissingTool = 3
	exitRefused     = 4
	exitInterrupted = 130
)

var exitCodes = map[api.Code]int{
	api.Invalid: exitUsage, api.NotFound: exitUsage, api.MissingTool: exitMissingTool,
	api.Refused: exitRefused, api.Unauthorized: exitRefused,
}

// exit is an error that only sets the exit code. The command has already printed its message.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// exitCodeOf returns the exit code of a command that fails with err.
func exitCodeOf(err error) int { return cmp.Or(exitCodes[api.CodeOf(err)], exitFailure) }

// app is one run of the program.
type app struct {
	in, out, err *os.File
	dir          string
	json         bool
	exports      bool // it prints what another program reads, though not as JSON
	running      bool // past the parsing of the command line

	languageOnce   sync.Once
	chosenLanguage string

	changesHandled bool // changes to AGENT.yaml need no further notice
	changesShown   bool // the operator has just read and confirmed them
}

// Main runs the oyakata program with its command line, and returns its exit code.
func Main(commandLine []string) int {
	args := arguments(commandLine)
	if code, ok := terminal.RunHidden(args); ok {
		return code
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process
	a := &app{in: os.Stdin, out: os.Stdout, err: os.Stderr}
	root := a.commands()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if code, silent := errors.AsType[exit](err); silent || err == nil {
		return int(code)
	}
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case !a.running:
		a.note("%v\nSee `%s --help`.", err, cmd.CommandPath())
		return exitUsage
	}
	a.note("%v", err)
	return exitCodeOf(err)
}

// arguments returns the command line without the program's name. Under the name start_master the
// program is `oyakata start`, but for --version and for Hermes, which starts it by its path.
func arguments(commandLine []string) []string {
	args := commandLine[1:]
	asksVersion := len(args) == 1 && args[0] == "--version"
	isHermes := len(args) > 1 && args[0] == api.HermesCommand
	if filepath.Base(commandLine[0]) != "start_master" || asksVersion || isHermes {
		return args
	}
	return append([]string{"start"}, args...)
}

func (a *app) commands() *cobra.Command {
	root := &cobra.Command{
		Use:           "oyakata",
		Short:         "Let one coding agent hand work to others",
		Version:       api.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          usage.NoArgs,
		RunE:          showHelp,
	}
	root.Flags().BoolP("version", "v", false, "print the version")
	root.PersistentFlags().BoolP("help", "h", false, "print this help")
	usage.Translate(root, a.language)
	root.PersistentFlags().StringVarP(&a.dir, "directory", "C", "", "run as if started in `DIR`")
	_ = root.MarkPersistentFlagDirname("directory")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Set up and start:", []*cobra.Command{a.initCommand(), a.doctorCommand(), a.startCommand()}},
		{"Give work:", []*cobra.Command{a.delegateCommand(), a.runCommand(), a.replyCommand(), a.retryCommand(), a.attachCommand(), a.allowCommand(), a.denyCommand(), a.acceptCommand(), a.rejectCommand(), a.undoCommand(), a.cancelCommand(), a.gemmaCommand(), a.hermesCommand()}},
		{"Follow work:", []*cobra.Command{a.reportCommand(), a.tasksCommand(), a.waitCommand(), a.resultCommand(), a.logCommand(), a.diffCommand(), a.pathCommand(), a.watchCommand(), a.dashboardCommand(), a.projectsCommand()}},
		{"The bulletin board:", []*cobra.Command{a.boardCommand(), a.postCommand(), a.askCommand()}},
		{"Classified data:", []*cobra.Command{a.releaseCommand(), a.auditCommand()}},
		{"The hub:", []*cobra.Command{
			a.statusCommand(), a.serveCommand(), a.stopCommand(), a.reloadCommand(), a.mcpCommand(), a.tokenCommand(),
			a.gcCommand(), a.serviceCommand(), a.nodeCommand(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(a.hubCommand(), a.gemmaWorkerCommand(), a.acpClientCommand(), a.openCodeTerminalCommand())
	return root
}

// showHelp runs a command that only holds others.
func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }

// command makes a command. An error that comes before run is called is reported as a mistake of usage.
func (a *app) command(use, short string, args cobra.PositionalArgs, run func(ctx context.Context, args []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			a.running = true
			return run(cmd.Context(), args)
		}}
}

// withJSON adds the flag --json.
func (a *app) withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return cmd
}

// note writes a line to stderr, after the program's name.
func (a *app) note(english string, args ...any) {
	fmt.Fprintln(a.err, "oyakata: "+text.Plain(a.say(english, args...)))
}
