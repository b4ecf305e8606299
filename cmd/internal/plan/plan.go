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

// MaxSize keeps a plan within one request to the hub.
const MaxSize = 2 << 20

var (
	// sharedKeys may also stand at the top, for every step.
	sharedKeys = []string{"worker", "workspace", "access", "check", "fix", "review", "model", "timeout", "data_class"}
	stepKeys   = slices.Concat(sharedKeys, []string{"name", "prompt", "title", "depends_on", "after", "files", "key", "options", "first"})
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

// Options are what a plan is read with.
type Options struct {
	Variables map[string]string
	// IsScript reports whether a worker runs its prompt as a shell script.
	IsScript func(worker string) bool
}

// reader reads the steps of one plan.
type reader struct {
	Options
	*variables
}

// Load reads the file at path. Its error gives the line of each mistake.
func Load(path string, o Options) (Plan, error) {
	raw, err := yamlfile.Read(path, MaxSize)
	if err != nil {
		return Plan{}, err
	}
	return Parse(path, raw, o)
}

// Parse is Load for a file that has been read.
func Parse(name string, raw []byte, o Options) (Plan, error) {
	file := yamlfile.Parse(name, raw)
	if err := file.Err(); err != nil {
		return Plan{}, err
	}
	var defaults api.Delegation
	list := file.Root()
	r := reader{o, &variables{values: o.Variables, used: map[string]bool{}}}
	if !list.IsList() {
		top := list.Mapping(slices.Concat(sharedKeys, []string{"steps", "tasks", "vars"})...)
		r.variables = readVariables(top.Get("vars"), o.Variables)
		defaults = r.readShared(top, defaults)
		list = either(top, "steps", "tasks")
	}
	steps := r.readSteps(list, defaults)
	if file.Err() == nil {
		r.reportUnused(file)
	}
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
func (r reader) readShared(m yamlfile.Mapping, d api.Delegation) api.Delegation {
	for key, field := range map[string]*string{"check": &d.Check, "review": &d.Review, "data_class": &d.DataClass} {
		if n := m.Get(key); n.Present() {
			*field = yamlfile.Fold(r.fill(n, n.Code()))
		}
	}
	if n := m.Get("worker"); n.Present() {
		var names []string
		for _, item := range n.List() {
			names = append(names, yamlfile.Fold(r.fill(item, item.Code())))
		}
		d.Worker = strings.Join(names, ",")
	}
	if n := m.Get("model"); n.Present() {
		d.Model = r.fill(n, n.Code())
	}
	if n := m.Get("fix"); n.Present() {
		d.Fix = new(n.Int(0, 0, api.MaxFixes))
	}
	d.Workspace = m.Get("workspace").Enum(d.Workspace, api.Workspaces...)
	d.Access = m.Get("access").Enum(d.Access, api.AccessLevels...)
	if timeout := m.Get("timeout").Duration(0, time.Millisecond, api.MaxTimeout); timeout > 0 {
		d.TimeoutSec = timeout.Seconds()
	}
	return d
}

// readSteps takes a list of steps with names, or a mapping from names to steps.
func (r reader) readSteps(list yamlfile.Node, defaults api.Delegation) (steps []step) {
	if list.IsMapping() {
		for _, e := range list.Entries(yamlfile.Fold) {
			steps = append(steps, r.readStep(e.Value, e.Key, e.Line, defaults))
		}
		return steps
	}
	for _, item := range list.List() {
		steps = append(steps, r.readStep(item, "", item.Line(), defaults))
	}
	return steps
}

func (r reader) readStep(n yamlfile.Node, name string, line int, defaults api.Delegation) step {
	m := n.Mapping(stepKeys...)
	if name == "" {
		name = m.Require("name", "build").Code()
	} else if m.Has("name") {
		m.Get("name").Errorf("the step is named by its key: use title for other words")
	}
	s := step{Step: api.Step{Name: yamlfile.Fold(name), Delegation: r.readShared(m, defaults)}, line: line}
	prompt := m.Require("prompt", `"..."`)
	isScript := r.IsScript(api.SplitWorkers(s.Worker)[0])
	if isScript {
		s.Prompt = r.fillScript(prompt, prompt.Text())
	} else {
		s.Prompt = r.fill(prompt, prompt.Text())
	}
	s.Key = r.fill(m.Get("key"), m.Get("key").Text())
	s.First = m.Get("first").Bool(false)
	s.Title = name
	if m.Get("title").Present() {
		s.Title = r.fill(m.Get("title"), m.Get("title").Text())
	}
	if s.Worker == "" {
		m.Require("worker", "shell")
	}
	if s.Worker == api.Ticket && !m.Has("workspace") && !m.Has("check") { // the defaults are for steps that run
		s.Workspace, s.Check = "", ""
	}
	if s.Worker == api.Ticket || isScript { // these defaults are for agents
		s.Delegation = withoutAgentDefaults(m, s.Delegation)
	}
	for _, file := range m.Get("files").Codes() {
		s.Files = append(s.Files, r.fill(file, file.Code()))
	}
	s.Options = map[string]string{}
	for _, e := range m.Get("options").Entries(yamlfile.Fold) {
		s.Options[e.Key] = r.fill(e.Value, e.Value.Text())
	}
	s.dependsOn = either(m, "depends_on", "after").List()
	return s
}

// withoutAgentDefaults returns d with only the mending, the reviewer and the model that its own step states.
func withoutAgentDefaults(own yamlfile.Mapping, d api.Delegation) api.Delegation {
	if !own.Has("fix") {
		d.Fix = nil
	}
	if !own.Has("review") {
		d.Review = ""
	}
	if !own.Has("model") {
		d.Model = ""
	}
	return d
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
