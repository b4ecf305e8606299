package workers

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"oyakata/internal/agentcli"
	"oyakata/internal/api"
	"oyakata/internal/shim"
)

// Gemma is the kind of the built-in coding agent.
const Gemma = "gemma"

// AgentJob is what the built-in agent is told of w, to work in dir. Its shell sees nothing of the
// state folder but its workspace and its cache.
func (w Worker) AgentJob(dir, state string) api.AgentJob {
	return api.AgentJob{
		Provider: w.Provider, BaseURL: w.BaseURL, Model: w.Model, Context: w.Context, LocalOnly: w.Locality == api.Local,
		WorkDir: dir, Access: w.Access, Network: w.Network, AllowCommands: w.AllowCommands, Servers: w.Servers,
		Cache: filepath.Join(state, "cache"), Hide: []string{state}, Encoding: w.Encoding,
	}
}

func (w Worker) gemmaAbilities() string {
	can := map[string]string{"edit": "reads and edits the project's files, and runs commands in a sandbox if there is one", "full": "reads, edits and runs anything"}
	abilities := "the built-in agent, on a small model: give it short, concrete tasks; " + cmp.Or(can[w.Access], "only reads")
	if w.Access == "edit" && !w.Network {
		abilities += ", with no network"
	}
	return abilities
}

func (j Launch) asGemma(spec *shim.Spec) error {
	private := filepath.Join(j.Private, Gemma)
	if err := os.MkdirAll(private, 0o700); err != nil {
		return err
	}
	job := j.Worker.AgentJob(j.WorkDir, j.State)
	job.Access, job.Prompt, job.Resume = j.Delegation.Access, j.Context+j.Prompt, j.Resume != ""
	job.Conversation = filepath.Join(private, filepath.Base(cmp.Or(j.Resume, rand.Text()+".json")))
	if c := j.Confine; c != nil {
		job.Offline, job.Output, job.Writable, job.Hide = c.Offline, c.Output, c.writable, append(job.Hide, c.hidden...)
		if c.Offline { // another task could read the shared one
			job.Cache = filepath.Join(private, "cache")
		}
	}
	if j.Context != "" && j.Resume == "" {
		job.Prompt = j.Context + "# Task\n\n" + j.Prompt
	}
	input, err := json.Marshal(job)
	spec.Args, spec.Stdin = []string{"oyakata", api.GemmaCommand}, string(input)
	return err
}

// parserFor returns a reader of a kind's event stream, or nil if its output is plain.
func parserFor(kind string) agentcli.Parser {
	if cli, ok := agentcli.Lookup(kind); ok {
		return cli.NewParser()
	}
	if kind == Gemma || kind == Hermes {
		return &builtInParser{}
	}
	return nil
}

// builtInParser reads api.AgentEvent lines.
type builtInParser struct{ report agentcli.Report }

var stepKinds = map[string]agentcli.StepKind{
	api.AgentSay: agentcli.StepSay, api.AgentCall: agentcli.StepTool, api.AgentOutput: agentcli.StepOutput,
	api.AgentFault: agentcli.StepError, api.AgentFailed: agentcli.StepError,
}

var causes = map[string]agentcli.Cause{api.CauseExhausted: agentcli.CauseExhausted, api.CauseNoConversation: agentcli.CauseNoSession}

func (p *builtInParser) Line(line []byte, stderr bool) []agentcli.Step {
	var e api.AgentEvent
	if stderr || json.Unmarshal(line, &e) != nil || e.Type == "" {
		return []agentcli.Step{{Text: string(line)}}
	}
	r := &p.report
	r.Session, r.Usage = cmp.Or(e.Session, r.Session), agentcli.Usage(e.Usage)
	r.Model = cmp.Or(e.Model, r.Model)
	if e.Denied != "" && !slices.Contains(r.Denied, e.Denied) {
		r.Denied = append(r.Denied, e.Denied)
	}
	switch e.Type {
	case api.AgentDone:
		r.Answer, r.Succeeded = e.Text, e.Text != ""
		return nil
	case api.AgentFailed:
		r.Failure = &agentcli.Failure{Cause: causes[e.Cause], Message: e.Text}
	}
	return []agentcli.Step{{Kind: stepKinds[e.Type], Text: e.Text}}
}

func (p *builtInParser) Report() agentcli.Report { return p.report }
