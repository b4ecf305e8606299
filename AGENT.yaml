# oyakata's settings for its own repository. docs/configuration.md lists every key.
# After a change, run "oyakata reload" or start again.

# The agent that you talk to. auto prefers an agent CLI that is signed in; with none installed, a shell.
# To choose: gemini-cli, claude-code, codex-cli, qwen-code or shell.
master_agent: auto

# Without available_workers, the master may use every agent CLI found.

# Told to the master and to every worker.
project_goal: "Develop oyakata, a Go orchestrator in which one coding agent hands work to others"

# What each worker may do. Nobody is there to approve its actions, so grant them here.
#   access          read only looks; edit (the default) also changes the project's files;
#                   full runs any command, with your rights.
#   allow_commands  at edit, commands that it may also run.
#   network         at edit, true opens the network.
# workers:
#   claude:
#     access: edit
#     allow_commands: ["go test", "go vet"]
#     network: false

# Commands that the master can name to prove that a task is done.
checks:
  test: make test
