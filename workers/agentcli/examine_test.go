package agentcli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"oyakata/workers/agentcli"
)

func TestTestedVersionsAreThePinnedOnes(t *testing.T) {
	var pins struct{ Dependencies map[string]string }
	data, err := os.ReadFile("../../e2e/tools/package.json")
	if err == nil {
		err = json.Unmarshal(data, &pins)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, cli := range agentcli.All() {
		info := cli.Info()
		if pinned := pins.Dependencies[strings.TrimPrefix(info.Install, "npm install -g ")]; pinned == "" || pinned != info.Tested {
			t.Errorf("%s: Tested is %q, and the tests install %q", info.Kind, info.Tested, pinned)
		}
	}
}

// e2e/agents examines the real CLIs; these are installations gone wrong.
func TestExamineFaultyInstallations(t *testing.T) {
	const (
		script  = "#!/bin/sh\n"
		onNode  = "#!/usr/bin/env node\n"
		oldNode = script + `[ "$1" = --version ] && echo v18.19.1 && exit` + "\n"
	)
	tested := vendor("qwen").Info().Tested
	for _, tt := range []struct{ program, node, want string }{
		{script + "echo " + tested, "", "error <nil>, caveats []"},
		{script + "echo 0.9.0", "", "older than the tested"},
		{script + "echo 99.0.0", "", "@qwen-code/qwen-code@" + tested},
		{script + "echo 0.999.0", "", "far newer"},
		{script + "echo hello", "", "names no version"},
		{script + "exit 9", "", "exit status 9); install it again"},
		{onNode, "", "node is not on PATH: install Node.js"},
		{onNode, oldNode + "echo " + tested, "is version 18.19.1: install Node.js 22 or newer]"},
		{onNode, oldNode + `printf 'code\n^^^\nSyntaxError: Invalid flags\n  at x\n' >&2; exit 1`, "--version`: SyntaxError: Invalid flags); "},
	} {
		dir := t.TempDir()
		for name, content := range map[string]string{"qwen": tt.program, "node": tt.node} {
			if content == "" {
				continue
			}
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755); err != nil {
				t.Fatal(err)
			}
		}
		_, caveats, err := agentcli.Examine(t.Context(), vendor("qwen"), filepath.Join(dir, "qwen"), agentcli.Session{Env: []string{"HOME=" + dir, "PATH=" + dir}, BaseURL: "local"})
		if got := fmt.Sprintf("error %v, caveats %v", err, caveats); !strings.Contains(got, tt.want) {
			t.Errorf("%q: got %s, want %q", tt.program, got, tt.want)
		}
	}
}
