package workers

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"oyakata/internal/api"
	"oyakata/internal/atomicfile"
	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/sandbox/toolchain"
	"oyakata/internal/statedir"
	"oyakata/internal/text"
)

// spareHome is the home in the sandbox of a user who has none.
const spareHome = "/home/oyakata"

// limitToTask leaves the run only the system, the user's tools, what the operator has granted, and a home
// and an environment of its own. The project is added here too, unless the run has a copy.
func (b *profileBuilder) limitToTask(program string) error {
	if home := environ.Get(b.Environ, "HOME"); !filepath.IsAbs(home) || filepath.Clean(home) == "/" {
		b.Environ = environ.Set(b.Environ, "HOME="+spareHome)
	}
	b.home, _, _ = sandbox.Trace(environ.Get(b.Environ, "HOME"))
	if err := CheckHomeIsOutside(b.top(), b.Environ); err != nil {
		return err
	}
	b.profile.Base = sandbox.System
	b.profile.HostEnv = b.Environ
	b.profile.Home = filepath.Join(b.Scratch, "home")
	if TraitsOf(b.Kind).KeepsHome {
		b.profile.Home = filepath.Join(b.Private, "kept-home")
	}
	if err := os.MkdirAll(b.profile.Home, 0o700); err != nil {
		return err
	}
	b.states = []string{b.State, statedir.DefaultParent(b.Env)}
	b.profile.Hide = append(b.profile.Hide, b.states...)

	others := b.otherProjects()
	tools := toolchain.Find(toolchain.Search{
		Env: b.Environ, Programs: []string{program}, Root: b.Root, MayShow: b.mayShow, Projects: others, Overlay: b.Support.Overlay(),
	})
	b.hideOtherProjects(others, tools.Read)
	b.Environ = b.shortEnviron(tools.Env)
	if err := b.showTools(tools); err != nil {
		return err
	}
	if err := b.showGrants(); err != nil {
		return err
	}
	if err := b.keepPathInLoginShells(); err != nil || b.hasCopy() {
		return err
	}
	return b.showProjectInPlace()
}

// workerControls reports whether path is in, or leads through, a folder in which a worker can put links.
func (b *profileBuilder) workerControls(path string) bool {
	found, links, _ := sandbox.Trace(path)
	return b.inWritten(found) || slices.ContainsFunc(links, func(l sandbox.Link) bool { return b.inWritten(l.At) })
}

// leadsOutOfWritten reports whether path leaves what workers write by a link that one of them could have made.
// A CLI's settings can, if they are links into a project that holds the user's dotfiles.
func (b *profileBuilder) leadsOutOfWritten(path string) bool {
	found, _, _ := sandbox.Trace(path)
	return b.workerControls(path) && !b.inWritten(found)
}

// inWritten reports whether a real path is in the project, which what workers write may reach, or in
// a folder that the operator lets them write.
func (b *profileBuilder) inWritten(path string) bool {
	return sandbox.WithinAny(path, append([]string{b.top(), b.Root}, b.Grants.Write...))
}

// mayShow reports whether a tool's path can be shown without giving away what the sandbox is to hide.
func (b *profileBuilder) mayShow(path string) bool {
	found, _, err := sandbox.Trace(path)
	holds := func(inner string) bool { return sandbox.Within(inner, found) }
	liesIn := func(outer string) bool { return outer != "" && sandbox.Within(found, outer) }
	return err == nil && !holds(b.home) && !holds(b.top()) && !b.workerControls(path) &&
		!slices.ContainsFunc(b.states, liesIn) && !slices.ContainsFunc(b.HiddenPaths, liesIn)
}

// showTools shows the toolchains read-only. What is written in a cache stays with the task.
func (b *profileBuilder) showTools(tools toolchain.Tools) error {
	b.show(false, tools.Read...)
	granted := realPaths(b.Grants.Read)
	for _, secret := range realPaths(tools.Secrets) {
		if !sandbox.WithinAny(secret, granted) {
			b.profile.Hide = append(b.profile.Hide, secret)
		}
	}
	if self, _, err := sandbox.Trace(filepath.Join(b.Bin, "oyakata")); err == nil && !sandbox.Within(self, b.top()) {
		b.show(false, filepath.Join(b.Bin, "oyakata"))
	}
	for _, home := range tools.Homes {
		standIn := b.scratchFor("homes", home)
		if err := os.MkdirAll(standIn, 0o700); err != nil {
			return err
		}
		b.profile.Show = append(b.profile.Show, sandbox.Bind{From: standIn, At: home, Writable: true})
	}
	for _, cache := range tools.Caches {
		if err := b.showUnder(b.scratchFor("caches", cache.At), cache.From, cache.At); err != nil {
			return err
		}
	}
	return nil
}

// scratchFor names the task's folder for one of the operator's.
func (b *profileBuilder) scratchFor(purpose, path string) string {
	sum := sha256.Sum256([]byte(path))
	return filepath.Join(b.Scratch, purpose, fmt.Sprintf("%s-%x", statedir.Label(path), sum[:4]))
}

// showGrants adds what AGENT.yaml lists under sandbox. A withheld task can only read it, since other tasks can too.
func (b *profileBuilder) showGrants() error {
	for _, path := range slices.Concat(b.Grants.Read, b.Grants.Write) {
		found, links, err := sandbox.Trace(path)
		if err != nil || len(b.withoutHidden([]string{found})) == 0 {
			continue
		}
		for _, link := range links {
			if b.inWritten(filepath.Dir(link.At)) {
				return phrase.Errorf("the sandbox's path %s leads through the link %s, which a worker could change: if you mean %s, name that in AGENT.yaml", path, link.At, found)
			}
		}
		if found != b.top() && found != b.Root { // the task's access says what it may do with these
			b.show(slices.Contains(b.Grants.Write, path) && b.Delegation.Access == accessEdit && b.Confine.Output == "", path)
		}
	}
	return nil
}

// keepPathInLoginShells gives the home the files that set PATH again after /etc/profile has replaced it.
func (b *profileBuilder) keepPathInLoginShells() error {
	quoted := text.ShellWord(environ.Get(b.Environ, "PATH"))
	for _, name := range []string{".profile", ".zprofile"} {
		file := CopiedFile{At: filepath.Join(environ.Get(b.Environ, "HOME"), name), Content: []byte("export PATH=" + quoted + "\n")}
		if err := b.addCopy(file); err != nil {
			return err
		}
	}
	return nil
}

// addCopy has a file put in place for the run. A local-only task could send data out through a login.
func (b *profileBuilder) addCopy(file CopiedFile) error {
	copied := sandbox.Copy{From: file.From, At: file.At, Login: file.Login && file.Content == nil && !b.Confine.Offline}
	if file.Content != nil {
		copied.From = filepath.Join(throwawayFolder(b.RunDir), fmt.Sprint("copy-", len(b.profile.Copies)))
		if err := os.MkdirAll(filepath.Dir(copied.From), 0o700); err != nil {
			return err
		}
		if err := atomicfile.Write(copied.From, file.Content, atomicfile.Unsynced); err != nil {
			return err
		}
	}
	b.profile.Copies = append(b.profile.Copies, copied)
	return nil
}

// usualVariables are the patterns of the operator's variables that every sandbox keeps.
var usualVariables = []string{
	"PATH", "HOME", "PWD", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LANGUAGE", "LC_*", "TZ", "NO_COLOR",
	"GIT_AUTHOR_*", "GIT_COMMITTER_*", "OYAKATA_*",
}

// shortEnviron returns the variables of the tools, and those of the run's that a sandbox keeps.
func (b *profileBuilder) shortEnviron(tools []string) []string {
	kept := slices.Concat(usualVariables, b.needs.Pass)
	own := b.Worker.Driver().Variables(b.Environ)
	if len(own.Keys) > 0 { // of the other kinds' keys, only those that its settings name are left by now
		for _, d := range drivers {
			kept = append(kept, d.Variables(b.Environ).Keys...)
		}
	}
	if b.Worker.Network && !b.Confine.Offline {
		kept = append(kept, proxyVariables...)
	}
	short := withoutVariables(b.Environ, func(name string) bool {
		_, stated := b.Worker.Env[name]
		return !stated && name != own.Home && !MatchesAny(kept, name)
	})
	return environ.Set(tools, short...)
}

// CheckHomeIsOutside refuses a sandbox to a project that is or holds the home folder of env.
func CheckHomeIsOutside(project string, env []string) error {
	home := environ.Get(env, "HOME")
	if found, _, _ := sandbox.Trace(home); filepath.IsAbs(home) && sandbox.Within(found, project) {
		return api.Errorf(api.Refused, "the project %s holds your home folder, so a sandbox could hide nothing of that: start oyakata in the project's own folder, or give the task full access", project)
	}
	return nil
}
