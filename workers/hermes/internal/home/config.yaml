# Hermes's settings. A key that is left out has its default; `hermes run --clear` restores them all.
# API keys and passwords go in .env beside this file, or in the environment.

ollama:
  api_base: "http://localhost:11434/api/chat"
  model: "gpt-oss:20b"
  retry: 3
  timeout_sec: 60            # the longest silence between two tokens
  # first_token_sec: 600     # the wait for the first token; ten times timeout_sec unless set
  # provider: "ollama"       # ollama, or openai (also for LM Studio); detected unless set
  # context: 16384           # the model's window, in tokens
  # tool_calling: false      # ask for structured replies by a tool call rather than in JSON mode

language: "ja"               # ja or en: reports and messages

research:
  strategy: "workflow"       # workflow or iterative
  query_count: 3             # workflow: queries in a round
  loops: 3                   # iterative: searches in all

validation:                  # workflow: rounds of checking the draft and searching again
  min_loops: 1
  max_loops: 3

search:
  min_sources: 3             # pages for each query
  max_sources: 8
  backend: "duckduckgo"      # duckduckgo, searxng, tavily, perplexity or brave; or a list to try in order
  # url: "http://localhost:8888"   # your SearXNG server
  allow_private_hosts: false # let results and redirects lead to private or loopback addresses
  cache_hours: 24            # how long a fetched page is reused; 0 turns the cache off

browser:
  mode: "auto"               # auto (for pages that need JavaScript), always or off
  # path: "/usr/bin/chromium"

container:
  runtime: "auto"            # where pages are parsed: auto, bubblewrap or none

logging:
  level: "INFO"              # DEBUG, INFO, WARNING or ERROR; the debug log always has everything
  log_dir: "~/.hermes/log"
  debug_log_dir: "~/.hermes/debug_log"

task:
  default_schedule: "manual" # a task waits for `hermes run --task-id ID`

cli:
  history_limit: 100         # the most runs that `hermes history` lists
