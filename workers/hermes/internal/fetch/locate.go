package fetch

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
)

// findBrowser returns the program that the user chose, or else the first browser installed.
func findBrowser(chosen string, env environment) (string, error) {
	var candidates []string
	switch {
	case chosen == "":
		candidates = append(onPath(env, "chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome",
			"microsoft-edge", "microsoft-edge-stable", "msedge"), usualPlaces(env)...)
	case filepath.Base(chosen) == chosen:
		candidates = onPath(env, chosen)
	default:
		candidates = []string{chosen}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	if chosen != "" {
		return "", fmt.Errorf("%s is not a program: %w", chosen, ErrNoBrowser)
	}
	return "", ErrNoBrowser
}

func onPath(env environment, names ...string) (paths []string) {
	for _, name := range names {
		for _, dir := range filepath.SplitList(env.get("PATH")) {
			if filepath.IsAbs(dir) {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}

func usualPlaces(env environment) (paths []string) {
	switch runtime.GOOS {
	case "darwin":
		for _, name := range []string{"Chromium", "Google Chrome", "Microsoft Edge"} {
			app := filepath.Join("/Applications", name+".app", "Contents", "MacOS", name)
			paths = append(paths, app, filepath.Join(env.get("HOME"), app))
		}
	case "windows":
		for _, program := range []string{`Chromium\Application\chrome.exe`, `Google\Chrome\Application\chrome.exe`, `Microsoft\Edge\Application\msedge.exe`} {
			for _, variable := range []string{"ProgramFiles", "ProgramFiles(x86)", "LocalAppData"} {
				if dir := env.get(variable); dir != "" {
					paths = append(paths, filepath.Join(dir, program))
				}
			}
		}
	default:
		paths = []string{"/usr/bin/chromium", "/usr/bin/chromium-browser", "/opt/google/chrome/chrome", "/opt/microsoft/msedge/msedge", "/snap/bin/chromium"}
	}
	return paths
}
