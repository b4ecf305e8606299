package hub

import (
	"context"

	"oyakata/cmd/internal/config"
	"oyakata/internal/agentcli"
	"oyakata/internal/sandbox"
	"oyakata/internal/statedir"
	"oyakata/internal/workspace/worktree"
)

// ExamineCLI is agentcli.Examine for a worker, as a hub would run it. It finds nothing to say of a
// kind that is no vendor's CLI.
func ExamineCLI(ctx context.Context, cfg *config.Config, name string, env []string, root string) (version string, caveats []string, err error) {
	w := worker(cfg, name, env)
	cli, ok := agentcli.Lookup(w.Kind)
	if !ok {
		return "", nil, nil
	}
	program, err := w.Program(env, root)
	if err != nil {
		return "", nil, err
	}
	return agentcli.Examine(ctx, cli, program, agentcli.Session{WorkDir: root, Env: w.Environ(env), BaseURL: w.BaseURL})
}

// CanUseWorktrees says what to do if the project's tasks cannot have them.
func CanUseWorktrees(ctx context.Context, env []string, root string, state statedir.Dir) error {
	return worktree.Open(root, state.Merge(), func() []string { return env }).Ready(ctx)
}

// CanSandbox says what to do if bubblewrap cannot confine a task here.
func CanSandbox(env []string) error { return sandbox.Available(env) }
