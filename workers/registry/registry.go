// Package registry registers every kind of worker. Import it for that effect alone.
package registry

import (
	"oyakata/workers"
	"oyakata/workers/acp"
	"oyakata/workers/claude"
	"oyakata/workers/codex"
	"oyakata/workers/copilot"
	"oyakata/workers/gemini"
	"oyakata/workers/gemma"
	hermes "oyakata/workers/hermes/driver"
	"oyakata/workers/opencode"
	"oyakata/workers/qwen"
	"oyakata/workers/script"
	"oyakata/workers/ticket"
)

// Of two vendors' CLIs that are equally usable, the master auto takes the one that is listed first.
func init() {
	workers.Register(
		gemini.Driver(),
		claude.Driver(),
		codex.Driver(),
		qwen.Driver(),
		opencode.Driver(),
		copilot.Driver(),
		acp.Driver{},
		gemma.Driver{},
		hermes.Driver{},
		script.Shell{},
		script.Command{},
		ticket.Driver{},
	)
}
