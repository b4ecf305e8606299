package agentcli_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"oyakata/workers/agentcli"
)

func geminiFolders(t *testing.T) (cli agentcli.CLI, s agentcli.Session, user, overlay string) {
	cli, _ = agentcli.Lookup("gemini")
	s = session(t)
	return cli, s, strings.TrimPrefix(s.Env[0], "HOME=") + "/.gemini/", s.Dir + "/gemini-home/.gemini/"
}

// replace saves a file as a rename would: the link is lost.
func replace(t *testing.T, path, text string, when time.Time) {
	t.Helper()
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	write(t, path, text)
	if err := os.Chtimes(path, when, when); err != nil {
		t.Fatal(err)
	}
}

func TestWhatGeminiSavesReachesTheUsersFolder(t *testing.T) {
	cli, s, user, overlay := geminiFolders(t)
	write(t, user+"renamed.json", "old")
	write(t, user+"contested.json", "the user's")
	write(t, user+"projects.json", "all projects")
	launch := master(t, cli, s)

	write(t, overlay+"settings.json", "first setting")
	if got := contents(user + "settings.json"); got != "first setting" {
		t.Errorf("a first setting was not written through: %q", got)
	}
	replace(t, overlay+"renamed.json", "new", time.Now().Add(time.Minute))
	replace(t, overlay+"contested.json", "stale", time.Now().Add(-time.Minute))
	write(t, overlay+"projects.json", "one project")
	write(t, overlay+"extensions/installed/gemini-extension.json", "manifest")
	if err := launch.Finish(); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"renamed.json": "new", "contested.json": "the user's", "projects.json": "all projects",
		"extensions/installed/gemini-extension.json": "manifest", "extensions/oyakata/gemini-extension.json": "",
	} {
		if got := contents(user + name); got != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}

func TestAFirstLoginReachesWorkersWhileTheMasterRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cli, s, user, overlay := geminiFolders(t)
		master(t, cli, s)
		replace(t, overlay+"oauth_creds.json", "login", time.Now())
		time.Sleep(3 * time.Second)
		if got := contents(user + "oauth_creds.json"); got != "login" {
			t.Errorf("the user's login is %q", got)
		}
	})
}

func TestTheNewestOfTwoWorkersRefreshedLoginsIsKept(t *testing.T) {
	cli, s, user, _ := geminiFolders(t)
	write(t, user+"oauth_creds.json", "expired")
	replace(t, user+"oauth_creds.json", "expired", time.Now().Add(-time.Hour))
	var saved [][]agentcli.SavedFile
	for i, login := range []string{"first", "second"} {
		s.Dir = t.TempDir()
		launch, err := cli.Worker(agentcli.WorkerOptions{Session: s})
		if err != nil {
			t.Fatal(err)
		}
		replace(t, s.Dir+"/gemini-home/.gemini/oauth_creds.json", login, time.Now().Add(time.Duration(i-10)*time.Minute))
		saved = append(saved, launch.Logins)
	}
	for _, files := range saved {
		if err := agentcli.HandBack(files); err != nil {
			t.Fatal(err)
		}
	}
	if got := contents(user + "oauth_creds.json"); got != "second" {
		t.Errorf("the user's login is %q", got)
	}
}

func TestOverlayFollowsTheUsersFolderUnderConcurrentLaunches(t *testing.T) {
	cli, s, user, overlay := geminiFolders(t)
	write(t, user+"extensions/old/GEMINI.md", "old")
	worker(t, cli, s, agentcli.Permission{})
	if err := os.Rename(user+"extensions/old", user+"extensions/new"); err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if _, err := cli.Worker(agentcli.WorkerOptions{Session: s}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if got, _ := filepath.Glob(overlay + "extensions/*"); len(got) != 2 || contents(overlay+"extensions/new/GEMINI.md") != "old" {
		t.Errorf("extensions %q", got)
	}
}
