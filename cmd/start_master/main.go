// Command start_master runs the master in this terminal, as `oyakata start` does. It is the
// oyakata program, which goes by the name that it was run under. Make installs it as a link, and this
// folder is for `go install`, which cannot make one.
package main

import (
	"os"

	"oyakata/cmd/internal/cli"
	_ "oyakata/cmd/internal/dispatch/sandbox"
	_ "oyakata/cmd/internal/dispatch/shim"
)

func main() { os.Exit(cli.Main(os.Args)) }
