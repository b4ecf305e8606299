// Command oyakata lets one coding agent hand work to others.
package main

import (
	"os"

	"oyakata/cmd/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
