// Command oyakata lets one coding agent hand work to others.
package main

import (
	"os"

	"oyakata/cmd/internal/cli"
	_ "oyakata/cmd/internal/dispatch/sandbox"
	_ "oyakata/cmd/internal/dispatch/shim"
)

func main() { os.Exit(cli.Main(os.Args)) }
