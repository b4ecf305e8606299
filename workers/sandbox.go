package workers

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/shim"
)

// The levels of access that a sandbox holds a run to. At the third, full, it has none.
const (
	accessRead = "read"
	accessEdit = "edit"
)

// belowFull reports whether the job's access calls for a sandbox.
func (j Job) belowFull() bool {
	return j.Delegation.Access == accessRead || j.Delegation.Access == accessEdit
}

// checkAccess refuses an access that nothing on a machine would hold w to. Without a sandbox, an agent
// still keeps to its access by its own tools, but a script does not.
func (w Worker) checkAccess(access string, support sandbox.Support) error {
	if !w.Driver().Traits().InPlace || access != accessRead && access != accessEdit || support.Sandbox() {
		return nil
	}
	return phrase.Errorf("only a sandbox can hold worker %s to %s access, and %w. To run it unconfined, give it full access", w.Name, access, support.NoSandbox)
}

// profileBuilder makes the sandbox of one run. On the way it changes the Invocation's Environ and
// Worker.BaseURL to what holds inside, and makes the folders that it shows.
type profileBuilder struct {
	*Invocation
	profile sandbox.Profile
	needs   SandboxNeeds
	home    string   // the real path of the user's
	states  []string // this project's state folder, and the one that holds those of others
	// throwaways counts the folders that throwaway has made.
	throwaways int
}

// buildProfile returns the run's profile, complete but for Env. One that only lays a copy at the project's
// path confines nothing. Any other shows of the state folder only what is this task's, and not its logs.
func (in *Invocation) buildProfile(program string) (profile sandbox.Profile, err error) {
	b := &profileBuilder{Invocation: in, profile: sandbox.Profile{Base: sandbox.Writable, Network: true, Dir: in.WorkDir, Records: in.RunDir}}
	if b.profile.Supervisor, err = shim.Self(); err != nil {
		return profile, err
	}
	steps := []func() error{b.showCopy}
	if in.Sandboxed || in.Confine.Isolated {
		if b.needs, err = in.Worker.Driver().SandboxNeeds(*in); err != nil {
			return profile, err
		}
		steps = append(steps, b.limitNetwork, b.applyPolicy, b.showNeeds)
	}
	if in.Sandboxed {
		// This comes first, since it replaces the environment that the other steps add to.
		steps = slices.Concat([]func() error{func() error { return b.limitToTask(program) }, b.maskSecrets}, steps, []func() error{b.showSettings})
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return profile, err
		}
	}
	return b.profile, nil
}

// show adds those of the paths that exist.
func (b *profileBuilder) show(writable bool, paths ...string) {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			b.profile.Show = append(b.profile.Show, sandbox.Bind{From: path, Writable: writable})
		}
	}
}

// showNeeds adds the folders that the run shares with the hub, and those that its driver asks for.
func (b *profileBuilder) showNeeds() error {
	b.Environ = environ.Set(b.Environ, b.needs.Env...)
	writable := append([]string{b.KindDir}, b.needs.Write...)
	if b.needs.Home != "" {
		b.Environ = withHome(b.Environ, b.needs.Home)
		writable = append(writable, b.needs.Home)
	}
	for _, folder := range append([]string{b.InputDir}, writable...) {
		if err := b.makeFolder(folder); err != nil {
			return err
		}
	}
	b.profile.Hide = append(b.profile.Hide, b.State)
	b.show(true, writable...)
	b.show(false, b.Bin, b.InputDir)
	for _, path := range b.withoutHidden(b.needs.Read) {
		if !b.Sandboxed || !b.workerControls(path) {
			b.show(false, path)
		}
	}
	return nil
}

// makeFolder makes a folder that is to be shown. In KindDir, an earlier run may have put a link in its place.
func (b *profileBuilder) makeFolder(folder string) error {
	if folder != b.KindDir && sandbox.Within(folder, b.KindDir) {
		return mounts.MakeFolder(b.KindDir, folder)
	}
	return os.MkdirAll(folder, 0o700)
}

// showSettings gives an agent its own folders, the operator's settings and its login. Only the work phase
// has any, since the others are run as scripts.
func (b *profileBuilder) showSettings() error {
	for _, own := range b.needs.Own {
		if err := b.makeFolder(own.From); err != nil {
			return err
		}
		b.profile.Show = append(b.profile.Show, sandbox.Bind{From: own.From, At: own.At, Writable: true})
	}
	for _, folder := range b.needs.Settings {
		if info, err := os.Stat(folder.From); err != nil || !info.IsDir() || b.leadsOutOfWritten(folder.From) {
			continue
		}
		if folder.At == "" {
			folder.At = folder.From
		}
		if err := b.showThrowaway(folder.From, folder.At); err != nil {
			return err
		}
	}
	for _, file := range b.needs.Copies {
		if file.Content == nil && b.leadsOutOfWritten(file.From) {
			continue
		}
		if err := b.addCopy(file); err != nil {
			return err
		}
	}
	return nil
}

// showThrowaway shows a folder of the operator's so that it seems writable, and keeps nothing. Where the
// machine has no overlays, it is read-only.
func (b *profileBuilder) showThrowaway(from, at string) error {
	b.throwaways++
	return b.showUnder(filepath.Join(throwawayFolder(b.RunDir), fmt.Sprint(b.throwaways)), from, at)
}

// throwawayFolder holds all that is removed when the run in dir has ended.
func throwawayFolder(dir string) string { return filepath.Join(dir, "throwaway") }

// showUnder shows the folder from at at, with upper taking what is written there. Where the machine has
// no overlays, it is read-only.
func (b *profileBuilder) showUnder(upper, from, at string) error {
	if !b.Support.Overlay() {
		b.profile.Show = append(b.profile.Show, sandbox.Bind{From: from, At: at})
		return nil
	}
	layer, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	b.profile.Show = append(b.profile.Show, sandbox.Bind{From: upper, At: at, Layers: []string{layer}, Optional: true})
	return os.MkdirAll(upper, 0o700)
}

// finishSandbox tidies up after the run in dir, which has ended. It may be called more than once.
func finishSandbox(dir string) {
	sandbox.Finish(dir)
	_ = mounts.RemoveAll(throwawayFolder(dir)) // what is left goes with the task's records
}
