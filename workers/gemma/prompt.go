package gemma

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/llm"
	"oyakata/internal/text"
)

const role = `You are a coding agent. Do the user's task yourself, using your tools. Nobody can see or run what you only write in a reply.
- Read a file before you change it or answer about it. Never guess what it holds.
- Paths are relative to the project's folder.
- Make one call, look at its result, then decide the next.
- When the task is complete, reply with a short final answer in the user's language. Say plainly what you could not do.
`

// overviewEntries is the most names in the listing that opens a task, which saves the model a call.
const overviewEntries = 40

// maxPromptPlaces is the most places that the system prompt names.
const maxPromptPlaces = 12

// systemPrompt returns the same text throughout a run, and for every run in one project, so that the
// server's cache of it stays valid.
func (a *agent) systemPrompt(ctx context.Context, workDir string, noShell bool) string {
	prompt := role
	if noShell {
		prompt += "- You cannot run commands here.\n"
	}
	for _, p := range a.places[:min(len(a.places), maxPromptPlaces)] {
		if p.name != "" {
			prompt += "- Your tools also reach " + text.Line(p.name, 300) + ", by that path.\n"
		}
	}
	for _, name := range []string{"AGENTS.md", "GEMINI.md"} {
		if _, err := os.Lstat(filepath.Join(workDir, name)); err != nil {
			continue
		}
		// The tool stays inside the workspace, decodes the file, and says how to read the rest of a long one.
		notes, err := a.tool("read_file").Run(ctx, `{"path": "`+name+`"}`)
		if err != nil {
			a.note("Cannot read %s: %v", name, err)
			continue
		}
		return prompt + "\nThe project's " + name + ":\n" + notes + "\n"
	}
	return prompt
}

// opening returns the message with which a run begins.
func opening(job api.AgentJob) string {
	if job.Resume {
		return job.Brief + job.Prompt
	}
	return overview(job.WorkDir) + job.Brief + "# Task\n\n" + job.Prompt
}

// overview lists the top of the workspace.
func overview(workDir string) string {
	dir, err := os.Open(workDir)
	if err != nil {
		return ""
	}
	defer dir.Close()
	entries, err := dir.ReadDir(10 * overviewEntries)
	if errors.Is(err, io.EOF) {
		return "The project's folder is empty.\n\n"
	}
	var names []string
	for _, entry := range entries {
		switch name := text.Line(entry.Name(), 60); {
		case name == ".git":
		case entry.IsDir():
			names = append(names, name+"/")
		default:
			names = append(names, name)
		}
	}
	slices.Sort(names)
	if len(names) > overviewEntries {
		names = append(names[:overviewEntries], "…")
	}
	return "The project's folder has: " + strings.Join(names, ", ") + "\n\n"
}

// render returns the conversation as a request, with tools or with actions as the model needs.
func (a *agent) render() llm.Request {
	r := llm.Request{MaxTokens: replyLimit(a.model.Window), Messages: []llm.Message{{Role: llm.System, Content: a.system}}}
	if a.takesTools {
		for _, t := range a.tools {
			r.Tools = append(r.Tools, llm.Tool{Name: t.Name, Description: t.Description, Schema: t.Schema})
		}
	} else {
		r.Messages[0].Content += a.actionPrompt()
	}
	for _, e := range a.history.Entries {
		m := e.Message
		if !a.takesTools {
			m = asAction(m)
		}
		// Some chat templates refuse two messages in a row from one role, so those are joined.
		if last := &r.Messages[len(r.Messages)-1]; last.Role == m.Role && m.Role != llm.ToolRole && len(last.Calls) == 0 {
			last.Content += "\n\n" + m.Content
			last.Calls = m.Calls
		} else {
			r.Messages = append(r.Messages, m)
		}
	}
	if last := a.history.Entries[len(a.history.Entries)-1]; !a.takesTools && last.Role == llm.ToolRole {
		r.Messages[len(r.Messages)-1].Content += a.taskReminder()
	}
	return r
}
