package toolchain

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/text"
)

// settingVariables choose how a tool builds, or which registry it asks. None is meant to hold a secret.
var settingVariables = []string{
	"GOFLAGS", "GOPROXY", "GOSUMDB", "GONOSUMDB", "GONOPROXY", "GOPRIVATE", "GOTOOLCHAIN", "GOEXPERIMENT", "GOOS", "GOARCH", "GOMAXPROCS", "GORACE",
	"CGO_ENABLED", "CGO_CFLAGS", "CGO_LDFLAGS", "CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS",
	"RUSTUP_TOOLCHAIN", "RUSTFLAGS", "CARGO_BUILD_JOBS", "CARGO_NET_OFFLINE", "PYENV_VERSION", "RBENV_VERSION", "CONDA_DEFAULT_ENV",
	"PYTHONPATH", "PYTHONUTF8", "PYTHONDONTWRITEBYTECODE", "NODE_ENV", "NODE_USE_SYSTEM_CA", "UV_NATIVE_TLS",
	"npm_config_registry", "NPM_CONFIG_REGISTRY", "YARN_NPM_REGISTRY_SERVER",
	"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST", "UV_INDEX_URL", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL",
}

// urlWithLogin matches an address that holds a user's name, which may be a token, or a password.
var urlWithLogin = text.Regexp(`://[^/\s]*@`)

// settingsIn returns those of settingVariables that env sets, unless they hold a login.
func settingsIn(env []string) (settings []string) {
	for _, name := range settingVariables {
		if value, set := environ.Lookup(env, name); set && !urlWithLogin().MatchString(value) {
			settings = append(settings, name+"="+value)
		}
	}
	return settings
}

// goSettings returns what `go env -w` has saved, as variables. The file itself may hold a password.
func goSettings(configFolder string, env []string) []string {
	data, _ := os.ReadFile(cmp.Or(environ.Get(env, "GOENV"), filepath.Join(configFolder, "go", "env"))) // most users have none
	return slices.DeleteFunc(strings.Split(string(data), "\n"), func(line string) bool { return !strings.Contains(line, "=") })
}
