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
  enable: [bodyclose, depguard, errorlint, forbidigo, nilerr, unconvert]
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
    forbidigo:
      forbid: [{pattern: '^fmt\.Errorf$', msg: "use phrase.Errorf, so that a person can read it in their language"}]
    # Imports go only down the layers of docs/architecture.md. Go itself keeps the rest out of cmd/internal.
    depguard:
      rules:
        foundations:
          list-mode: lax
          files: ["${base-path}/internal/**", "!${base-path}/internal/testkit/**", "!$test"]
          allow: [oyakata/internal/]
          deny: [{pkg: oyakata/, desc: a foundation imports nothing above it}]
        parts:
          files: ["${base-path}/{bulletin,policy,hooks,workers}/**", "!$test"]
          deny: [{pkg: oyakata/orchestrator, desc: a part is below the core}, {pkg: oyakata/mcpserver, desc: a face}, {pkg: oyakata/web, desc: a face}]
        core:
          files: ["${base-path}/orchestrator/**", "!$test"]
          deny: [{pkg: oyakata/mcpserver, desc: a face}, {pkg: oyakata/web, desc: a face}, {pkg: oyakata/workers/, desc: the core knows a kind only by its traits}]
        faces:
          list-mode: lax
          files: ["${base-path}/{mcpserver,web}/**", "!$test"]
          allow: [oyakata/orchestrator$, oyakata/internal/]
          deny: [{pkg: oyakata/, desc: "a face holds no rules, so it goes through the orchestrator"}]
        dispatch:
          files: ["${base-path}/cmd/internal/**", "!$test", "!**/fakeclock/main.go"]
          deny: [{pkg: oyakata/cmd/internal/dispatch, desc: "it acts in init, so only a main package may import it"}]
  exclusions:
    rules:
      # Only models and logs are given these packages' errors.
      - linters: [forbidigo]
        path: _test\.go$|^e2e/|^internal/(testkit|dist|phrase|sandbox/(mounts|pid1|proxy))/|^workers/(gemma/internal/|hermes/internal/extract/(serve|pdf))
