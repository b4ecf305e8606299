// Package tools holds the tools that gemma offers its model: files, search, a shell and the web.
// Their descriptions are terse, because each request to the model carries them all. Instead, each
// error tells the model what to send to succeed.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// noteRoom is the part of Options.Limit that is kept for the note that explains a cut.
const noteRoom = 160

// ErrDenied is wrapped by errors that access or confinement caused.
var ErrDenied = errors.New("not allowed")

// Options say where the tools work and what they may do.
type Options struct {
	Root          string   // the workspace
	Access        string   // read, edit or full; anything else is read
	Network       bool     // it may reach any host, and has the fetch tool
	Hosts         []string // what the sandbox lets it reach without Network
	AllowCommands []string // at edit with no sandbox: the only commands that run, by leading words
	Hide          []string // folders that the file tools must not see; Root may lie inside one
	Env           []string // the shell's whole environment
	Limit         int      // the most bytes in one result: at least 500

	// Sandboxed says that this process is in a sandbox that holds it to Access and Network. The shell then runs
	// any command as it is, also at read, and fetch uses the sandbox's proxy.
	Sandboxed bool
	// Confine, if not nil, puts one command in such a sandbox, for a process that is not in one itself.
	Confine func(argv []string) (*exec.Cmd, error)

	Encoding text.Encoding // of files that are not Unicode; if it is not set, they are refused

	// CreatesOnly, if not nil, reports whether write_file must now leave alone every file that has text.
	CreatesOnly func() bool

	Offline  bool     // no fetch tool, and a shell only in a sandbox with no network; full counts as edit
	Output   string   // a folder that takes the writes instead of the workspace; implies Offline
	Writable []string // with Output: absolute folders and files, in the workspace or not, that are written in place
}

// Tool is one thing that the model can call.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
	Changes           bool // it can change the workspace
	// KnownFiles returns the last n files that the model has read or written. Only edit_file has it.
	KnownFiles func(n int) []KnownFile
	// Run takes the arguments as the model wrote them. An error's text is
	// meant for the model, as the correction.
	Run func(ctx context.Context, arguments string) (string, error)
}

// New returns the tools that the access allows. If the lack of a sandbox
// removes or restricts the shell, caveat says so in a sentence.
func New(o Options) (tools []Tool, caveat phrase.Fixed, err error) {
	if o.Output != "" {
		o.Offline = true
	}
	if o.Offline {
		o.Network, o.Hosts, o.AllowCommands = false, nil, nil
		if o.Access == "full" {
			o.Access = "edit"
		}
	}
	w, err := newWorkspace(o)
	if err != nil {
		return nil, "", fmt.Errorf("open the workspace: %w", err)
	}
	path := Param{Name: "path", Type: "string", Required: true}
	pattern := Param{Name: "pattern", Type: "string", Required: true}
	folder := Param{Name: "path", Type: "string"}
	tools = []Tool{
		readOnlyTool("read_file", "Read a text file.", w.readFile, path,
			Param{Name: "offset", Type: "integer", description: "first line"},
			Param{Name: "limit", Type: "integer", description: "line count"}),
		readOnlyTool("list_dir", "List a folder.", w.listDir, folder),
		readOnlyTool("glob", "Find files by name, like **/*.py", w.glob, pattern),
		readOnlyTool("grep", "Search inside files by regexp.", w.grep, pattern, folder),
	}
	if o.Access == "edit" || w.full {
		content := Param{Name: "content", Type: "string", Required: true}
		write := changingTool("write_file", "Create a file or replace all of it.", w.writeFile, path, content)
		edit := changingTool("edit_file", "Replace the exact text old with new in a file.", w.editFile, path,
			Param{Name: "old", Type: "string", Required: true, takesLines: true},
			Param{Name: "new", Type: "string", Required: true, takesLines: true},
			Param{Name: "all", Type: "boolean", description: "every match"})
		edit.KnownFiles = w.knownFiles
		tools = append(tools, write, changingTool("append_file", "Add lines at the end of a file.", w.appendFile, path, content), edit)
	} else if !o.hasSandbox() {
		return tools, "", nil
	}
	o.Root, o.Output = w.dir, w.output
	sh, caveat := newShell(o)
	if sh != nil {
		tools = append(tools, changingTool("shell", sh.description, sh.run, Param{Name: "command", Type: "string", Required: true}))
	}
	if w.full || o.Network || o.Sandboxed && len(o.Hosts) > 0 {
		tools = append(tools, newFetcher(o).tool())
	}
	return tools, caveat, nil
}

// changingTool defines a tool that can change the workspace.
func changingTool(name, description string, run runFunc, params ...Param) Tool {
	tool := Define(name, description, params, run)
	tool.Changes = true
	return tool
}

// readOnlyTool defines a tool that can do no harm, and so runs in spite of unknown
// arguments, saying that it ignored them.
func readOnlyTool(name, description string, run runFunc, params ...Param) Tool {
	return define(name, description, params, run, true)
}
