package workers

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/sandbox"
	"oyakata/internal/shim"
)

// standInPort is where an offline worker finds a model server whose own address it cannot be given.
const standInPort = 18434

// Confinement is what the data policy keeps an attempt from. Paths are the classes' patterns.
type Confinement struct {
	// Isolated runs it in a sandbox. Without that, only a built-in agent keeps to the rest.
	Isolated bool
	Own      []string // the files of its own classes, which a worktree does not hold
	Offline  bool     // it reaches only the hub and its model
	// Output, if set, is where it must write all that is not under Writable. Its task is withheld.
	Output   string
	Writable []string
}

// OfflineAndWithheld reports whether the attempt is local-only, and may also write only in its task's
// own folders.
func (c Confinement) OfflineAndWithheld() bool { return c.Offline && c.Output != "" }

// resolveConfinement finds the files that the job's patterns match, and makes its output folder.
func (in *Invocation) resolveConfinement() (err error) {
	if in.Confine.Isolated {
		if in.HiddenPaths, _, err = sandbox.Expand(in.Root, in.Hide, in.Env, true); err != nil {
			return err
		}
	}
	if in.Confine.Output == "" {
		return nil
	}
	writable, _, err := sandbox.Expand(in.Root, in.Confine.Writable, in.Env, true)
	if err != nil {
		return err
	}
	in.WritablePaths = in.withoutHidden(writable)
	in.Environ = environ.Set(in.Environ, "OYAKATA_OUTPUT_DIR="+in.Confine.Output)
	return os.MkdirAll(in.Confine.Output, 0o700)
}

// withoutHidden returns those of paths that are not at or under one of HiddenPaths.
func (in *Invocation) withoutHidden(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.ContainsFunc(in.HiddenPaths, func(dir string) bool { return strings.HasPrefix(path+"/", dir+"/") })
	})
}

// prepareSandbox returns the run's profile, complete but for Env: what the driver needs, narrowed by the
// data policy. Of the state folder it shows only what is this task's, and not its logs. It makes the
// folders that it shows, and changes in.Environ and in.Worker.BaseURL to what holds inside.
func (in *Invocation) prepareSandbox() (sandbox.Profile, error) {
	profile := sandbox.Profile{Base: sandbox.Writable, Network: true, Dir: in.WorkDir, Hide: append([]string{in.State}, in.HiddenPaths...)}
	needs, err := in.Worker.Driver().SandboxNeeds(*in)
	if err != nil {
		return profile, err
	}
	if profile.Supervisor, err = shim.Self(); err != nil {
		return profile, err
	}
	in.Environ = environ.Set(in.Environ, needs.Env...)
	writable := append([]string{in.KindDir}, needs.Write...)
	if needs.Home != "" {
		in.Environ = withHome(in.Environ, needs.Home)
		writable = append(writable, needs.Home)
	}
	for _, folder := range append([]string{in.InputDir}, writable...) {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return profile, err
		}
	}
	profile.Show = slices.Concat(
		readOnly(in.withoutHidden(needs.Read)...),
		readOnly(in.Bin, in.InputDir),
		readWrite(slices.Concat(writable, in.WritablePaths, []string{in.Tree, in.Confine.Output})...),
	)
	if in.Confine.Offline && !needs.Network {
		if err := in.cutOffNetwork(&profile); err != nil {
			return profile, err
		}
	}
	if in.Confine.Output != "" {
		own, _, err := sandbox.Expand(in.Root, in.Confine.Own, in.Env, false)
		if err != nil {
			return profile, err
		}
		profile.Base = sandbox.ReadOnly
		profile.Show = append(profile.Show, readOnly(append(in.withoutHidden(own), in.Root)...)...)
	}
	if in.Tree != "" {
		err = in.confineWorktree(&profile)
	}
	return profile, err
}

func readOnly(paths ...string) []sandbox.Bind  { return bindExisting(paths, false) }
func readWrite(paths ...string) []sandbox.Bind { return bindExisting(paths, true) }

func bindExisting(paths []string, writable bool) (binds []sandbox.Bind) {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			binds = append(binds, sandbox.Bind{From: path, Writable: writable})
		}
	}
	return binds
}

// cutOffNetwork leaves the worker only the hub and its model server.
func (in *Invocation) cutOffNetwork(profile *sandbox.Profile) error {
	profile.Network = false
	_, err := forward(profile, in.MCPURL())
	if err == nil && in.Worker.BaseURL != "" {
		in.Worker.BaseURL, err = forward(profile, in.Worker.BaseURL)
	}
	return err
}

// forward lets a sandbox without a network reach a server, and returns the server's address inside.
func forward(profile *sandbox.Profile, address string) (string, error) {
	u, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	rule := sandbox.Forward{To: net.JoinHostPort(u.Hostname(), port)}
	rule.Port, _ = strconv.Atoi(port)
	// Inside, only an unprivileged port on loopback can be listened on.
	if rule.Port < 1024 || !slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, u.Hostname()) {
		if u.Scheme == "https" {
			return "", fmt.Errorf("a local-only task has no network, and can be given %s only over plain http: use a tunnel on loopback, or the gemma worker", u.Host)
		}
		rule.Port = standInPort
		u.Host = fmt.Sprint("127.0.0.1:", standInPort)
	}
	profile.Forward = append(profile.Forward, rule)
	return u.String(), nil
}

// confineWorktree shows a task its own classes' files where a worktree would have them, and hides any
// others that the worktree got before they were classified.
func (in *Invocation) confineWorktree(profile *sandbox.Profile) error {
	strays, _, err := sandbox.Expand(in.WorkDir, in.Hide, in.Env, false)
	if err != nil {
		return err
	}
	own, _, err := sandbox.Expand(in.Root, in.Confine.Own, in.Env, true)
	if err != nil {
		return err
	}
	profile.Hide = append(profile.Hide, strays...)
	for _, path := range in.withoutHidden(own) {
		rel, err := filepath.Rel(in.Root, path)
		if err != nil || !filepath.IsLocal(rel) {
			continue
		}
		profile.Show = append(profile.Show, sandbox.Bind{From: path, At: filepath.Join(in.WorkDir, rel), Writable: true})
		for _, hidden := range in.HiddenPaths {
			if inner, ok := strings.CutPrefix(hidden, path+"/"); ok {
				profile.Hide = append(profile.Hide, filepath.Join(in.WorkDir, rel, inner))
			}
		}
	}
	return nil
}
