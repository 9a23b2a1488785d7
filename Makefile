export CGO_ENABLED := 0

# Installs the named tools (all if none), and exports where they are.
use = vars=$$(bash .ci/tools $(1)) && eval "$$vars"
TEST_TOOLS := claude codex temporal weed chromium tmux
E2E := go test -count=1 -timeout 2h -v

.PHONY: help build test lint tools ci chaos load bench histories dist

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## /{ printf "  %-10s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/hankloom
	go build -o bin/hankloom ./cmd/hankloom

dist: ## Build the release archives, in dist/
	bash .ci/dist

test: ## Run the tests; those that need a program from "tools" skip unless its variable is set
	go test -timeout 30m ./...

lint: ## Run the linters and the workflow determinism check
	$(call use,golangci-lint) && "$$GOLANGCI_LINT" run --allow-serial-runners ./...
	go vet ./...
	$(call use,workflowcheck) && "$$WORKFLOWCHECK" ./workflows

tools: ## Install the pinned tools, and print the variables that name them
	@bash .ci/tools

ci: ## Run every check and every test, as CI does
	bash .ci/run

chaos: ## Kill runs 500 times, and check what they end with
	$(call use,$(TEST_TOOLS)) && HANKLOOM_TEST_KILLS=500 $(E2E) -run '^TestChaos$$' ./e2e

load: ## Run 200 hanks through a pool
	$(call use,$(TEST_TOOLS)) && HANKLOOM_TEST_HANKS=200 $(E2E) -run '^TestLoad$$' ./e2e

bench: build ## Measure bin/hankloom against its targets; ROWS='Step|Seal' picks some
	cd bench && go test -timeout 2h -run '^$$' -benchtime 1x -bench '^Benchmark($(or $(ROWS),.*))$$' $(ARGS)

histories: ## Save the workflow histories that the replay tests read
	$(call use,$(TEST_TOOLS)) && HANKLOOM_TEST_SAVE=1 $(E2E) -run '^TestSavedHistories$$' ./e2e
