package fetch

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
)

// browserNames are looked for on the PATH, in this order.
var browserNames = []string{"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge", "microsoft-edge-stable", "msedge"}

// findBrowser returns the program that the user chose, or else the first browser installed.
// The error wraps ErrNoBrowser.
func findBrowser(chosen string, env []string) (string, error) {
	if chosen != "" {
		path, err := findProgram(chosen, env)
		if err != nil {
			return "", phrase.Errorf("%s is not a program: %w", chosen, ErrNoBrowser)
		}
		return path, nil
	}
	for _, candidate := range slices.Concat(browserNames, usualPlaces(env)) {
		if path, err := findProgram(candidate, env); err == nil {
			return path, nil
		}
	}
	return "", ErrNoBrowser
}

// findProgram takes a path, or a bare name to look for on the PATH of env.
func findProgram(name string, env []string) (string, error) {
	if filepath.Base(name) == name {
		return environ.LookPath(env, name)
	}
	return exec.LookPath(name)
}

func usualPlaces(env []string) (paths []string) {
	switch runtime.GOOS {
	case "darwin":
		for _, name := range []string{"Chromium", "Google Chrome", "Microsoft Edge"} {
			app := filepath.Join("/Applications", name+".app", "Contents", "MacOS", name)
			paths = append(paths, app, filepath.Join(environ.Get(env, "HOME"), app))
		}
	case "windows":
		for _, program := range []string{`Chromium\Application\chrome.exe`, `Google\Chrome\Application\chrome.exe`, `Microsoft\Edge\Application\msedge.exe`} {
			for _, variable := range []string{"ProgramFiles", "ProgramFiles(x86)", "LocalAppData"} {
				if dir := environ.Get(env, variable); dir != "" {
					paths = append(paths, filepath.Join(dir, program))
				}
			}
		}
	default:
		paths = []string{"/usr/bin/chromium", "/usr/bin/chromium-browser", "/opt/google/chrome/chrome", "/opt/microsoft/msedge/msedge", "/snap/bin/chromium"}
	}
	return paths
}
