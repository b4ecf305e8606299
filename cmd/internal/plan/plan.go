// Package plan reads PLAN.yaml: a graph of named steps.
package plan

import (
	"slices"
	"strings"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/internal/yamlfile"
)

// maxSize keeps a plan within one request to the hub.
const maxSize = 2 << 20

var (
	// sharedKeys may also stand at the top, for every step.
	sharedKeys = []string{"worker", "workspace", "access", "check", "timeout", "data_class"}
	stepKeys   = slices.Concat(sharedKeys, []string{"name", "prompt", "title", "depends_on", "after", "files", "key", "options"})
)

// Plan is a plan with its steps in an order in which each follows those that it depends on.
type Plan struct {
	api.Plan
	// Lines says where each step begins, by name.
	Lines map[string]int
}

// step is a step as it was written.
type step struct {
	api.Step
	line      int
	dependsOn []yamlfile.Node
}

// Load reads the file at path. Its error gives the line of each mistake.
func Load(path string) (Plan, error) {
	raw, err := yamlfile.Read(path, maxSize)
	if err != nil {
		return Plan{}, err
	}
	return parse(path, raw)
}

func parse(path string, raw []byte) (Plan, error) {
	file := yamlfile.Parse(path, raw)
	if err := file.Err(); err != nil {
		return Plan{}, err
	}
	var defaults api.Delegation
	list := file.Root()
	if !list.IsList() {
		top := list.Mapping(slices.Concat(sharedKeys, []string{"steps", "tasks"})...)
		defaults = readShared(top, defaults)
		list = either(top, "steps", "tasks")
	}
	steps := readSteps(list, defaults)
	if file.Err() == nil && (len(steps) == 0 || len(steps) > api.MaxList) {
		file.Errorf(list.Line(), "a plan needs between 1 and %d steps, as in steps: [{name: test, worker: shell, prompt: make test}]", api.MaxList)
	}
	plan := order(file, steps)
	return plan, file.Err()
}

// either returns the value of whichever of two spellings is used.
func either(m yamlfile.Mapping, key, other string) yamlfile.Node {
	if m.Has(key) && m.Has(other) {
		m.Get(other).Errorf("this means the same as %s: give only one", key)
	}
	if m.Has(other) {
		return m.Get(other)
	}
	return m.Get(key)
}

// readShared returns d with the sharedKeys that m sets.
func readShared(m yamlfile.Mapping, d api.Delegation) api.Delegation {
	for key, field := range map[string]*string{"worker": &d.Worker, "check": &d.Check, "data_class": &d.DataClass} {
		if m.Get(key).Present() {
			*field = yamlfile.Fold(m.Get(key).Code())
		}
	}
	d.Workspace = m.Get("workspace").Enum(d.Workspace, api.Workspaces...)
	d.Access = m.Get("access").Enum(d.Access, "read", "edit", "full")
	if timeout := m.Get("timeout").Duration(0, time.Millisecond, api.MaxTimeout); timeout > 0 {
		d.TimeoutSec = timeout.Seconds()
	}
	return d
}

// readSteps takes a list of steps with names, or a mapping from names to steps.
func readSteps(list yamlfile.Node, defaults api.Delegation) (steps []step) {
	if list.IsMapping() {
		for _, e := range list.Entries(yamlfile.Fold) {
			steps = append(steps, readStep(e.Value, e.Key, e.Line, defaults))
		}
		return steps
	}
	for _, item := range list.List() {
		steps = append(steps, readStep(item, "", item.Line(), defaults))
	}
	return steps
}

func readStep(n yamlfile.Node, name string, line int, defaults api.Delegation) step {
	m := n.Mapping(stepKeys...)
	if name == "" {
		name = m.Require("name", "build").Code()
	} else if m.Has("name") {
		m.Get("name").Errorf("the step is named by its key: use title for other words")
	}
	s := step{Step: api.Step{Name: yamlfile.Fold(name), Delegation: readShared(m, defaults)}, line: line}
	s.Prompt = m.Require("prompt", "what to do").Text()
	s.Key = m.Get("key").Text()
	s.Title = name
	if m.Get("title").Present() {
		s.Title = m.Get("title").Text()
	}
	if s.Worker == "" {
		m.Require("worker", "shell")
	}
	if s.Worker == api.Ticket && !m.Has("workspace") && !m.Has("check") { // the defaults are for steps that run
		s.Workspace, s.Check = "", ""
	}
	for _, file := range m.Get("files").Codes() {
		s.Files = append(s.Files, file.Code())
	}
	s.Options = map[string]string{}
	for _, e := range m.Get("options").Entries(yamlfile.Fold) {
		s.Options[e.Key] = e.Value.Text()
	}
	s.dependsOn = either(m, "depends_on", "after").List()
	return s
}

// order puts each step after those that it depends on, and otherwise keeps the written order. It
// reports duplicate names, unknown names and cycles.
func order(file *yamlfile.File, steps []step) Plan {
	plan := Plan{Lines: map[string]int{}}
	byName := map[string]*step{}
	var names []string
	for i, s := range steps {
		if first, taken := plan.Lines[s.Name]; taken && s.Name != "" {
			file.Errorf(s.line, "the name %s is taken by the step on line %d: rename one", yamlfile.Quote(s.Name), first)
			continue
		}
		byName[s.Name] = &steps[i]
		plan.Lines[s.Name] = s.line
		names = append(names, s.Name)
	}
	placed := map[string]bool{}
	var visit func(s *step, path []string)
	visit = func(s *step, path []string) {
		if placed[s.Name] {
			return
		}
		path = append(path, s.Name)
		for _, need := range s.dependencies(byName) {
			switch name := yamlfile.Fold(need.Text()); {
			case byName[name] == nil:
				need.Errorf("unknown step %s", text.Choose(need.Text(), names[:min(len(names), 30)]))
			case slices.Contains(path, name):
				need.Errorf("the steps form a cycle (%s -> %s): remove one of its dependencies", strings.Join(path[slices.Index(path, name):], " -> "), name)
			default:
				visit(byName[name], path)
				s.After = append(s.After, name)
			}
		}
		placed[s.Name] = true
		plan.Steps = append(plan.Steps, s.Step)
	}
	for _, name := range names {
		visit(byName[name], nil)
	}
	return plan
}

// dependencies returns the names of the steps that s depends on. "a, b" is two names, unless one step has it.
func (s *step) dependencies(byName map[string]*step) (all []yamlfile.Node) {
	for _, need := range s.dependsOn {
		if byName[yamlfile.Fold(need.Text())] != nil {
			all = append(all, need)
		} else {
			all = append(all, need.Words()...)
		}
	}
	return all
}
