# oyakata's settings for its own repository. docs/configuration.md lists every key.
# After a change, run "oyakata reload" or start again.

# The agent that you talk to. auto prefers an agent CLI that is signed in; with none installed, a shell.
# To choose: gemini-cli, claude-code, codex-cli, qwen-code, opencode, copilot-cli or shell.
master_agent: auto

# Without available_workers, the master may use every agent CLI found.

# Told to the master and to every worker.
project_goal: "Develop oyakata, a Go orchestrator in which one coding agent hands work to others"

# What each worker may do. Nobody is there to approve its actions, so grant them here.
#   access   edit, the default for agents, runs any command in a sandbox, and changes the project's files;
#            read does the same, and keeps nothing; full runs unconfined, with your rights.
#   network  the hosts that its sandbox reaches beside its model's, or true for all.
# workers:
#   claude:
#     access: edit
#     network: [proxy.golang.org, sum.golang.org]

# Commands that the master can name to prove that a task is done.
checks:
  test: make test
