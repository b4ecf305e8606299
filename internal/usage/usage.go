// Package usage says in the user's language what cobra says only in English: its help, and its errors about a command line.
package usage

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"oyakata/internal/phrase"
)

// cobraWords are those of cobra's template, and of its own two commands. One that contains another comes before it.
var cobraWords = []phrase.Fixed{
	"Help about any command", "Generate the autocompletion script for the specified shell",
	"Usage:", "Examples:", "Available Commands:", "Additional Commands:", "Global Flags:", "Flags:",
	`Use "{{.CommandPath}} [command] --help" for more information about a command.`,
}

const flagDefault phrase.Fixed = "(default "

// Translate makes root's help and its errors about flags follow a language, which may be known only once the flags have been read.
func Translate(root *cobra.Command, languageNow func() string) {
	root.SetFlagErrorFunc(explainFlagError)
	showHelp := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if language := languageNow(); language != phrase.English {
			var headings []string
			for _, heading := range cobraWords {
				headings = append(headings, string(heading), heading.In(language))
			}
			// pflag adds a flag's default to its line.
			cobra.AddTemplateFunc("translateFlags", strings.NewReplacer(" (default ", " "+flagDefault.In(language)).Replace)
			headings = append(headings, ".FlagUsages |", ".FlagUsages | translateFlags |")
			root.SetUsageTemplate(strings.NewReplacer(headings...).Replace(root.UsageTemplate()))
			VisitHelp(root, func(words *string) { *words = phrase.Fixed(*words).In(language) })
		}
		showHelp(cmd, args)
	})
}

// VisitHelp calls visit with each piece of help of cmd, and of the commands below it.
func VisitHelp(cmd *cobra.Command, visit func(words *string)) {
	visit(&cmd.Short)
	if cmd.Name() == "help" || cmd.Name() == "completion" { // the rest is cobra's, and names the program
		return
	}
	visit(&cmd.Long)
	for _, group := range cmd.Groups() {
		visit(&group.Title)
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { visit(&flag.Usage) })
	for _, below := range cmd.Commands() {
		VisitHelp(below, visit)
	}
}

// ExactArgs takes n arguments.
func ExactArgs(n int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != n {
			return phrase.Errorf("this takes %s, not %d", phrase.Count(n, "argument"), len(args))
		}
		return nil
	}
}

// MaximumArgs takes up to n arguments.
func MaximumArgs(n int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > n {
			return phrase.Errorf("this takes at most %s, not %d", phrase.Count(n, "argument"), len(args))
		}
		return nil
	}
}

// MinimumArgs takes n arguments or more.
func MinimumArgs(n int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < n {
			return phrase.Errorf("this takes at least %s, not %d", phrase.Count(n, "argument"), len(args))
		}
		return nil
	}
}

// NoArgs takes an argument for a command that does not exist.
func NoArgs(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return phrase.Errorf("unknown command %q for %q: did you mean %s?", args[0], cmd.CommandPath(), phrase.Names(near))
	}
	return phrase.Errorf("unknown command %q for %q", args[0], cmd.CommandPath())
}

// CheckExclusive refuses a flag together with any of the others.
func CheckExclusive(cmd *cobra.Command, flag string, others ...string) error {
	for _, other := range others {
		if cmd.Flags().Changed(flag) && cmd.Flags().Changed(other) {
			return phrase.Errorf("--%s and --%s cannot be given together", flag, other)
		}
	}
	return nil
}

// explainFlagError puts an error of pflag's into our words.
func explainFlagError(_ *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if unknown.GetSpecifiedShortnames() != "" {
			return phrase.Errorf("unknown flag: -%s", unknown.GetSpecifiedName())
		}
		return phrase.Errorf("unknown flag: --%s", unknown.GetSpecifiedName())
	}
	if bare, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return phrase.Errorf("--%s needs a value", bare.GetFlag().Name)
	}
	if wrong, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return phrase.Errorf("%.80q is no value for --%s: %v", wrong.GetValue(), wrong.GetFlag().Name, wrong.Unwrap())
	}
	return err
}
