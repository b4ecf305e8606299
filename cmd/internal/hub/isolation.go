package hub

import (
	"context"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"oyakata/cmd/internal/config"
	"oyakata/internal/api"
	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/statedir"
	"oyakata/internal/text"
	"oyakata/internal/workspace/userrepo"
	"oyakata/policy"
	"oyakata/workers"
)

// StaleMaster is the warning that a reload cannot confine a master that is running.
const StaleMaster phrase.Fixed = "security_policy: the running master still sees the files that it saw when it started: quit it, and start it again"

func rules(cfg *config.Config, env []string, root string) policy.Rules {
	r := policy.Rules{Root: root, Home: environ.Get(env, "HOME")}
	for _, c := range cfg.Security.Classes {
		class := policy.Class{Name: c.Type, Workers: c.AllowedWorkers, Paths: c.Paths, Detect: c.Detect, LocalOnly: c.LocalOnly, Withhold: c.Withhold}
		for _, pattern := range c.Patterns {
			class.Patterns = append(class.Patterns, regexp.MustCompile(pattern)) // config has compiled it
		}
		r.Classes = append(r.Classes, class)
	}
	return r.FollowLinks()
}

// confinesAlike reports whether a master that was started under one set of rules sees what it would under the other.
func confinesAlike(a, b policy.Rules) bool {
	return reflect.DeepEqual(a.Confine(""), b.Confine("")) && a.Withholds() == b.Withholds()
}

// Isolation is how far a project's classified data can be hidden on this machine.
type Isolation struct {
	// On says that tasks, and a cloud master if anything is hidden or withheld, run in a sandbox.
	On       bool
	Warnings []phrase.Phrase

	rules  policy.Rules
	env    []string
	state  statedir.Dir
	paths  []string // every classified pattern
	search *userrepo.Search
	inGit  []string // the classified files in git's index and history
	gitErr error    // why inGit may not be all of them
}

// Isolate works out how far classified data can be hidden. Its error says why the policy cannot be
// enforced, and what to do.
func Isolate(ctx context.Context, cfg *config.Config, env []string, root string, state statedir.Dir) (Isolation, error) {
	r := rules(cfg, env, root)
	i := Isolation{rules: r, env: env, state: state, paths: r.Confine("").Hide}
	i.search = &userrepo.Search{Root: root, Env: env, Classified: r.Classified}
	if r.Withholds() && inside(string(state), root) {
		i.Warnings = append(i.Warnings, phrase.Sprintf("security_policy: the state folder, which holds all that is withheld, is in the project, where `git add` would take it: set OYAKATA_STATE_DIR to a folder outside"))
	}
	if cfg.Security.Isolation == "off" || len(i.paths) == 0 && !slices.ContainsFunc(r.Classes, func(c policy.Class) bool { return c.LocalOnly }) {
		return i, nil
	}
	var refusal error
	// warn records something that cannot be hidden. If isolation is required, the first is also the refusal.
	warn := func(code api.Code, english string, args ...any) {
		words := phrase.Sprintf(english, args...)
		i.Warnings = append(i.Warnings, phrase.Sprintf("%s: %s", "security_policy", words))
		if refusal == nil && cfg.Security.Isolation == "required" {
			refusal = api.Errorf(code, "security_policy.isolation is required, but %s", words)
		}
	}
	switch err := sandbox.Available(env); {
	case err != nil && len(i.paths) > 0 && cfg.Security.Isolation != "required":
		return i, api.Errorf(api.MissingTool, "security_policy: nothing can hide the classified paths here (%v). To only route, withhold and record tasks, set security_policy.isolation to off", err)
	case err != nil:
		warn(api.MissingTool, "tasks can be routed, withheld and recorded here, but NOTHING IS HIDDEN: an agent can read classified files and oyakata's state, and a local-only script or CLI can use the network and write anywhere (%v)", err)
		return i, refusal
	}
	i.On = true
	_, inexact, err := sandbox.Expand(root, i.paths, env, false)
	if err != nil {
		return i, api.Errorf(api.Invalid, "security_policy: %v", err)
	}
	if len(inexact) > 0 {
		warn(api.Invalid, "only whole folders can be hidden reliably, and of %s only the files that exist as an agent starts are: move them into a folder, and name it like data/customers/**", strings.Join(inexact, ", "))
	}
	i.inGit, i.gitErr = i.classifiedInGit(ctx)
	return i, refusal
}

// GitHoldsClassified reports whether the project's repository has, or may have, classified files that a task
// must not see. It looks again each time, since the operator may have committed one.
func (i Isolation) GitHoldsClassified(ctx context.Context) bool {
	if !i.On || len(i.inGit) > 0 || i.gitErr != nil {
		return i.On
	}
	held, err := i.classifiedInGit(ctx)
	return len(held) > 0 || err != nil
}

// inside reports whether a folder, which need not exist yet, is in root.
func inside(folder, root string) bool {
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if found, err := filepath.EvalSymlinks(folder); err == nil {
			return strings.HasPrefix(found+"/", root+"/")
		}
	}
	return false
}

// Inspect returns Warnings, and what is not said at every start: classified files in git, and paths that
// match nothing.
func (i Isolation) Inspect(ctx context.Context) []phrase.Phrase {
	warnings := slices.Clone(i.Warnings)
	held := i.inGit
	if !i.On {
		held, _ = i.classifiedInGit(ctx) // doctor's line on git reports one that fails
	}
	switch {
	case len(held) > 0 && i.On:
		warnings = append(warnings, phrase.Sprintf("a task in place gets no repository, and a cloud master that may not see them is refused, since %s", heldByGit(held)))
	case len(held) > 0:
		warnings = append(warnings, heldByGit(held))
	case i.gitErr != nil:
		warnings = append(warnings, phrase.Sprintf("a task in place gets no repository, and a cloud master is refused, since git could not say whether it holds classified files: %s", i.gitErr))
	}
	for _, pattern := range i.paths {
		if found, _, err := sandbox.Expand(i.rules.Root, []string{pattern}, i.env, false); err == nil && len(found) == 0 {
			warnings = append(warnings, phrase.Sprintf("the classified path %s matches nothing: if the data is there already, correct the path", pattern))
		}
	}
	return warnings
}

// classifiedInGit returns the classified files that git tracks, or ever did.
func (i Isolation) classifiedInGit(ctx context.Context) ([]string, error) {
	if len(i.paths) == 0 {
		return nil, nil
	}
	return i.search.Held(ctx)
}

// heldByGit says that git holds these classified files, with the remedy.
func heldByGit(files []string) phrase.Phrase {
	return phrase.Sprintf("git holds %s in its history or its index (%s), which git show would print: untrack them (git rm --cached), add them to .gitignore, and remove them from the history (git filter-repo)",
		phrase.Count(len(files), "classified file"), text.Line(strings.Join(files, ", "), 300))
}

// Notes says what the operator may not expect of the policy, given the workers.
func (i Isolation) Notes(all []api.WorkerInfo) (notes []phrase.Phrase) {
	for _, w := range all {
		localOnly := slices.ContainsFunc(i.rules.Classes, func(c policy.Class) bool { return c.LocalOnly && slices.Contains(c.Workers, w.Name) })
		switch traits := workers.TraitsOf(w.Kind); {
		case !w.ForMaster || traits.Ticket:
		case i.rules.Unusable(w.Name):
			notes = append(notes, phrase.Sprintf("no data class allows worker %s, so every task for it is refused: add it to public's allowed_workers", w.Name))
		case i.rules.Unlisted(w.Name):
			notes = append(notes, phrase.Sprintf("no data class allows worker %s, so it takes only unlabelled tasks", w.Name))
		case localOnly && w.Locality != api.Local && traits.OfflineOnFiles:
			notes = append(notes, phrase.Sprintf("worker %s takes a local-only task only if that names files to research, and its model is on this machine", w.Name))
		case localOnly && w.Locality != api.Local && w.Nodes == nil:
			notes = append(notes, phrase.Sprintf("worker %s is refused local-only tasks, since its model is on another machine or forwarded to a cloud: for a server of your own, set its locality to local", w.Name))
		case localOnly && traits.SearchesWeb:
			notes = append(notes, phrase.Sprintf("worker %s keeps its network on a local-only task that names no files, and its searches are made from the question: use it only with a search engine that passes nothing on", w.Name))
		}
	}
	return notes
}

// MasterSandbox returns what confines a cloud master, or nil if nothing is to. It refuses a master that
// could read in git what its sandbox hides.
func (i Isolation) MasterSandbox() (*sandbox.Profile, error) {
	if !i.On || len(i.paths) == 0 && !i.rules.Withholds() {
		return nil, nil
	}
	const otherwise phrase.Fixed = "Or use a local master, or set security_policy.isolation to off"
	classes := i.rules.OfCloudMaster()
	patterns := i.rules.Confine(classes).Hide
	held := slices.DeleteFunc(slices.Clone(i.inGit), func(path string) bool { return !i.rules.Hides(classes, path) })
	switch {
	case len(held) > 0:
		return nil, api.Errorf(api.Refused, "a cloud master cannot start, since %s. %s", heldByGit(held), otherwise)
	case i.gitErr != nil && len(patterns) > 0:
		return nil, api.Errorf(api.Refused, "a cloud master cannot start, since git could not say whether it holds classified files: %v. %s", i.gitErr, otherwise)
	}
	hide, _, err := sandbox.Expand(i.rules.Root, patterns, i.env, true)
	return &sandbox.Profile{Base: sandbox.Writable, Network: true, Hide: append(hide, string(i.state))}, err
}
