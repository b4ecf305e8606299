//go:build e2e && linux

package nodes_test

import (
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestANodeHoldsATaskToItsAccess(t *testing.T) {
	h := newHub(t, listening+"checks: {confined: 'test -e made && ! cat ~/notes'}\n")
	h.Sh("git init -q; git add .; git commit -qm first")
	a := h.machine("a", "workers: {job: {kind: shell, access: edit}}\nsandbox: {read: [~/data]}\n")
	a.Sh("mkdir ~/data; echo granted > ~/data/set; echo private > ~/notes")
	a.start()
	h.Fails(4, "node a limits worker job to edit access", "delegate", "-w", "job", "--access", "full", "true")
	const script = "set -e; if cat ~/notes; then exit 1; fi; cat ~/data/set; git status; oyakata post hello; echo new > made"
	h.Expect(h.job("job", script, "--access", "read"), api.Done, "granted")
	if h.Read("made") != "" {
		t.Error("a task at read changed the project")
	}
	h.Expect(h.job("job", script, "--check", "confined"), api.Done, "granted")
	product.Contains(t, h.Read("made"), "new")
}

func TestANodeWithoutASandboxRefusesAScriptBelowFullAccess(t *testing.T) {
	h := newHub(t, listening)
	p := product.New(t, scripts)
	p.Write("broken/bwrap", "#!/bin/sh\nexit 1")
	h.plugIn("a", p.With("PATH="+p.Dir+"/broken:"+p.Sh("echo $PATH"))).start()
	o := h.Try("delegate", "-w", "job", "--access", "edit", "--wait", "echo $((6*7))")
	product.Contains(t, o.Out+o.Err, "sandbox", "full access")
	h.Expect(h.job("job", "echo $((6*7))"), api.Done, "42")
}

func TestWhatASetupWritesOnANodeStaysForTheWorkAndTheCheck(t *testing.T) {
	h := newHub(t, listening+"setup: mkdir ignored; echo $OYAKATA_NODE > ignored/setup; echo set up | tee generated\nchecks: {both: cat ignored/setup ignored/work}\n")
	h.Write(".gitignore", "ignored/\n")
	h.Sh("git init -q; git add .; git commit -qm first")
	h.machine("a", scripts).start()
	for _, access := range []string{"edit", "full"} {
		id := h.job("job", "touch ignored/work; echo from $(cat ignored/setup) | tee made-at-"+access, "--access", access, "--workspace", "auto", "--check", "both")
		h.Expect(id, api.Done, "from a")
		product.Contains(t, h.Run("log", id), "set up")
		product.Contains(t, h.Read("made-at-"+access), "from a")
	}
	h.Sh("rm -f generated")
	h.Expect(h.job("job", "cat generated", "--access", "read", "--workspace", "auto"), api.Done, "set up")
	if h.Read("generated") != "" {
		t.Error("a task at read changed the project")
	}
}
