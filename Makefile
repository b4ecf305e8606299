GO      ?= go
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -X oyakata/internal/api.version=$(VERSION)

LINT_VERSION := v2.15.0
LINT         := .tools/golangci-lint-$(LINT_VERSION)/golangci-lint

# npm, in the dashboard's folder, on the Node that e2e/tools/install.sh pins.
NPM := PATH="$(CURDIR)/.tools/bin:$$PATH" npm --prefix web/ui
UI  := web/ui/node_modules/.installed

PREFIX ?= $(HOME)/.local

.PHONY: build help install dist run test e2e latest chaos bench bench-copies bench-quick eval recording ui lint clean

build: ## put the programs in bin/
	CGO_ENABLED=1 $(GO) build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/oyakata ./cmd/hermes
	ln -sf oyakata bin/start_master

help: ## list these targets
	@sed -n 's/^\([a-z0-9-]*\):.*## \(.*\)/\1\t\2/p' Makefile | expand -t 14

install: build ## the programs, completions and manual pages, under PREFIX
	internal/dist/stage.sh '$(DESTDIR)$(PREFIX:~/%=$(HOME)/%)'

dist: ## an archive and a .deb of stripped programs, with checksums, in dist/
	$(MAKE) build LDFLAGS='-s -w $(LDFLAGS)'
	internal/dist/pack.sh '$(VERSION)'

run: build ## start the master; without a terminal, run the example plan
	@if [ -t 0 ] && [ -t 1 ]; then bin/start_master; else \
		echo 'There is no terminal for a master, so this runs docs/example-plan.yaml.'; \
		bin/oyakata run docs/example-plan.yaml; fi

# Builds with the race detector leave out debugging data and optimise SQLite less, to compile sooner.
RACE_ENV   := CGO_CFLAGS=-O1
RACE_FLAGS := -race -gcflags=all=-dwarf=false -ldflags='-s -w'

# The start of a command that runs tests. It links the programs once, with the race detector, for all their packages.
PROGRAMS      = ./cmd/oyakata ./cmd/hermes
WITH_PROGRAMS = dir=$$(mktemp -d) && trap 'rm -rf "$$dir"' EXIT && \
	$(RACE_ENV) $(GO) build $(RACE_FLAGS) -tags e2e -o "$$dir/" $(PROGRAMS) && OYAKATA_TEST_PROGRAMS="$$dir"

# The tests in files with the build tag e2e, and their packages. Those of e2e/bench are benchmarks.
E2E_FILES    = $(shell grep -rl --include='*_test.go' --exclude-dir=node_modules --exclude-dir=bench '^//go:build.*e2e' *)
E2E_PACKAGES = $(addprefix ./,$(sort $(dir $(E2E_FILES))))
E2E_TESTS    = $(shell sed -n 's/^func \(Test[A-Za-z0-9_]*\).*/\1/p' $(E2E_FILES) | paste -sd '|' -)

test: ## the unit tests and the quick end-to-end suites; needs only Go, a C compiler and git; vet is left to lint
	$(WITH_PROGRAMS) GORACE=atexit_sleep_ms=0 $(RACE_ENV) $(GO) test $(RACE_FLAGS) -vet=off -count=1 -parallel 4 -timeout 30m ./...

e2e: PROGRAMS += ./cmd/internal/fakeclock
e2e: $(UI) ## drives the vendors' real CLIs and a real Ollama, which it installs in .tools/; needs npm, rustup, micromamba and the packages in .ci/run
	e2e/tools/install.sh
	e2e/tools/projects.sh
	e2e/tools/conda.sh ollama
	@$(WITH_PROGRAMS) $(GO) test -tags e2e -vet=off -count=1 -p 1 -parallel 4 -timeout 60m -run '^($(E2E_TESTS))$$' $(E2E_PACKAGES)

latest: PROGRAMS += ./cmd/internal/fakeclock
latest: ## the CLIs' suites against their newest releases, to find drift; the next `make e2e` puts the pinned ones back
	e2e/tools/install.sh latest
	@$(WITH_PROGRAMS) $(GO) test -tags e2e -vet=off -count=1 -p 1 -parallel 4 -timeout 60m ./e2e/agents ./e2e/sandbox ./e2e/team

bench: bench-copies ## ratios beside peers, in about half an hour; needs what e2e does, and Debian's task-spooler and tmux
	e2e/tools/install.sh
	e2e/tools/conda.sh pueue
	$(GO) test -tags e2e -run '^$$' -bench . -benchtime 1x -timeout 60m ./e2e/bench/peers
	$(GO) test -tags e2e -run '^$$' -bench . -benchtime 7x -timeout 30m ./e2e/bench

bench-copies: ## only private copies, beside git worktree add; needs npm, bubblewrap and 3 GB of disk
	e2e/tools/install.sh
	$(GO) test -tags e2e -run '^$$' -bench . -benchtime 1x -timeout 30m ./e2e/bench/copies

bench-quick: ## only the start beside tmux, and submitting behind a backlog; needs tmux
	$(GO) test -tags e2e -run '^$$' -bench 'BesideTmux|Backlog' -benchtime 1x -timeout 20m ./e2e/bench/peers

eval: ## both built-in agents on a real model, or one part with ONLY=Gemma, Peer, Structure or Hermes; for your own: make eval URL=127.0.0.1:11434 MODEL=gemma3
	$(if $(URL),,e2e/tools/install.sh && e2e/tools/conda.sh ollama && e2e/tools/eval-model.sh)
	$(GO) test -tags eval -count=1 -timeout 8h -v ./e2e/eval -run '$(or $(ONLY),$(if $(URL),Gemma|Structure|Hermes))' -url '$(URL)' -model '$(MODEL)'

chaos: ## the chaos test at 10,000 kills, in one to two hours, with tasks in place and in private copies; needs bubblewrap
	$(GO) test -tags e2e -count=1 -timeout 3h -v -run TestChaosWithCopies ./e2e/faults -kills 10000

recording: ## record docs/loop.svg again, from the commands of docs/guide.md
	e2e/tools/install.sh
	$(GO) test -tags e2e -count=1 ./e2e/team -run TestTheGuidesCommands -recording '$(CURDIR)/docs/loop.svg'

ui: $(UI) ## rebuild web/openapi.json from the routes, and the dashboard's bundle from its source
	$(GO) test ./web -run OpenAPI -update
	$(NPM) run --silent build

$(UI): web/ui/package-lock.json
	e2e/tools/install.sh
	$(NPM) ci --ignore-scripts --no-audit --no-fund --loglevel=error
	touch $@

# What is only checked, and never run, compiles sooner without optimisation.
UNOPTIMISED := -gcflags='all=-N -l -dwarf=false'

lint: $(LINT) $(UI) ## golangci-lint, ESLint and tsc, and builds for macOS and Windows
	$(NPM) run --silent lint
	$(LINT) run
	CGO_ENABLED=0 GOOS=darwin $(GO) vet $(UNOPTIMISED) ./cmd/...
	CGO_ENABLED=0 GOOS=windows $(GO) build $(UNOPTIMISED) -o /dev/null ./cmd/hermes

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

clean: ## remove what was built or installed here
	rm -rf bin dist .tools web/ui/node_modules
