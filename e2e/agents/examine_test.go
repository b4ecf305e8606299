//go:build e2e

package agents_test

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"oyakata/internal/phrase"
	"oyakata/internal/testkit"
	"oyakata/workers/agentcli"
)

func (a *agent) examine() (version string, caveats []string, err error) {
	version, found, err := agentcli.Examine(a.Context(), a.cli, testkit.Tool(a.cli.Info().Program), a.prepare())
	return version, phrase.AllIn(phrase.English, found), err
}

func (a *agent) homeFiles() (names []string) {
	_ = fs.WalkDir(os.DirFS(a.home.Dir), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	})
	return names
}

func TestExamine(t *testing.T) {
	eachCLI(t, func(a *agent) {
		info, before := a.cli.Info(), a.homeFiles()
		if version, caveats, err := a.examine(); version != info.Tested || len(caveats) > 0 || err != nil {
			a.Errorf("signed in: got %q, %q, %v", version, caveats, err)
		}
		if after := a.homeFiles(); !slices.Equal(before, after) {
			a.Errorf("the home had %q, and now has %q", before, after)
		}
		a.signOut()
		if _, caveats, err := a.examine(); len(caveats) != 1 || !strings.HasSuffix(caveats[0], info.SignIn.String()+".") || err != nil {
			a.Errorf("signed out: got %q, %v", caveats, err)
		}
	})
}

// Claude Code is a native program.
func TestExamineWithoutNode(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.home.Setenv("PATH", a.home.Project)
		if _, _, err := a.examine(); err == nil || !strings.Contains(err.Error(), "install Node.js") {
			a.Errorf("got %v", err)
		}
	}, "gemini", "codex", "qwen")
}
