package codex

import (
	"context"
	"os/exec"
	"runtime"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/workers/agentcli"
)

// ownSandboxTimeout bounds the trial of Codex's sandbox, which takes a fraction of a second.
const ownSandboxTimeout = 10 * time.Second

// sandboxFault matches the line in which Codex, or the bubblewrap that it runs, says why the sandbox cannot start.
var sandboxFault = text.Regexp(`(?im)^.*(bwrap|bubblewrap|namespace|landlock|seccomp).*$`)

// CheckOwnSandbox runs an empty command in Codex's sandbox. If Codex fails for another reason, such as a mistake
// in its settings, that is left for the run to report.
func (cli) CheckOwnSandbox(ctx context.Context, program string, s agentcli.Session) error {
	if runtime.GOOS != "linux" { // only there does it need more than the system always has
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, ownSandboxTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "sandbox", "--", "/bin/sh", "-c", ":")
	cmd.Dir, cmd.Env, cmd.WaitDelay = "/", s.Env, time.Second
	output, err := cmd.CombinedOutput()
	faults := sandboxFault().FindAll(output, -1)
	if failed := err != nil; failed && len(faults) > 0 {
		return api.Errorf(api.MissingTool, "Codex could run no command, since its own sandbox cannot start here (%s). "+
			"Allow user namespaces as `oyakata doctor` says, or give this worker `access: full`, or use another worker",
			text.Line(string(faults[len(faults)-1]), 200))
	}
	return nil
}
