// Command start_master runs the master in this terminal, as `oyakata start` does.
package main

import (
	"os"

	"oyakata/cmd/internal/cli"
)

func main() { os.Exit(cli.StartMaster(os.Args)) }
