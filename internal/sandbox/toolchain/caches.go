package toolchain

import (
	"os"
	"path/filepath"
	"slices"

	"oyakata/internal/environ"
	"oyakata/internal/sandbox"
	"oyakata/internal/text"
)

// Cache is a folder of the user's that a tool expects to write. At is where the tool will look for it.
type Cache struct{ From, At string }

// cacheRule says where one cache is.
type cacheRule struct {
	// path is relative to the folder that the rule belongs to.
	path string
	// variable, if set in the environment, names the cache instead.
	variable string
	// downloads says that the cache is of use even if it cannot be written. Any other would then make its tool fail.
	downloads bool
}

// toolHome is a folder in which a tool keeps its caches, often beside its credentials.
type toolHome struct {
	variable string // moves it
	usual    string // relative to the user's home
	read     []string
	caches   []cacheRule
}

var toolHomes = []toolHome{
	{"GOPATH", "go", []string{"bin"}, []cacheRule{{"pkg/mod", "GOMODCACHE", true}, {path: "pkg/sumdb"}}},
	{"CARGO_HOME", ".cargo", []string{"bin", "env", "config.toml", "config"}, []cacheRule{{"registry", "", true}, {"git", "", true}}},
	{"npm_config_cache", ".npm", nil, []cacheRule{{path: "_cacache"}, {path: "_npx"}}},
	{"GRADLE_USER_HOME", ".gradle", []string{"jdks"}, []cacheRule{{path: "caches"}, {path: "wrapper"}}},
}

// homeCaches are relative to the user's home.
var homeCaches = []cacheRule{
	{".m2/repository", "", true}, {path: ".m2/wrapper"}, {path: ".yarn/berry/cache"}, {path: ".local/share/pnpm/store"},
	{path: ".bun/install/cache"}, {".nuget/packages", "NUGET_PACKAGES", true}, {variable: "NODE_COMPILE_CACHE"},
}

// userCaches are relative to XDG_CACHE_HOME.
var userCaches = []cacheRule{
	{path: "go-build", variable: "GOCACHE"}, {path: "pip", variable: "PIP_CACHE_DIR"}, {path: "uv", variable: "UV_CACHE_DIR"},
	{path: "yarn", variable: "YARN_CACHE_FOLDER"}, {path: "pnpm"}, {path: "deno", variable: "DENO_DIR"}, {path: "ccache", variable: "CCACHE_DIR"},
	{"ms-playwright", "PLAYWRIGHT_BROWSERS_PATH", true},
}

func (f *finder) findCaches() {
	for _, tool := range toolHomes {
		folder := f.addToolHome(tool)
		for _, name := range tool.read {
			if path := filepath.Join(folder, name); !holdsToken(path) {
				f.show(path)
			}
		}
		for _, rule := range tool.caches {
			f.addCache(rule, folder, folder)
		}
	}
	for _, rule := range homeCaches {
		f.addCache(rule, f.home, f.home)
	}
	for _, rule := range userCaches { // a sandbox has no XDG_CACHE_HOME
		f.addCache(rule, f.folder(f.env, "XDG_CACHE_HOME", ".cache"), filepath.Join(f.home, ".cache"))
	}
}

// tokenSetting matches a registry's token in TOML. Cargo accepts one among its other settings.
var tokenSetting = text.Regexp(`(?m)^[^#\n]*\btoken\s*=`)

func holdsToken(path string) bool {
	data, _ := os.ReadFile(path) // a folder or a missing file holds none
	return tokenSetting().Match(data)
}

// addToolHome returns where a tool's home is, and sees to it that the tool can write there.
func (f *finder) addToolHome(tool toolHome) string {
	named := filepath.SplitList(environ.Get(f.env, tool.variable))
	if len(named) == 0 || !filepath.IsAbs(named[0]) || !exists(named[0]) {
		return filepath.Join(f.home, tool.usual)
	}
	folder := filepath.Clean(named[0])
	f.set(tool.variable, folder)
	if !sandbox.Within(folder, f.home) && f.usable(folder) {
		f.Homes = append(f.Homes, folder)
	}
	return folder
}

// addCache adds the cache of a rule that belongs to the folder from, which a sandbox has at at. If the
// cache cannot be given, its variable is left out, and the tool makes a new one in the sandbox's home.
func (f *finder) addCache(rule cacheRule, from, at string) {
	cache := Cache{From: filepath.Join(from, rule.path), At: filepath.Join(at, rule.path)}
	named := environ.Get(f.env, rule.variable)
	if filepath.IsAbs(named) {
		cache = Cache{From: filepath.Clean(named), At: filepath.Clean(named)}
	} else if rule.path == "" {
		return
	}
	if !f.Overlay && !rule.downloads || !f.usable(cache.From) {
		return
	}
	if filepath.IsAbs(named) {
		f.set(rule.variable, named)
	}
	if !slices.Contains(f.Caches, cache) {
		f.Caches = append(f.Caches, cache)
	}
}
