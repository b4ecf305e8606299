package config

import (
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/sandbox/proxy"
	"oyakata/internal/yamlfile"
	"oyakata/workers"
)

func readSandbox(n yamlfile.Node) Sandbox {
	m := n.Mapping("read", "write")
	return Sandbox{Read: readPaths(m.Get("read")), Write: readPaths(m.Get("write"))}
}

func readPaths(n yamlfile.Node) (paths []string) {
	for _, item := range n.Codes() {
		path := item.Code()
		switch {
		case strings.ContainsAny(path, "*＊$"):
			item.Errorf("%s is not a plain path: name a file or a whole folder, such as ~/datasets", yamlfile.Quote(path))
		case strings.HasPrefix(path, "~") && !strings.HasPrefix(path, "~/"), filepath.Clean(path) == "~", filepath.Clean(path) == "/":
			item.Errorf("%s cannot be shown: name a folder in it, such as ~/datasets, or give the worker full access", yamlfile.Quote(path))
		}
		paths = append(paths, path)
	}
	return paths
}

// Grants returns the paths made absolute, given the project's folder and the user's home.
func (s Sandbox) Grants(root, home string) workers.Grants {
	absolute := func(paths []string) (list []string) {
		for _, path := range paths {
			if rest, ok := strings.CutPrefix(path, "~/"); ok {
				path = filepath.Join(home, rest)
			} else if !filepath.IsAbs(path) {
				path = filepath.Join(root, path)
			}
			list = append(list, filepath.Clean(path))
		}
		return list
	}
	return workers.Grants{Read: absolute(s.Read), Write: absolute(s.Write)}
}

// readNetwork reads true, false, or hosts. A single word is a host only if it looks like one, so that a
// mistyped false grants nothing.
func readNetwork(n yamlfile.Node) (open bool, hosts []string) {
	if !n.IsList() && (n.IsMapping() || !strings.ContainsAny(n.Text(), ".:")) {
		return n.Bool(false), nil
	}
	for _, item := range n.Codes() {
		entry := item.Code()
		host, err := proxy.ParseHost(yamlfile.Fold(entry))
		switch {
		case entry == "":
		case err != nil:
			item.Errorf("%s is not a host: %v", yamlfile.Quote(entry), err)
		case host.Name == "true" || host.Name == "false":
			item.Errorf("a list holds only hosts: write network: %s, without brackets", host.Name)
		case host.Loopback() && host.Port < workers.LowestPort:
			item.Errorf("a server on this machine needs its port, from %d up, as in localhost:5432. For a lower one, use network: true", workers.LowestPort)
		case !slices.Contains(hosts, host.String()):
			hosts = append(hosts, host.String())
		}
	}
	return false, hosts
}
