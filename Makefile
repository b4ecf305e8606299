GO      ?= go
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -X oyakata/internal/api.version=$(VERSION)

LINT_VERSION := v2.15.0
LINT         := .tools/golangci-lint-$(LINT_VERSION)/golangci-lint

.PHONY: build run test e2e chaos lint clean

build: ## put the programs in bin/
	CGO_ENABLED=1 $(GO) build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

run: build ## start the master; without a terminal, run the example plan
	@if [ -t 0 ] && [ -t 1 ]; then bin/start_master; else \
		echo 'There is no terminal for a master, so this runs docs/example-plan.yaml.'; \
		bin/oyakata run docs/example-plan.yaml; fi

test: ## needs only Go, a C compiler and git
	$(GO) test -race -count=1 ./...

e2e: ## drives the vendors' real CLIs, which it installs in .tools/
	e2e/tools/install.sh
	$(GO) test -tags e2e -count=1 -p 1 -timeout 30m ./e2e/agents ./e2e/team
	$(GO) test -tags e2e -count=1 -run 'Disk|Service|Systemd' ./e2e/faults

chaos: ## the chaos test at full length
	$(GO) test -count=1 -timeout 60m -v -run TestChaos ./e2e/faults -kills 1000

lint: $(LINT)
	$(LINT) run
	CGO_ENABLED=0 GOOS=darwin $(GO) vet ./cmd/...

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

clean:
	rm -rf bin .tools
