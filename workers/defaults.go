package workers

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/yamlfile"
)

// Defaults has every method of Driver but Kind, Program, Abilities and Command. They describe a plain
// program with no settings of its own.
type Defaults struct{}

func (Defaults) Traits() Traits                    { return Traits{} }
func (Defaults) Keys() []string                    { return ProcessKeys("access") }
func (Defaults) ReadSettings(yamlfile.Mapping) any { return nil }
func (Defaults) Configure(*Worker, Machine)        {}
func (Defaults) Anchor(*Worker, string)            {}
func (Defaults) Variables([]string) Variables      { return Variables{} }
func (Defaults) Detected(Machine) bool             { return true }
func (Defaults) Destination(w Worker) phrase.Phrase {
	return phrase.Text(cmp.Or(w.BaseURL, w.Endpoint))
}
func (Defaults) Free(Worker) bool                              { return false }
func (Defaults) SandboxNeeds(Invocation) (SandboxNeeds, error) { return SandboxNeeds{}, nil }
func (Defaults) NewParser() Parser                             { return nil }
func (Defaults) PricesUnlisted(string) bool                    { return false }
func (Defaults) TranscriptFormat() *TranscriptFormat           { return nil }
func (Defaults) Finish(string)                                 {}

// Examine only describes the worker.
func (Defaults) Examine(_ context.Context, w Worker, _ Machine) (Diagnosis, error) {
	return Diagnosis{Description: w.AtAccess(w.Abilities())}, nil
}

// CheckOptions refuses every option.
func (Defaults) CheckOptions(w Worker, options map[string]string) error {
	if len(options) == 0 {
		return nil
	}
	first := slices.Min(slices.Collect(maps.Keys(options)))
	return api.Errorf(api.Invalid, "option %.64q: %s workers take no options; say it in the prompt, or set it in AGENT.yaml", first, w.Kind)
}

// unknownDriver stands for a kind that a node or a stored task names, and that this version lacks.
type unknownDriver struct {
	Defaults
	kind string
}

func (d unknownDriver) Kind() string                            { return d.kind }
func (unknownDriver) Abilities(Worker) phrase.Phrase            { return phrase.Sprintf("nothing yet") }
func (d unknownDriver) Program(Worker, Machine) (string, error) { return "", d.missing() }
func (d unknownDriver) Command(Invocation) (Process, error)     { return Process{}, d.missing() }

func (d unknownDriver) missing() error {
	return api.Errorf(api.MissingTool, "this version of oyakata has no %s worker: use another", d.kind)
}
