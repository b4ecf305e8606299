package workers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"oyakata/internal/agentcli"
	"oyakata/internal/sandbox"
	"oyakata/internal/shim"
)

// standInPort is where an offline worker finds a model server that is on another machine.
const standInPort = 18434

// Confinement is what the data policy keeps an attempt from. Paths are the classes' patterns.
type Confinement struct {
	// Isolated runs it in a jail. Without that, only gemma's own tools keep to the rest.
	Isolated bool
	Own      []string // its own, which a worktree does not hold
	Offline  bool     // it reaches only the hub and its model
	// Output, if set, is where it must write all that is not under Writable.
	Output   string
	Writable []string

	hidden, writable []string // as real paths
	reach            []sandbox.Forward
}

// builtIn reports whether w is our own code, which confines its tools itself and needs its server.
func (w Worker) builtIn() bool { return w.Kind == Gemma || w.Kind == Hermes }

// prepare settles what the command line must know of the confinement.
func (j *Launch) prepare(spec *shim.Spec) (err error) {
	c := *j.Confine
	j.Confine = &c
	if c.Isolated {
		if c.hidden, _, err = sandbox.Expand(j.Root, j.Hide, j.Env, true); err != nil {
			return err
		}
	}
	if c.Output != "" {
		if c.writable, _, err = sandbox.Expand(j.Root, c.Writable, j.Env, true); err != nil {
			return err
		}
		c.writable = slices.DeleteFunc(c.writable, c.hides)
		spec.Env = set(spec.Env, "OYAKATA_OUTPUT_DIR="+c.Output)
		if err := os.MkdirAll(c.Output, 0o700); err != nil {
			return err
		}
	}
	if !c.Isolated || !c.Offline || j.Worker.builtIn() {
		return nil
	}
	if _, vendor := agentcli.Lookup(j.Worker.Kind); vendor && j.Worker.BaseURL == "" {
		return fmt.Errorf("a local-only task reaches only its worker's base_url, and %s has none: set workers.%[1]s.base_url to its model server, reload, and retry", j.Worker.Name)
	}
	if _, err = c.open(j.mcpURL()); err == nil && j.Worker.BaseURL != "" {
		j.Worker.BaseURL, err = c.open(j.Worker.BaseURL)
	}
	if err != nil || c.Output == "" {
		return err
	}
	if j.Worker.Kind == Shell { // compilers and test runners fail without a cache that they can write
		spec.Env = set(spec.Env, "XDG_CACHE_HOME="+filepath.Join(j.Private, Shell, "cache"))
		return nil
	}
	// A CLI keeps its conversations in its home, where a cloud agent could read them.
	home := filepath.Join(j.Private, j.Worker.Kind, "home")
	spec.Env, err = agentcli.Rehome(spec.Env, j.Worker.Kind, home)
	return err
}

func (c *Confinement) hides(path string) bool {
	return slices.ContainsFunc(c.hidden, func(dir string) bool { return strings.HasPrefix(path+"/", dir+"/") })
}

// open lets an offline worker reach a server, and returns its address as the worker must give it.
func (c *Confinement) open(address string) (string, error) {
	u, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	forward := sandbox.Forward{To: net.JoinHostPort(u.Hostname(), port)}
	if forward.Port, _ = strconv.Atoi(port); forward.Port < 1024 || !slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, u.Hostname()) {
		if u.Scheme == "https" {
			return "", fmt.Errorf("a local-only task has no network, and can be given %s only over plain http: use a tunnel on loopback, or the gemma worker", u.Host)
		}
		forward.Port, u.Host = standInPort, fmt.Sprint("127.0.0.1:", standInPort)
	}
	c.reach = append(c.reach, forward)
	return u.String(), nil
}

// jail wraps the command. Of the state folder it shows only what is this task's, and not its logs.
func (j Launch) jail(dir string, spec *shim.Spec) error {
	c := j.Confine
	jail := sandbox.Profile{
		Base: sandbox.Writable, Hide: append([]string{j.State}, c.hidden...), Dir: j.WorkDir,
		Network: c.reach == nil, Forward: c.reach, Env: spec.Env,
	}
	show := func(writable bool, paths ...string) {
		for _, path := range paths {
			if _, err := os.Stat(path); err == nil {
				jail.Show = append(jail.Show, sandbox.Bind{From: path, Writable: writable})
			}
		}
	}
	own := []string{filepath.Join(j.Private, j.Worker.Kind)}
	switch { // what other tasks of its kind can read
	case j.Worker.Kind == Gemma && !c.Offline:
		own = append(own, filepath.Join(j.State, "cache"))
	case j.Worker.Kind == Hermes && c.Output == "":
		own = append(own, filepath.Join(j.State, Hermes))
	case j.Worker.Kind == Hermes: // without its settings it would fall back on defaults
		job := j.Worker.ResearchJob(j.Root, j.State)
		home := cmp.Or(job.Home, "~/.hermes")
		if rest, ok := strings.CutPrefix(home, "~/"); ok {
			home = filepath.Join(lookup(spec.Env, "HOME"), rest)
		}
		show(false, slices.DeleteFunc([]string{home, job.SpareHome}, c.hides)...)
	}
	for _, folder := range own {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
	}
	show(false, j.Bin, filepath.Join(dir, "prompt"), filepath.Join(dir, "brief"))
	show(true, slices.Concat(own, c.writable, []string{j.Tree, c.Output})...)
	if c.Output != "" {
		jail.Base = sandbox.ReadOnly
		files, _, err := sandbox.Expand(j.Root, c.Own, j.Env, false)
		if err != nil {
			return err
		}
		show(false, append(slices.DeleteFunc(files, c.hides), j.Root)...)
	}
	if j.Tree != "" {
		if err := j.inWorktree(&jail); err != nil {
			return err
		}
	}
	self, err := shim.Self()
	if err != nil {
		return err
	}
	if j.Worker.builtIn() { // a jail cannot give a program another name, and start_master goes by that
		spec.Path = filepath.Join(j.Bin, "oyakata")
	}
	jail.Supervisor = self
	cmd, err := jail.Command(context.Background(), append([]string{spec.Path}, spec.Args[1:]...)...)
	if err != nil {
		return err
	}
	spec.Path, spec.Args = cmd.Path, cmd.Args
	return nil
}

// inWorktree shows a task its own classes' files where a worktree would have them, and hides any
// others that a worktree got before they were classified.
func (j Launch) inWorktree(jail *sandbox.Profile) error {
	strays, _, err := sandbox.Expand(j.WorkDir, j.Hide, j.Env, false)
	own, _, ownErr := sandbox.Expand(j.Root, j.Confine.Own, j.Env, true)
	jail.Hide = append(jail.Hide, strays...)
	for _, path := range slices.DeleteFunc(own, j.Confine.hides) {
		rel, err := filepath.Rel(j.Root, path)
		if err != nil || !filepath.IsLocal(rel) {
			continue
		}
		jail.Show = append(jail.Show, sandbox.Bind{From: path, At: filepath.Join(j.WorkDir, rel), Writable: true})
		for _, hidden := range j.Confine.hidden {
			if inner, ok := strings.CutPrefix(hidden, path+"/"); ok {
				jail.Hide = append(jail.Hide, filepath.Join(j.WorkDir, rel, inner))
			}
		}
	}
	return errors.Join(err, ownErr)
}
