version: "2"
run:
  build-tags: [e2e, eval]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable: [bodyclose, depguard, errorlint, nilerr, unconvert]
  settings:
    errcheck:
      exclude-functions:
        - (*os.File).Close
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (net.Listener).Close
        - (*database/sql.DB).Close
        - (*database/sql.Rows).Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    # Which of our packages each may import; docs/architecture.md gives the reasons.
    depguard:
      rules:
        leaves:
          list-mode: lax
          files: ["${base-path}/internal/api/*.go", "${base-path}/internal/statedir/*.go", "${base-path}/internal/text/*.go", "${base-path}/internal/runlog/*.go", "${base-path}/internal/yamlfile/*.go", "${base-path}/internal/agentcli/*.go", "${base-path}/internal/workspace/worktree/*.go", "${base-path}/internal/workspace/outbox/*.go", "${base-path}/internal/workspace/parcel/*.go", "${base-path}/internal/llm/*.go", "${base-path}/internal/sandbox/*.go", "${base-path}/internal/client/*.go", "${base-path}/bulletin/*.go", "${base-path}/policy/*.go", "!$test"]
          allow: [oyakata/internal/api$, oyakata/internal/statedir$, oyakata/internal/text$, oyakata/internal/gitrepo$]
          deny: &ours [{pkg: oyakata, desc: this package may not import that one}]
        config:
          list-mode: lax
          files: ["${base-path}/internal/config/*.go", "${base-path}/internal/plan/*.go", "!$test"]
          allow: [oyakata/internal/yamlfile$, oyakata/internal/api$, oyakata/internal/statedir$, oyakata/internal/text$, oyakata/internal/gitrepo$]
          deny: *ours
        shim:
          list-mode: lax
          files: ["${base-path}/internal/shim/*.go", "!$test"]
          allow: [oyakata/internal/runlog$, oyakata/internal/api$, oyakata/internal/statedir$, oyakata/internal/text$, oyakata/internal/gitrepo$]
          deny: *ours
        hooks:
          list-mode: lax
          files: ["${base-path}/hooks/*.go", "!$test"]
          allow: [oyakata/hooks/internal, oyakata/internal/runlog$, oyakata/internal/shim$, oyakata/internal/api$, oyakata/internal/statedir$, oyakata/internal/text$, oyakata/internal/gitrepo$]
          deny: *ours
        workers:
          list-mode: lax
          files: ["${base-path}/workers/*.go", "!$test"]
          allow: [oyakata/internal/agentcli$, oyakata/internal/sandbox$, oyakata/internal/runlog$, oyakata/internal/shim$, oyakata/internal/api$, oyakata/internal/statedir$, oyakata/internal/text$, oyakata/internal/gitrepo$]
          deny: *ours
        gemma:
          list-mode: lax
          files: ["${base-path}/workers/gemma/*.go", "${base-path}/workers/gemma/**/*.go", "!$test"]
          allow: [oyakata/workers/gemma/internal, oyakata/internal/llm$, oyakata/internal/sandbox$, oyakata/internal/api$, oyakata/internal/statedir$, oyakata/internal/text$, oyakata/internal/gitrepo$]
          deny: *ours
        hermes:
          list-mode: lax
          files: ["${base-path}/workers/hermes/*.go", "${base-path}/workers/hermes/**/*.go", "!$test"]
          allow: [oyakata/workers/hermes/internal, oyakata/internal/llm$, oyakata/internal/sandbox$, oyakata/internal/yamlfile$, oyakata/internal/api$, oyakata/internal/text$, oyakata/internal/gitrepo$]
          deny: *ours
        orchestrator:
          list-mode: lax
          files: ["${base-path}/orchestrator/*.go", "!$test"]
          allow: [oyakata/bulletin$, oyakata/hooks$, oyakata/policy$, oyakata/workers$, oyakata/internal/runlog$, oyakata/internal/workspace/worktree$, oyakata/internal/workspace/outbox$, oyakata/internal/api$, oyakata/internal/statedir$, oyakata/internal/text$, oyakata/internal/gitrepo$]
          deny: *ours
        cluster:
          list-mode: lax
          files: ["${base-path}/workers/node/*.go", "!$test"]
          allow: [oyakata/policy$, oyakata/workers$, oyakata/internal/workspace/parcel$, oyakata/internal/runlog$, oyakata/internal/api$, oyakata/internal/statedir$, oyakata/internal/text$, oyakata/internal/gitrepo$]
          deny: *ours
        faces:
          list-mode: lax
          files: ["${base-path}/mcpserver/*.go", "${base-path}/web/*.go", "!$test"]
          allow: [oyakata/orchestrator$, oyakata/internal/api$, oyakata/internal/statedir$, oyakata/internal/text$, oyakata/internal/gitrepo$]
          deny: *ours
        hub:
          list-mode: lax
          files: ["${base-path}/internal/hub/*.go", "!$test"]
          allow: [oyakata/hooks$, oyakata/mcpserver$, oyakata/orchestrator$, oyakata/policy$, oyakata/web$, oyakata/workers$, oyakata/workers/hermes$, oyakata/internal/agentcli$, oyakata/workers/node$, oyakata/cmd/internal/config$, oyakata/internal/llm$, oyakata/internal/sandbox$, oyakata/internal/workspace/worktree$, oyakata/internal/api$, oyakata/internal/statedir$, oyakata/internal/text$, oyakata/internal/gitrepo$]
          deny: *ours
        terminal:
          list-mode: lax
          files: ["${base-path}/internal/terminal/*.go", "${base-path}/internal/terminal/menu/*.go", "!$test"]
          allow: [oyakata/internal/agentcli$, oyakata/internal/sandbox$, oyakata/cmd/internal/client$, oyakata/cmd/internal/terminal/menu$, oyakata/internal/api$, oyakata/internal/statedir$, oyakata/internal/text$, oyakata/internal/gitrepo$]
          deny: *ours
        cli:
          list-mode: lax
          files: ["${base-path}/internal/cli/*.go", "!$test"]
          allow: [oyakata/cmd/internal/client$, oyakata/cmd/internal/config$, oyakata/cmd/internal/hub$, oyakata/cmd/internal/plan$, oyakata/workers/gemma$, oyakata/workers/hermes$, oyakata/internal/shim$, oyakata/cmd/internal/terminal$, oyakata/internal/api$, oyakata/internal/statedir$, oyakata/internal/text$, oyakata/internal/gitrepo$]
          deny: *ours
        main:
          list-mode: lax
          files: ["${base-path}/cmd/*/*.go", "!$test"]
          allow: [oyakata/cmd/internal/cli$, oyakata/workers/hermes$, oyakata/internal/api$, oyakata/internal/statedir$, oyakata/internal/text$, oyakata/internal/gitrepo$]
          deny: *ours
