package hub

import (
	"context"
	"runtime/debug"
	"slices"

	"oyakata/internal/phrase"
	"oyakata/internal/statedir"
	"oyakata/internal/workspace/copies"
)

// CheckBuild fails for a program that can run no hub. Go turns cgo off by itself where it finds no C
// compiler, and the build succeeds.
func CheckBuild() error {
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"}) {
		return phrase.Errorf("oyakata was built without cgo, so it has no SQLite and can run no hub: install a C compiler, and build it again with CGO_ENABLED=1")
	}
	return nil
}

// CanUseCopies returns an error that says what to do if the project's tasks cannot have private copies.
func CanUseCopies(ctx context.Context, env []string, root string, state statedir.Dir) error {
	return copies.Open(root, string(state), state.Merge(), func() copies.Settings { return copies.Settings{Env: env} }).Ready(ctx)
}
