package gemini

import (
	"crypto/sha256"
	"encoding/json"
)

// maxCommands bounds the commands that are remembered.
const maxCommands = 1024

type digest = [sha256.Size]byte

// commands notices a shell command that gets no further. Gemini reports every command as a success, whatever
// its exit status, so a loop shows only in the output. The zero value is ready to use.
type commands struct {
	running map[digest]digest // the command of each call's id
	printed map[digest]digest // what each command printed last, since a file was last written
}

// start notes a call.
func (c *commands) start(call event) {
	if c.running == nil || len(c.running)+len(c.printed) >= maxCommands {
		c.running, c.printed = map[digest]digest{}, map[digest]digest{}
	}
	switch call.ToolName {
	case "write_file", "replace":
		clear(c.printed)
	case "run_shell_command":
		var arguments struct{ Command string }
		_ = json.Unmarshal(call.Parameters, &arguments) // Gemini itself fails a call that has none
		c.running[sha256.Sum256([]byte(call.ToolID))] = sha256.Sum256([]byte(arguments.Command))
	}
}

// repeats notes a call's result, and reports whether it is a command's that has printed the same before.
func (c *commands) repeats(result event) bool {
	id := sha256.Sum256([]byte(result.ToolID))
	command, isCommand := c.running[id]
	if !isCommand {
		return false
	}
	delete(c.running, id)
	before, now := c.printed[command], sha256.Sum256([]byte(result.Output))
	c.printed[command] = now
	return before == now
}
