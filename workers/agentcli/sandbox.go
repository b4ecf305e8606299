package agentcli

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"oyakata/internal/phrase"
	"oyakata/internal/runnable"
	"oyakata/internal/sandbox"
	"oyakata/workers"
)

// SandboxNeeds gives the task a folder of its own in place of the CLI's, with copies of the user's settings. So
// it sees no other conversation, and what it writes there never reaches the user.
func (d driver) SandboxNeeds(in workers.Invocation) (workers.SandboxNeeds, error) {
	if in.Confine.Offline && in.Worker.BaseURL == "" {
		return workers.SandboxNeeds{}, phrase.Errorf("a local-only task reaches only its worker's base_url, and %s has none: set workers.%[1]s.base_url to its model server, reload, and retry", in.Worker.Name)
	}
	if !in.Sandboxed {
		return fullAccessNeeds(in), nil
	}
	o := SetupOptions{Session: sessionOf(in), Permission: permissionOf(in), Withheld: in.Confine.OfflineAndWithheld()}
	o.WorkDir = in.Root
	setup, err := d.cli.Setup(o)
	if err != nil {
		return workers.SandboxNeeds{}, err
	}
	if sandbox.Within(setup.Folder, in.Root) {
		return workers.SandboxNeeds{}, phrase.Errorf("%s keeps its settings in %s, inside the project, where a worker could change what the next one is shown: "+
			"move that folder, or start oyakata in a folder that does not hold it, or give the task full access", d.cli.Info().Title, setup.Folder)
	}
	variables := d.cli.Variables(in.Environ)
	n := needs{root: in.Root, env: in.Environ, folder: setup.Folder}
	n.Own = []workers.OwnFolder{{From: ownFolder(in), At: setup.Folder}}
	n.Pass = append(setup.Variables, variables.Home, BaseURLKeyVariable)
	n.Quiet = setup.Quiet
	if in.Terminal != "" {
		n.Quiet = slices.Concat(n.Quiet, setup.QuietInterface)
	}
	if err := n.addRewritten(setup.Rewritten); err != nil {
		return workers.SandboxNeeds{}, err
	}
	if !o.Withheld {
		n.addSettings(setup)
	}
	if !in.Confine.Offline {
		n.addServers(slices.Concat(setup.User, setup.Project))
	}
	if in.Worker.BaseURL == "" {
		n.addServices(setup.Services)
		keys := slices.DeleteFunc(slices.Clone(variables.Keys), func(key string) bool { return slices.Contains(variables.Foreign, key) })
		n.addDotEnv(setup.SharedDotEnv, slices.Concat(n.Pass, keys))
		if setup.SharedDotEnv != "" { // such a CLI reads the project's too
			n.LoginVariables = slices.Concat(n.Pass, keys)
		}
	} else {
		n.silence(setup.Services)
	}
	return n.SandboxNeeds, nil
}

// fullAccessNeeds is for a sandbox that only keeps to the data policy. It gives a withheld task a home of its
// own, since in the user's a cloud agent could read its conversation.
func fullAccessNeeds(in workers.Invocation) workers.SandboxNeeds {
	if in.Confine.OfflineAndWithheld() {
		return workers.SandboxNeeds{Home: freshHome(in)}
	}
	return workers.SandboxNeeds{}
}

// ownFolder stands in for the CLI's folder in a sandbox.
func ownFolder(in workers.Invocation) string { return filepath.Join(in.KindDir, "folder") }

func freshHome(in workers.Invocation) string { return filepath.Join(in.KindDir, "home") }

// needs turns a Setup into workers.SandboxNeeds.
type needs struct {
	workers.SandboxNeeds
	root   string // the operator's project
	env    []string
	folder string // the CLI's
}

func (n *needs) addRewritten(files map[string]Settings) error {
	for _, file := range slices.Sorted(maps.Keys(files)) {
		content, err := json.MarshalIndent(files[file], "", "  ")
		if err != nil {
			return phrase.Errorf("encode the worker's %s: %w", file, err)
		}
		n.Copies = append(n.Copies, workers.CopiedFile{From: file, At: file, Content: content})
	}
	return nil
}

// addSettings adds the user's settings, and the scripts and variables that they name.
func (n *needs) addSettings(setup Setup) {
	for _, path := range slices.Concat(glob(setup.Folder, setup.Entries), setup.Shown) {
		n.show(path)
		n.showLinkedEntries(path)
	}
	for _, settings := range setup.User {
		n.Pass = append(n.Pass, settings.variables()...)
		for _, script := range settings.scripts(n.env) {
			n.show(script)
		}
	}
}

func (n *needs) addServers(all []Settings) {
	for _, settings := range all {
		n.Hosts = append(n.Hosts, Origins(n.env, settings.serverURLs()...)...)
	}
}

func (n *needs) addServices(services []Service) {
	for _, service := range services {
		n.Hosts = append(n.Hosts, service.Hosts...)
		n.Pass = append(n.Pass, service.Variables...)
		for _, name := range service.Logins {
			file := filepath.Join(n.folder, name)
			n.Copies = append(n.Copies, workers.CopiedFile{From: file, At: file, Login: true})
		}
		for _, path := range service.Shown {
			n.show(path)
		}
	}
}

// silence keeps the services' hosts out of the result. A CLI may call its vendor even when its model is elsewhere.
func (n *needs) silence(services []Service) {
	for _, service := range services {
		n.Quiet = append(n.Quiet, service.Hosts...)
	}
}

// addDotEnv adds the .env file of the CLI's folder, below those lines of a shared one that set a wanted variable.
// It is no login to be saved: a variable in it can make the user's own CLI run a command.
func (n *needs) addDotEnv(shared string, wanted []string) {
	file := filepath.Join(n.folder, ".env")
	own, _ := readRegularFile(file) // a file that cannot be read sets nothing
	if content := append(dotEnvLines(shared, wanted), own...); len(content) > 0 {
		n.Copies = append(n.Copies, workers.CopiedFile{From: file, At: file, Content: content})
	}
}

// show adds a file or a folder at its own path, unless the worker has it already. What is in the project is
// left out, since there the worker must see its own copy.
func (n *needs) show(path string) {
	path = filepath.Clean(path)
	info, err := os.Stat(path)
	if err != nil || !filepath.IsAbs(path) || sandbox.Within(path, n.root) || n.has(path) {
		return
	}
	switch {
	case info.IsDir():
		n.Settings = append(n.Settings, workers.SettingsFolder{From: path})
	case filepath.Dir(path) == n.folder && !runnable.IsProgram(path): // a copy could not be run
		n.Copies = append(n.Copies, workers.CopiedFile{From: path, At: path})
	default:
		n.Read = append(n.Read, path)
	}
}

// showLinkedEntries adds what the links in a folder of settings lead to. Skills and extensions are often
// installed as links.
func (n *needs) showLinkedEntries(dir string) {
	entries, _ := os.ReadDir(dir) // a file has none
	for _, entry := range entries {
		target, err := os.Readlink(filepath.Join(dir, entry.Name()))
		if err != nil {
			continue
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		target = filepath.Clean(target)
		if !sandbox.Within(n.folder, target) && !sandbox.Within(n.root, target) { // which would show the whole home
			n.show(target)
		}
	}
}

func (n *needs) has(path string) bool {
	return slices.Contains(n.Read, path) ||
		slices.ContainsFunc(n.Copies, func(c workers.CopiedFile) bool { return c.At == path }) ||
		slices.ContainsFunc(n.Settings, func(s workers.SettingsFolder) bool { return sandbox.Within(path, s.From) })
}
