// Command hermes researches a topic on the web with a local model, and checks its citations.
package main

import (
	"os"

	"oyakata/workers/hermes"
)

func main() { os.Exit(hermes.Main("hermes", nil, os.Args[1:])) }
