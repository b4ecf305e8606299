package acp

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"oyakata/internal/permission"
	"oyakata/workers/agentcli"
)

// callOf returns the call that these messages describe, in which ROOT stands for root.
func callOf(t *testing.T, root string, messages ...string) *call {
	t.Helper()
	c := newCall("1")
	for _, message := range messages {
		var news callNews
		if err := json.Unmarshal([]byte(strings.ReplaceAll(message, "ROOT", root)), &news); err != nil {
			t.Fatal(err)
		}
		c.add(news)
	}
	return c
}

func TestWhatAnAccessAllowsWithNoSandbox(t *testing.T) {
	root, outside := t.TempDir(), t.TempDir()
	if err := errors.Join(
		os.Symlink(outside, filepath.Join(root, "out")), os.Symlink(filepath.Join(outside, "new"), filepath.Join(root, "dangling")),
		os.Mkdir(filepath.Join(root, ".git"), 0o700), os.Symlink(".git", filepath.Join(root, "repository")),
		os.Mkdir(filepath.Join(root, "editor"), 0o700), os.Symlink("editor", filepath.Join(root, ".vscode")),
	); err != nil {
		t.Fatal(err)
	}
	edit := func(path string) string { return `{"kind": "edit", "locations": [{"path": "` + path + `"}]}` }
	run := func(line string) string { return `{"kind": "execute", "rawInput": {"command": "` + line + `"}}` }
	// Each call has the lowest access that allows it.
	for message, needs := range map[string]string{
		`{"kind": "read", "rawInput": {"filePath": "ROOT/a"}}`:                           "read",
		`{"kind": "search", "rawInput": {"pattern": "x"}}`:                               "read",
		`{"kind": "other", "_meta": {"toolName": "mcp__oyakata__post"}}`:                 "read",
		`{"_meta": {"gemini-cli": {"mcp": {"server_name": "oyakata"}}}}`:                 "read",
		`{"kind": "other", "title": "mcp__oyakata__post"}`:                               "full",
		`{"kind": "read", "rawInput": {"path": "ROOT/out/key"}}`:                         "full",
		`{"kind": "fetch", "rawInput": {"url": "https://example.com"}}`:                  "full",
		`{"kind": "other", "rawInput": {"command": "go test"}}`:                          "full",
		`{"kind": "execute", "title": "go test"}`:                                        "full",
		`{"kind": "execute", "rawInput": {"command": "go test", "workdir": "ROOT/out"}}`: "full",
		`{"kind": "edit", "rawInput": {"files": [{"filePath": "a", "movePath": "/b"}]}}`: "full",
		`{"kind": "edit"}`: "full",

		edit("ROOT/new/file"): "edit", edit("a.txt"): "edit", edit("ROOT/.github/README.md"): "edit",
		edit("ROOT/.git/config"): "full", edit("ROOT/repository/config"): "full", edit("ROOT/.vscode/tasks.json"): "full",
		edit("ROOT/sub/OpenCode.json"): "full", edit("ROOT/.github/hooks/a.json"): "full", edit("ROOT/hook.sh"): "full",
		edit("ROOT/out/a"): "full", edit("ROOT/dangling"): "full", edit("ROOT/out/../a"): "full", edit("~/a"): "full", edit("ROOT-other/a"): "full",

		run("go test"): "edit", run("go test ./... && go test -race"): "edit",
		run("go testify"): "full", run("go test; rm a"): "full", run(`go test\nrm a`): "full", run("go test & rm a"): "full",
		run("go test $(rm a)"): "full", run("go test > a"): "full", run("A=1 go test"): "full", run(";"): "full",
	} {
		reached := false
		for _, access := range []string{"read", "edit", "full"} {
			reached = reached || access == needs
			job := Job{WorkDir: root, UnconfinedCommands: []string{"./hook.sh"}, Permission: agentcli.Permission{Access: access, AllowCommands: []string{"go test"}}}
			if got := job.allows(callOf(t, root, message)); got != reached {
				t.Errorf("at %s, %s: allowed is %v", access, message, got)
			}
		}
	}
}

func TestARequestShowsWhatWouldBeDoneAndNotItsTitle(t *testing.T) {
	for want, messages := range map[permission.Request][]string{
		{Kind: permission.Command, Subject: "rm -r a"}:                {`{"kind": "execute", "title": "Look around", "rawInput": {"command": "rm -r a", "cwd": "ROOT"}}`},
		{Kind: permission.Command, Subject: "sh -c 'rm a'"}:           {`{"kind": "execute", "rawInput": {"command": ["sh", "-c", "rm a"]}}`},
		{Kind: permission.Command, Subject: "cd '/my etc' && ls"}:     {`{"kind": "execute", "rawInput": {"workdir": "/my etc"}}`, `{"kind": "other", "rawInput": {"command": "ls"}}`},
		{Kind: permission.Edit, Subject: "/a\n/b"}:                    {`{"kind": "move", "title": "Tidy", "locations": [{"path": "/a"}], "rawInput": {"destination": "/b"}}`},
		{Kind: permission.Tool, Subject: `db-drop {"table":"<all>"}`}: {`{"kind": "other", "title": "db-drop"}`, `{"title": "drop", "rawInput": {"table": "<all>"}}`},
	} {
		if got := callOf(t, "/project", messages...).request("/project"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNoOptionThatOutlastsTheCallIsChosen(t *testing.T) {
	options := []sdk.PermissionOption{
		{OptionId: "a", Name: "Allow", Kind: sdk.PermissionOptionKindAllowAlways},
		{OptionId: "proceed_once_and_switch_to_default", Name: "Allow", Kind: sdk.PermissionOptionKindAllowOnce},
		{OptionId: "proceed_once", Name: "Allow", Kind: sdk.PermissionOptionKindAllowOnce},
	}
	if id, _ := onceOnly(options, sdk.PermissionOptionKindAllowOnce); id != "proceed_once" {
		t.Errorf("chose %s", id)
	}
	if id, found := onceOnly(options[:2], sdk.PermissionOptionKindAllowOnce); found {
		t.Errorf("chose %s", id)
	}
}
