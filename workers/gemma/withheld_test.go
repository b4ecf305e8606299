package gemma

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"oyakata/internal/api"
)

func TestAWithheldTaskWritesToItsOutputAndCanNameWhatItWrote(t *testing.T) {
	b := newBench(t, say(`{"tool": "write_file", "arguments": {"path": "new/a.txt", "content": "A"}}`), say(`{"tool": "finish", "arguments": {"answer": "done"}}`))
	b.tools = false
	b.write("old.txt", "old")
	b.job.Output, b.job.Writable = t.TempDir(), []string{filepath.Join(t.TempDir(), "people.csv")}
	if err := os.WriteFile(b.job.Writable[0], nil, 0o600); err != nil {
		t.Fatal(err)
	}
	b.answers("done")
	if data, _ := os.ReadFile(filepath.Join(b.job.Output, "new/a.txt")); string(data) != "A" || b.read("new/a.txt") != "" {
		t.Errorf("the output has %q, and the workspace %q", data, b.read("new/a.txt"))
	}
	b.has(b.chats[0].Messages[0].Content, b.job.Writable[0])
	b.has(string(b.chats[1].Format), `"new/a.txt"`, `"old.txt"`, b.job.Writable[0])
	if start := b.events[0]; start.Type != api.AgentStart || start.Model != "gemma3:1b" {
		t.Errorf("it began with %+v", start)
	}
}

func TestAnOfflineTaskStartsNoServer(t *testing.T) {
	for name, restrict := range map[string]func(*bench){
		"offline":  func(b *bench) { b.job.Offline = true },
		"withheld": func(b *bench) { b.job.Output = b.TempDir() },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, calls("fetch", `{}`), say("done"))
			b.job.Access, b.job.Network = "full", true
			b.job.Servers = map[string]api.MCPServer{"s": {Command: []string{"/bin/sh", "-c", ": > started"}}}
			restrict(b)
			b.answers("done")
			if _, err := os.Stat(filepath.Join(b.job.WorkDir, "started")); err == nil {
				t.Error("the server ran")
			}
			if !slices.ContainsFunc(b.events, func(e api.AgentEvent) bool { return e.Denied == "fetch" }) || strings.Contains(b.chats[0].body, `"shell"`) {
				t.Errorf("it has a way to the network: %+v", b.events)
			}
		})
	}
}
