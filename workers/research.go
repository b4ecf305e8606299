package workers

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/shim"
)

// Hermes is the kind of the built-in research agent.
const Hermes = "hermes"

const hermesAbilities = "the research agent: give it a question, and it searches the web and returns a report with checked quotations, in minutes. " +
	"It cannot see the project's files. Options: language (ja, en), strategy (workflow, iterative), queries, loops, sources"

// ResearchJob is what the research agent is told of w, in the project at root.
func (w Worker) ResearchJob(root, state string) api.ResearchJob {
	job := api.ResearchJob{
		Research: w.Research, Language: w.Language, SpareHome: filepath.Join(state, Hermes),
		Provider: w.Provider, BaseURL: w.BaseURL, Model: w.Model, Context: w.Context, LocalOnly: w.Locality == api.Local,
	}
	if job.Home != "" && !filepath.IsAbs(job.Home) && !strings.HasPrefix(job.Home, "~") {
		job.Home = filepath.Join(root, job.Home)
	}
	return job
}

func (j Launch) asHermes(spec *shim.Spec) error {
	job := j.Worker.ResearchJob(j.Root, j.State)
	job.Prompt, job.Background, job.Options, job.Earlier, job.Again = j.Prompt, j.Context, j.Delegation.Options, j.Resume, !j.FollowUp
	if j.Confine != nil && j.Confine.Output != "" {
		job.Store = filepath.Join(j.Private, Hermes)
	}
	input, err := json.Marshal(job)
	spec.Args, spec.Stdin = []string{"oyakata", api.HermesCommand, api.HermesWork}, string(input)
	return err
}
