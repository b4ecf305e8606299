package config

import (
	"fmt"
	"strings"
)

// Template returns the commented AGENT.yaml that `oyakata init` writes, given the kinds of the
// vendors' CLIs that are installed. It states only defaults, and leaves available_workers
// commented out, so that the file also works on a machine with other CLIs.
func Template(found []string) string {
	installed := "No agent CLI was found when this file was written."
	available := "shell"
	workers := "# workers:\n#   NAME:                  # an agent CLI; `oyakata doctor` lists them\n#     access: edit\n" +
		"#     allow_commands: [\"make test\"]\n#     network: false\n"
	if len(found) > 0 {
		available = strings.Join(found, ", ")
		installed = "Found when this file was written: " + available + "."
		workers = "# workers:\n"
		for _, kind := range found {
			workers += "#   " + kind + ":\n#     access: edit\n#     allow_commands: [\"make test\"]\n#     network: false\n"
		}
	}
	return fmt.Sprintf(template, installed, available, workers)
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
#   access          read only looks; edit (the default) also changes the project's files;
#                   full runs any command, with your rights.
#   allow_commands  at edit, commands that it may also run, such as your tests.
#   network         at edit, true opens the network.
# The last two hold as far as each CLI can enforce them.
%s#   lint:                  # any program: the prompt on stdin, the result on stdout
#     command: [./scripts/lint-agent]

# Commands that prove that a task is done. The master names one, or you do with --check.
# checks:
#   test: make test

# With shared, workers edit this folder. With worktree, each task gets a git worktree of its own.
# workspace: shared

# limits:
#   concurrency: 4         # tasks at once
#   timeout: 30m           # for each task
#   daily_budget_usd: 0    # 0: no budget

# For longer notes to the agents, end the settings with a line of three dashes and write
# Markdown below it.
`
