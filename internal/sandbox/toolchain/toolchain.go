// Package toolchain finds what a sandbox must show of the user's files for their compilers, interpreters
// and package managers to work, and no more. It goes by the environment and by well-known places, and
// runs nothing.
package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/gitrepo"
	"oyakata/internal/sandbox"
)

// Tools is what was found. Each path is named as the user names it, and so may lead through links.
type Tools struct {
	// Read lists the files and folders to show read-only.
	Read []string
	// Homes lists folders outside the user's home in which a tool keeps both its caches and its
	// credentials. An empty folder is to stand in for each, with Read and Caches inside it.
	Homes  []string
	Caches []Cache
	// Secrets lists files that may lie in one of Read, and must be hidden there.
	Secrets []string
	// Env holds the variables that belong to the tools, as NAME=value.
	Env []string
}

// Search says where to look.
type Search struct {
	Env []string
	// Programs are wanted too, though they may not be on the PATH.
	Programs []string
	// Root is the project, whose virtual environment needs the Python that it was made with.
	Root string
	// MayShow reports whether an existing path may be shown. Nothing is followed from one that may not.
	MayShow func(path string) bool
	// Projects are the real paths of the user's other projects. Of those, only programs and installed
	// dependencies are wanted.
	Projects []string
	// Overlay says that a cache can be written without changing the user's.
	Overlay bool
}

// managedFolders are where version managers and installers keep whole toolchains, relative to the home.
var managedFolders = []string{
	".nvm", ".volta", ".fnm", ".nodenv", ".pyenv", ".rbenv", ".rvm", ".goenv", ".rustup", ".asdf", ".tool-versions", ".sdkman",
	".bun", ".deno", ".ghcup", ".opam", ".nix-profile", "sdk",
	"miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba", ".conda/envs",
	".local/pipx", ".cache/node/corepack", ".cache/pypoetry/virtualenvs",
}

// dataFolders are more of those, relative to XDG_DATA_HOME. That of uv also holds its credentials.
var dataFolders = []string{"mise", "uv/python", "uv/tools", "pipx", "pnpm", "fnm", "claude", "gem", "virtualenvs"}

// pathVariables name a toolchain or certificates, or list several.
var pathVariables = []string{
	"GOROOT", "RUSTUP_HOME", "JAVA_HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "NVM_DIR", "VOLTA_HOME", "FNM_DIR", "PNPM_HOME", "BUN_INSTALL",
	"DENO_INSTALL", "PYENV_ROOT", "RBENV_ROOT", "ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR", "SDKMAN_DIR", "UV_PYTHON_INSTALL_DIR",
	"GEM_HOME", "GEM_PATH", "DOTNET_ROOT", "ANDROID_HOME", "MAVEN_HOME", "NODE_PATH", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "LOCALE_ARCHIVE",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO",
	"PIP_CERT", "NIX_SSL_CERT_FILE",
}

// systemPrefixes hold programs that need nothing from outside the system's folders.
var systemPrefixes = []string{"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/share", "/usr/games", "/bin", "/sbin", "/nix", "/gnu", "/snap"}

// maxPrograms bounds the entries that are looked at in one folder of the PATH.
const maxPrograms = 2000

type finder struct {
	Search
	Tools
	env      []string
	home     string
	realHome string
	wide     []string // see wideFolders
	// seen holds the paths that show has judged, with its answer.
	seen map[string]bool
}

// Find returns the tools of an environment.
func Find(s Search) Tools {
	f := &finder{Search: s, home: environ.Get(s.Env, "HOME"), seen: map[string]bool{}}
	f.realHome, _, _ = sandbox.Trace(f.home)
	f.wide = f.wideFolders()
	f.env = append(goSettings(f.folder(s.Env, "XDG_CONFIG_HOME", ".config"), s.Env), s.Env...)
	f.Tools.Env = settingsIn(f.env)
	for _, name := range managedFolders {
		f.show(filepath.Join(f.home, name))
	}
	for _, name := range dataFolders {
		f.show(filepath.Join(f.folder(f.env, "XDG_DATA_HOME", ".local/share"), name))
	}
	for _, name := range pathVariables {
		if value := environ.Get(f.env, name); value != "" {
			f.set(name, value)
			for _, path := range filepath.SplitList(value) {
				f.show(path)
			}
		}
	}
	for _, folder := range filepath.SplitList(environ.Get(f.env, "PATH")) {
		f.showPathFolder(filepath.Clean(folder))
	}
	for _, program := range s.Programs {
		f.showProgram(program)
	}
	f.showProjectsPython()
	f.show(filepath.Join(f.home, ".config/git/ignore"))
	f.findCaches()
	f.findSecrets()
	return f.Tools
}

// folder returns the folder that a variable names, or else the usual one in the home.
func (f *finder) folder(env []string, variable, usual string) string {
	if named := environ.Get(env, variable); filepath.IsAbs(named) {
		return filepath.Clean(named)
	}
	return filepath.Join(f.home, usual)
}

func (f *finder) set(name, value string) { f.Tools.Env = environ.Set(f.Tools.Env, name+"="+value) }

// usable reports whether path exists and may be shown.
func (f *finder) usable(path string) bool {
	return filepath.IsAbs(path) && exists(path) && !f.tooWide(path) && f.MayShow(path)
}

// wideFolders returns the real paths of the folders that all of the user's programs keep their data in.
func (f *finder) wideFolders() []string {
	wide := []string{"/tmp", "/var/tmp", "/run", "/var"}
	for _, name := range []string{".local", ".local/share", ".local/state", ".config", ".cache"} {
		wide = append(wide, filepath.Join(f.home, name))
	}
	for _, variable := range []string{"XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR"} {
		if named := environ.Get(f.Search.Env, variable); filepath.IsAbs(named) {
			wide = append(wide, named)
		}
	}
	for i, path := range wide {
		wide[i], _, _ = sandbox.Trace(path)
	}
	return wide
}

// tooWide reports whether path leads to one of the wideFolders.
func (f *finder) tooWide(path string) bool {
	found, _, _ := sandbox.Trace(path)
	return slices.Contains(f.wide, found)
}

// findSecrets notes the credentials that tools keep among what a sandbox must show of them.
func (f *finder) findSecrets() {
	f.Secrets = []string{
		filepath.Join(f.home, ".gem", "credentials"),
		filepath.Join(f.folder(f.env, "XDG_DATA_HOME", ".local/share"), "gem", "credentials"),
	}
}

// show adds path to Read, and reports whether it is there.
func (f *finder) show(path string) bool {
	shown, known := f.seen[path]
	if !known {
		shown = f.usable(path)
		f.seen[path] = shown
		if shown {
			f.Read = append(f.Read, path)
		}
	}
	return shown
}

func inSystem(path string) bool {
	return slices.ContainsFunc(systemPrefixes, func(prefix string) bool { return sandbox.Within(path, prefix) })
}

// showPathFolder shows a folder of the PATH, with what its programs need.
func (f *finder) showPathFolder(folder string) {
	if inSystem(folder) || !f.usable(folder) {
		return
	}
	found, _, _ := sandbox.Trace(folder)
	programsOnly := f.isProject(found) || slices.ContainsFunc(f.Projects, func(project string) bool { return sandbox.Within(project, found) })
	if !programsOnly {
		f.show(folder)
		f.showInstallation(found)
	}
	dir, err := os.Open(folder)
	if err != nil {
		return
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(maxPrograms)
	for _, entry := range entries {
		program := filepath.Join(folder, entry.Name())
		if programsOnly || entry.Type()&os.ModeSymlink != 0 && !linksIntoSystem(program) {
			f.showProgram(program)
		}
	}
}

// isProject reports whether a real path is the top of one of the user's other projects. Any git clone
// counts, except in the home's hidden folders, where installers put theirs.
func (f *finder) isProject(folder string) bool {
	_, isClone := gitrepo.At(folder)
	return slices.Contains(f.Projects, folder) || isClone && !strings.HasPrefix(folder, f.realHome+"/.")
}

func linksIntoSystem(link string) bool {
	target, err := os.Readlink(link)
	return err == nil && inSystem(target)
}

// showProgram shows a program, with the installation that it belongs to.
func (f *finder) showProgram(program string) {
	info, err := os.Stat(program)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 || !f.show(program) {
		return
	}
	found, links, _ := sandbox.Trace(program)
	for _, link := range links { // a virtual environment's python is itself a link
		f.showInstallation(filepath.Dir(link.At))
	}
	f.showInstallation(filepath.Dir(found))
}

// showProjectsPython shows the Python that the project's virtual environment links to. A worker may have
// written that link, so it is followed only to an installation with a standard library.
func (f *finder) showProjectsPython() {
	for _, venv := range []string{filepath.Join(f.Root, ".venv"), filepath.Join(f.Root, "venv"), environ.Get(f.env, "VIRTUAL_ENV")} {
		for _, name := range []string{"python", "python3"} {
			python, err := os.Readlink(filepath.Join(venv, "bin", name))
			if err != nil || !filepath.IsAbs(python) || inSystem(python) || !strings.HasPrefix(filepath.Base(python), "python") {
				continue
			}
			prefix := os.DirFS(filepath.Dir(filepath.Dir(python)))
			if library, _ := fs.Glob(prefix, "lib/python3*/os.py"); len(library) > 0 {
				f.showProgram(filepath.Clean(python))
			}
		}
	}
}

// showInstallation shows what the programs in a folder need beside themselves.
func (f *finder) showInstallation(folder string) {
	if _, known := f.seen[folder+"/"]; known || inSystem(folder) {
		return
	}
	f.seen[folder+"/"] = true
	if top, _, fromNPM := strings.Cut(folder+"/", "/node_modules/"); fromNPM {
		f.show(top + "/node_modules")
		return
	}
	prefix := filepath.Dir(folder)
	if name := filepath.Base(folder); name != "bin" && name != "sbin" || prefix == f.realHome || prefix == "/" {
		return
	}
	isGo := exists(filepath.Join(prefix, "src", "runtime")) && exists(filepath.Join(prefix, "pkg", "tool"))
	isJava := exists(filepath.Join(prefix, "release")) && exists(filepath.Join(prefix, "bin", "java"))
	if isGo || isJava {
		f.show(prefix)
		return
	}
	if f.isProject(prefix) { // its lib and include are its source
		return
	}
	for _, part := range []string{"lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"} {
		f.show(filepath.Join(prefix, part))
	}
	if exists(filepath.Join(prefix, "pyvenv.cfg")) {
		f.showProgram(filepath.Join(folder, "python"))
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
