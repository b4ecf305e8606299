package agentcli

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/workers"
)

// The ways in which CheckLogin fails.
var (
	// ErrNoLogin means that there is no sign of a login. The CLI may still have one in a place that
	// is not looked at.
	ErrNoLogin = phrase.Errorf("no login or key was found")
	// ErrSignInEnded means that the CLI is set to sign in by a method that its vendor has withdrawn.
	ErrSignInEnded = phrase.Errorf("%s", phrase.AgentSignInEnded)
)

// CheckLogin judges, without the network, whether a CLI could sign in for a session. Its error wraps
// ErrNoLogin or ErrSignInEnded, and says what to do. A session with a BaseURL needs no login.
func CheckLogin(cli CLI, s Session) error {
	if s.BaseURL != "" {
		return nil
	}
	info, env := cli.Info(), s.Env
	signs := cli.Login(env, s.WorkDir)
	switch {
	case signs.Ended != "":
		return phrase.Errorf("%w: %s %s. %s.", ErrSignInEnded, info.Title, signs.Ended, info.SignIn)
	case !signs.found(env):
		return phrase.Errorf("%w. %s.", ErrNoLogin, info.SignIn)
	}
	return nil
}

// Preferred returns the CLI that is likeliest to work in a session: one that has a login, or else
// one that a personal account can sign in to, or else one that is not set to use a sign-in that has
// ended. Of equals it returns the first. The list must not be empty.
func Preferred(clis []CLI, s Session) CLI {
	rank := func(cli CLI) int {
		switch err := CheckLogin(cli, s); {
		case err == nil:
			return 0
		case errors.Is(err, ErrSignInEnded):
			return 3
		case cli.Info().PersonalSignIn:
			return 1
		}
		return 2
	}
	return slices.MinFunc(clis, func(a, b CLI) int { return rank(a) - rank(b) })
}

// Login lists the signs that a CLI has a login or a key. Any one is enough, unless Ended is set.
type Login struct {
	Variables []string            // path.Match patterns, of variables that are not empty
	Files     []string            // which are never opened
	Settings  map[string][]string // by file, the names of settings that choose a login
	// Chosen says that the vendor's own code has already found a working method.
	Chosen bool
	// Ended says which withdrawn method the CLI is set to use, in words that follow the CLI's title.
	Ended phrase.Fixed
}

func (l Login) found(env []string) bool {
	if l.Chosen {
		return true
	}
	for _, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); workers.MatchesAny(l.Variables, name) && environ.Get(env, name) != "" {
			return true
		}
	}
	for file, names := range l.Settings {
		data, _ := os.ReadFile(file) // an unreadable file chooses nothing
		if slices.ContainsFunc(names, func(name string) bool { return bytes.Contains(data, []byte(name)) }) {
			return true
		}
	}
	return slices.ContainsFunc(l.Files, func(file string) bool { _, err := os.Stat(file); return err == nil })
}
