// Package command is the hermes command line.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/usage"
	"oyakata/workers/hermes/internal/home"
)

// The exit codes.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitTool        = 3
	exitInterrupted = 130
)

// Engine does the research.
type Engine interface {
	// Research continues from run.Dir if that has saved steps. The caller ends the run. progress is given lines in
	// the run's language, from any goroutine.
	Research(ctx context.Context, h home.Home, run *home.Run, env []string, progress func(line string)) (home.Outcome, error)
	// Verify checks a report's text against the pages stored in its run's folder.
	Verify(report, dir string) (Verdict, error)
}

// Verdict is the result of checking a report's quotations.
type Verdict struct {
	Quotes   int      `json:"quotes"`
	Found    int      `json:"found"`
	Problems []string `json:"problems"`
}

// app is one invocation.
type app struct {
	name        string
	env         []string
	in          io.Reader
	out, errOut io.Writer
	engine      Engine

	homeFlag, languageFlag string
	json                   bool

	parsed   bool // the command line has been accepted
	language string
	home     home.Home
	settings home.Settings
	nextStep string // advice that Main prints after an error
}

// Main runs a command line, given without the program's name, and returns the exit code. Help and
// hints call the program name. Cancelling ctx interrupts a run.
func Main(ctx context.Context, name string, args, env []string, in io.Reader, out, errOut io.Writer, engine Engine) int {
	a := &app{name: name, env: env, in: in, out: out, errOut: errOut, engine: engine}
	a.language = guessLanguage(args, env)
	root := a.root()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil for os.Args
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !a.parsed {
		a.nextStep = a.translate(phrase.HermesSeeHelp, cmd.CommandPath())
	}
	code := a.exitCode(ctx, err)
	if code != exitInterrupted {
		fmt.Fprintf(errOut, "%s: %s\n", name, a.errorMessage(err))
	}
	if a.nextStep != "" {
		fmt.Fprintln(errOut, text.Plain(a.nextStep))
	}
	return code
}

func (a *app) exitCode(ctx context.Context, err error) int {
	switch {
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		return exitInterrupted
	case errors.As(err, new(*home.ToolError)):
		return exitTool
	case !a.parsed, errors.As(err, new(*home.InputError)):
		return exitUsage
	}
	return exitFailure
}

// guessLanguage finds the user's language before cobra parses the arguments, since help and usage errors need
// it first.
func guessLanguage(args, env []string) string {
	flags := map[string]string{}
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		flags[name] = value
	}
	s := home.Defaults()
	if s.Apply(map[string]string{"language": flags["--language"]}) == nil {
		return s.Language
	}
	if h, err := home.Locate(flags["--home"], env); err == nil {
		return h.Language()
	}
	return s.Language
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "hermes",
		Short: a.translate(phrase.HermesHelp),
		Example: a.examples(`init`, a.translate(phrase.HermesExample),
			`history`),
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: a.name},
		Version:           api.Version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
	}
	root.SetVersionTemplate("hermes {{.Version}}\n")
	root.SetIn(a.in)
	root.SetOut(a.out)
	root.SetErr(a.errOut)
	usage.Translate(root, func() string { return a.language })
	flags := root.PersistentFlags()
	flags.BoolP("help", "h", false, "print this help")
	root.Flags().BoolP("version", "v", false, "print the version")
	flags.StringVar(&a.homeFlag, "home", "", a.translate(phrase.HermesHomeFlag))
	flags.StringVar(&a.languageFlag, "language", "", a.translate(phrase.HermesLanguageFlag))
	flags.BoolVar(&a.json, "json", false, a.translate(phrase.HermesJSONFlag))
	root.AddCommand(a.initCommand(), a.taskCommand(), a.runCommand(), a.logCommand(), a.historyCommand(), a.debugCommand(), a.verifyCommand())
	return root
}

// withHome returns a cobra handler that finds the home and loads config.yaml before it calls do.
func (a *app) withHome(do func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.locate(cmd); err != nil {
			return err
		}
		if err := a.load(); err != nil {
			return err
		}
		return do(cmd, args)
	}
}

// locate checks the flags that all commands share, and finds the home.
func (a *app) locate(cmd *cobra.Command) (err error) {
	a.parsed = true
	// An empty value is most often a shell variable that was not set.
	for _, name := range []string{"home", "language", "task-id", "export", "delete", "search", "search-url"} {
		if f := cmd.Flags().Lookup(name); f != nil && f.Changed && f.Value.String() == "" {
			return home.BadInput(phrase.HermesFlagNeedsValue, name)
		}
	}
	if a.languageFlag != "" {
		s := home.Defaults()
		if err := s.Apply(map[string]string{"--language": a.languageFlag}); err != nil {
			return err
		}
		a.languageFlag = s.Language
	}
	a.home, err = home.Locate(a.homeFlag, a.env)
	return err
}

func (a *app) load() (err error) {
	var warnings []phrase.Phrase // the file says in which language they are to be
	a.settings, _, err = a.home.Load(func(words phrase.Phrase) { warnings = append(warnings, words) })
	a.language = cmp.Or(a.languageFlag, a.settings.Language)
	for _, words := range warnings {
		a.warnOf(words)
	}
	return err
}

// exclusive returns an error if more than one of the named flags is set.
func exclusive(cmd *cobra.Command, names ...string) error {
	names = slices.DeleteFunc(names, func(name string) bool { return !cmd.Flags().Changed(name) })
	if len(names) > 1 {
		return home.BadInput(phrase.HermesFlagsConflict, names[0], names[1])
	}
	return nil
}

// deleteFlag adds --delete, which is also spelt --deleate.
func deleteFlag(cmd *cobra.Command, id *string, usage string) {
	cmd.Flags().StringVar(id, "delete", "", usage+" (--deleate)")
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "deleate" {
			return "delete"
		}
		return pflag.NormalizedName(name)
	})
}

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: a.translate(phrase.HermesInitHelp),
		Args:  usage.NoArgs,
		RunE: a.withHome(func(*cobra.Command, []string) error {
			s := a.settings
			s.Language = a.language
			if err := a.home.Init(s); err != nil {
				return err
			}
			return a.printResult(map[string]any{"home": a.home, "config": a.home.Config()},
				a.translate(phrase.HermesInitialized, a.home, a.home.Config(), a.commandLine(a.translate(phrase.HermesFirstRun))))
		}),
	}
}
