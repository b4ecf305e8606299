package config

import (
	"fmt"
	"strings"
)

// Template returns the commented AGENT.yaml that `oyakata init` writes, given the kinds of the
// vendors' CLIs that are installed, and the project's test command if one was found. It otherwise states only
// defaults, and leaves available_workers commented out, so that the file also works on a machine with other CLIs.
func Template(found []string, testCommand string) string {
	checks := "# checks:\n#   test: make test\n# check: test\n"
	if testCommand != "" {
		checks = "checks:\n  test: " + testCommand + "\ncheck: test\n"
	}
	installed := "No agent CLI was found when this file was written."
	available := "shell"
	const entry = "#     access: edit\n#     network: [packages.example.com, \"localhost:5432\"]\n"
	workers := "# workers:\n#   NAME:                  # an agent CLI; `oyakata doctor` lists them\n" + entry
	if len(found) > 0 {
		available = strings.Join(found, ", ")
		installed = "Found when this file was written: " + available + "."
		workers = "# workers:\n"
		for _, kind := range found {
			workers += "#   " + kind + ":\n" + entry
		}
	}
	return fmt.Sprintf(template, installed, available, workers, checks)
}

const template = `# oyakata's settings for this project. Every key is optional.
# After a change, run "oyakata reload" or start again and confirm it.

# The agent that you talk to. auto prefers an agent CLI that is signed in; with none installed, a shell.
# %s
master_agent: auto

# The workers that the master may use. Without this key: every agent CLI found, those under
# workers, and gemma (for code) and hermes (for research) if a local model server answers.
# shell runs any script, so an agent gets it only if it is listed.
# available_workers: [%s]

# Told to the master and to every worker.
project_goal: ""

# What each worker may do. Nobody is there to approve its actions, so grant them here.
#   access   edit, the default for agents, runs any command in a sandbox, and changes the project's files;
#            read does the same, and keeps nothing; full runs unconfined, with your rights.
#   network  the hosts that its sandbox reaches beside its model's, or true for all.
# "oyakata doctor" says whether this machine has a sandbox.
%s#   lint:                  # any program: the prompt on stdin, the result on stdout
#     command: [./scripts/lint-agent]
#   mine:                  # any agent that speaks the Agent Client Protocol
#     kind: acp
#     command: [my-agent, acp]

# Commands that prove that a task is done. The master names one, or you do with --check.
# check is the one for every task that changes files and names none.
%s
# How often a failed check or review goes back to the worker before you are asked.
# fix: 0

# With auto, the default for agents, a task works in a private copy, and its changes land when it is done.
# With worktree they wait for "oyakata accept". With shared, it edits this folder.
# workspace: auto

# Runs in each new copy, before the worker.
# setup: make generate

# What a sandbox shows beside the project, the system and your toolchains.
# sandbox:
#   read: [~/datasets]
#   write: []

# limits:
#   concurrency: 4         # tasks at once
#   timeout: 30m           # for each task
#   stall: 10m             # with no sign of work, until an agent is interrupted
#   daily_budget_usd: 0    # 0: no budget

# For longer notes to the agents, end the settings with a line of three dashes and write
# Markdown below it.
`
