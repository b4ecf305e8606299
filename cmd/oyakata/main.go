// Command oyakata lets one coding agent hand work to others.
package main

import (
	"os"

	"oyakata/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
