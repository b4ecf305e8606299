package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"oyakata/internal/phrase"
)

// These flags name the work that the user has seen, so that nothing else is approved. They refuse an
// empty value, which is what a script passes when it failed to read one, and which would otherwise turn the check off.

// addSeenFlags gives accept or release the flags that name the work.
func addSeenFlags(cmd *cobra.Command, changes *hashFlag, attempt *positiveFlag) {
	cmd.Flags().Var(changes, "changes", "only if the changes have this `HASH`, the changes_hash of diff --json")
	cmd.Flags().Var(attempt, "attempt", "only if the task's latest attempt is number `N`")
}

// positiveFlag is a number above zero, or 0 if the flag is not given.
type positiveFlag int64

func (f *positiveFlag) String() string { return strconv.FormatInt(int64(*f), 10) }
func (f *positiveFlag) Type() string   { return "int" }

func (f *positiveFlag) Set(value string) error {
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil || n <= 0 {
		return phrase.Errorf("give the number that `oyakata tasks ID --json` shows")
	}
	*f = positiveFlag(n)
	return nil
}

// hashFlag is the hash of a task's changes, or "" if the flag is not given.
type hashFlag string

func (f *hashFlag) String() string { return string(*f) }
func (f *hashFlag) Type() string   { return "string" }

func (f *hashFlag) Set(value string) error {
	if value == "" {
		return phrase.Errorf("give the changes_hash that `oyakata diff ID --json` shows")
	}
	*f = hashFlag(value)
	return nil
}
