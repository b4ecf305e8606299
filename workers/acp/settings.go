package acp

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/sandbox/proxy"
	"oyakata/internal/yamlfile"
	"oyakata/workers"
)

// settings are the keys of AGENT.yaml that only the kind acp has.
type settings struct {
	Mode string `json:"mode"`
	// Files are the agent's settings, and Logins the files that it may refresh. Each is absolute, or begins with ~/.
	Files      []string `json:"settings"`
	Logins     []string `json:"logins"`
	QuietHosts []string `json:"quiet_hosts"`
}

func settingsOf(w workers.Worker) settings {
	own, _ := w.Settings.(settings)
	return own
}

func (Driver) ReadSettings(m yamlfile.Mapping) any {
	own := settings{Mode: m.Get("mode").Code(), Files: readPaths(m.Get("settings")), Logins: readPaths(m.Get("logins"))}
	for _, item := range m.Get("quiet_hosts").Codes() {
		host, err := proxy.ParseHost(yamlfile.Fold(item.Code()))
		if err != nil {
			item.Errorf("%s is not a host: %v", yamlfile.Quote(item.Code()), err)
		}
		own.QuietHosts = append(own.QuietHosts, host.String())
	}
	return own
}

func readPaths(n yamlfile.Node) (paths []string) {
	for _, item := range n.Codes() {
		path := filepath.Clean(item.Code())
		if strings.ContainsAny(path, "*＊$") || path == "/" || !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
			item.Errorf("%s is not a plain path outside the project: write it like ~/.agent/config.json", yamlfile.Quote(item.Code()))
		}
		paths = append(paths, path)
	}
	return paths
}

// SandboxNeeds gives the agent the files that its worker lists, and those that its command names.
func (Driver) SandboxNeeds(in workers.Invocation) (workers.SandboxNeeds, error) {
	own := settingsOf(in.Worker)
	needs := workers.SandboxNeeds{Quiet: own.QuietHosts}
	withheld := in.Confine.OfflineAndWithheld()
	switch {
	case in.Confine.Offline && in.Worker.BaseURL == "":
		return needs, phrase.Errorf("a local-only task reaches only its worker's base_url, and %s has none: set workers.%[1]s.base_url to its model server, reload, and retry", in.Worker.Name)
	case !in.Sandboxed && withheld: // in the user's home, a cloud agent could read its conversation
		needs.Home = filepath.Join(in.KindDir, "home")
		return needs, nil
	case !in.Sandboxed:
		return needs, nil
	}
	for _, argument := range in.Worker.Command[1:] {
		if info, err := os.Stat(argument); err == nil && info.Mode().IsRegular() && filepath.IsAbs(argument) {
			needs.Read = append(needs.Read, argument)
		}
	}
	for _, listed := range slices.Concat(own.Files, own.Logins) {
		if err := addListed(&needs, in, listed, slices.Contains(own.Logins, listed)); err != nil {
			return needs, phrase.Errorf("worker %s lists %s, which %w", in.Worker.Name, listed, err)
		}
	}
	return needs, nil
}

// addListed shows a folder so that it seems writable. A file is copied into a folder of the task's, so that the agent
// can replace it, and can keep its conversations beside it.
func addListed(needs *workers.SandboxNeeds, in workers.Invocation, listed string, isLogin bool) error {
	home, path := filepath.Clean(environ.Get(in.Environ, "HOME")), environ.ExpandHome(in.Environ, listed)
	folder := filepath.Dir(path)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist): // doctor warns of it, and the agent says what it lacks
	case err != nil:
		return phrase.Errorf("cannot be read: %w", err)
	case sandbox.Within(path, in.Root), sandbox.Within(in.Root, path), sandbox.Within(home, path):
		return phrase.Errorf("is in the project, or holds the project or your home: name only the agent's own files")
	case info.IsDir() && isLogin:
		return phrase.Errorf("is a folder: under logins, name the files in it")
	case info.IsDir():
		needs.Settings = append(needs.Settings, workers.SettingsFolder{From: path})
	case !sandbox.Within(folder, home) || folder != home && sandbox.Within(in.Root, folder):
		needs.Read = append(needs.Read, path) // no folder of the task's can stand in for that one
	default:
		sum := sha256.Sum256([]byte(folder))
		standIn := workers.OwnFolder{From: filepath.Join(in.KindDir, fmt.Sprintf("folder-%x", sum[:4])), At: folder}
		if folder != home && !slices.Contains(needs.Own, standIn) {
			needs.Own = append(needs.Own, standIn)
		}
		needs.Copies = append(needs.Copies, workers.CopiedFile{From: path, At: path, Login: isLogin})
	}
	return nil
}
