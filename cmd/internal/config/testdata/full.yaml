master_agent: {name: qwen-code, base_url: "http://127.0.0.1:11434/v1", model: "gpt-oss:20b"}
available_workers: [gemini, gemma, hermes, lint]
project_goal: "Webサイトからデータを取得するアプリを開発する"

workers:
  gemini:
    model: gemini-2.5-flash
    access: edit
    allow_commands: ["go test"]
    network: true
    price: {input: 0.3, output: 2.5}
    fallback: [gemma]
    concurrency: 3
    timeout: 20m
  gemma: {provider: lmstudio, base_url: "http://127.0.0.1:1234", model: "gpt-oss:20b", context: 32768}
  hermes: {search: searxng, search_url: "http://127.0.0.1:8888"}
  lint: {kind: command, command: [./scripts/lint-agent], locality: local, env: {LEVEL: Strict}, network: ["*.example.com", "localhost:5432"]}

limits: {concurrency: 2, timeout: 1h, stall: 5m, memory: 2GiB, processes: 64, log_size: 1MiB,
         daily_budget_tokens: 1000000, daily_budget_usd: 2.5}
workspace: worktree
setup: make generate
sandbox: {read: [~/datasets], write: [../shared]}
checks:
  test: "go test ./..."
recovery:
  timeout: retry
  lost: escalate_to_human
  retries: 0
  backoff: 1s
  question_timeout: 2m
  permission_timeout: 30s
hooks:
  - on: task.needs_review
    run: ./scripts/page-me
  - {on: [task.*, "*"], run: cat, timeout: 5}
cluster: {listen: "127.0.0.1:4222"}
menu_key: ctrl+g
language: ja

security_policy:
  data_classification:
    - type: "personal_info"
      allowed_workers: ["gemma"]  # ローカルのみ
      paths: ["data/customers/**"]
      detect: [my_number, card]
      patterns: ['C-\d{6}']
    - type: "public"
      allowed_workers: ["gemini", "gemma"]
  isolation: off
  audit_log:
    retention_days: 30
    log_level: "WARN"
