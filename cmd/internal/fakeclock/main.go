//go:build e2e

// Command fakeclock is oyakata for tests that pass a night in a moment. Its clock is ahead by the duration
// in the file that FAKE_CLOCK names. Timers take no notice of that, as on a laptop that has slept.
package main

import (
	"os"
	"time"

	"oyakata/cmd/internal/cli"
	_ "oyakata/cmd/internal/dispatch/sandbox"
	_ "oyakata/cmd/internal/dispatch/shim"
	"oyakata/internal/clock"
)

func main() {
	clock.Now = func() time.Time {
		written, _ := os.ReadFile(os.Getenv("FAKE_CLOCK")) // until there is one, the clock is right
		ahead, _ := time.ParseDuration(string(written))
		return time.Now().Add(ahead)
	}
	os.Exit(cli.Main(os.Args))
}
