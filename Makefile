# One set of Go flags everywhere lets one compile of client-go serve every target.
export CGO_ENABLED := 0
export GOFLAGS += -buildvcs=false -tags=grpcnotrace
LAB_TAGS := grpcnotrace,lab
LONG_TAGS := $(LAB_TAGS),long
CLUSTER_TEST := go test -count=1 -parallel 6
# The probes' tests need root, and the HTML page's need Chromium.
CLUSTER_PACKAGES := ./test/... ./signals ./internal/cli
# Those left out have targets of their own.
FULL_PACKAGES = $(filter-out %/soak %/kernels %/scale,$(shell go list -tags $(LONG_TAGS) $(CLUSTER_PACKAGES)))

OLD_KUBERNETES := 1.29.4 1.25.3
OLD_CLUSTER_TEST := LAB_CONTAINERD=1.7.36 $(CLUSTER_TEST) -timeout 30m
# These long tests show what differs on an old cluster.
OLD_LONG_TESTS := TestSurgeNeedsThePolicyOrConsent|TestKeeperTellsOfAPowerCut|TestAnotherSubscriberKeepsTheRuntimesEvents
FUZZTIME := 1m

GOLANGCI_LINT_VERSION := 2.16.0
HELM_VERSION := 4.2.0
ACTIONLINT_VERSION := 1.7.12

CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)
LINT_DIR := $(CACHE)/lastcall-lint/$(GOLANGCI_LINT_VERSION)
HELM_DIR := $(CACHE)/lastcall-helm/$(HELM_VERSION)
ACTIONLINT_DIR := $(CACHE)/lastcall-actionlint/$(ACTIONLINT_VERSION)
# Set this to the path of your own helm to do without conda-forge's.
HELM ?= $(HELM_DIR)/bin/helm
CONDA = $(or $(shell command -v micromamba || command -v mamba || command -v conda),\
	$(error $(@F) comes from conda-forge: put micromamba, mamba or conda on PATH))
CONDA_INSTALL = $(CONDA) create --yes --prefix $(@D:/bin=) --override-channels --channel conda-forge

VERSION = $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo v0.0.0-dev)
REPOSITORY := lastcall.dev/lastcall
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: build image dist helm deploy demo lab bench generate lint fuzz
.PHONY: test test-unit test-cluster test-long test-in-turn test-full test-soak test-kernels test-scale

# Only the plugin: the other programs run from the image.
build:
	go build -ldflags='-s -w -X github.com/lastcall-dev/lastcall/internal/version.release=$(VERSION)' -o bin/ ./cmd/kubectl-lastcall
	cp hack/dist/kubectl_complete-lastcall bin/

# ARCH is amd64 or arm64; the default is this machine's.
image:
	go run ./hack/image $(if $(ARCH),--arch='$(ARCH)')

# make dist [VERSION=v1.2.3] [REPOSITORY=registry.example/lastcall] [PLATFORMS=linux/amd64] [HOMEPAGE=https://github.com/OWNER/NAME]
dist: $(HELM)
	@go run ./hack/dist --version='$(VERSION)' --repository='$(REPOSITORY)' --platforms='$(PLATFORMS)' --helm='$(HELM)' \
		$(if $(HOMEPAGE),--home='$(HOMEPAGE)')

# Prints the path, for the tests.
helm: $(HELM)
	@echo $(HELM)

# make deploy IMAGE=registry.example/lastcall:v1 [PULL_SECRET=[NAMESPACE/]NAME] [NODE_SELECTOR=key=value,...]
#   [AGENT_ENV=NAME=value,...] [SURGE=off|confined|unconfined] [ARCH=amd64,arm64] [TIMEOUT=5m]
deploy:
	@go run ./hack/deploy --image='$(IMAGE)' --pull-secret='$(PULL_SECRET)' --surge='$(SURGE)' \
		$(if $(NODE_SELECTOR),--node-selector='$(NODE_SELECTOR)') $(if $(AGENT_ENV),--env='$(AGENT_ENV)') \
		$(if $(ARCH),--arch='$(ARCH)') $(if $(TIMEOUT),--timeout='$(TIMEOUT)')

demo:
	@go run ./test/cmd/demo

# NTH, if set, reaches the benchmark through its environment.
bench:
	go run ./test/bench $(BENCH_FLAGS)

lab: $(HELM)
	@go run ./test/cmd/lab install

# The compilers go first, since they would starve the nodes of the cluster tests.
test:
	go build ./...
	CGO_ENABLED=1 go build -race ./...
	@$(MAKE) --no-print-directory --jobs=2 --keep-going test-unit test-cluster

# The race detector needs cgo.
test-unit:
	CGO_ENABLED=1 nice go test -race -count=1 ./...

test-cluster: lab
	$(CLUSTER_TEST) -timeout 30m -tags $(LAB_TAGS) $(CLUSTER_PACKAGES)

# The soak mostly waits, so it runs beside the others. They would starve each other, and take turns.
test-long: lab
	@$(MAKE) --no-print-directory --jobs=2 --keep-going test-soak test-in-turn

test-in-turn:
	@failed=; for target in test-scale test-full $(OLD_KUBERNETES:%=test-on-%) test-kernels; do \
		$(MAKE) --no-print-directory $$target || failed="$$failed $$target"; \
	done; test -z "$$failed" || { echo "Failed:$$failed" >&2; false; }

test-full: lab
	$(CLUSTER_TEST) -timeout 2h -tags $(LONG_TAGS) $(FULL_PACKAGES)

test-on-%:
	LAB_KUBERNETES=$* $(OLD_CLUSTER_TEST) -tags $(LAB_TAGS) ./test/e2e ./test/lab
	LAB_KUBERNETES=$* $(OLD_CLUSTER_TEST) -tags $(LONG_TAGS) -run '$(OLD_LONG_TESTS)' ./test/e2e

test-soak test-kernels test-scale: test-%:
	$(CLUSTER_TEST) -v -timeout 1h -tags $(LONG_TAGS) ./test/$*

# Go runs one fuzzer at a time.
fuzz:
	@git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		go test -run='^$$' -fuzz="^$$name\$$" -fuzztime=$(FUZZTIME) "./$${file%/*}" || exit; \
	done

# Needs clang, llvm and libbpf's headers.
generate: $(HELM)
	hack/chart/generate $(HELM)
	go generate ./...

# The linter's cache holds absolute paths, so two checkouts cannot share one.
lint: $(LINT_DIR)/bin/golangci-lint $(HELM) $(ACTIONLINT_DIR)/bin/actionlint
	$(HELM) lint --strict --quiet deploy/chart
	$(ACTIONLINT_DIR)/bin/actionlint
	go vet -tags $(LONG_TAGS) ./...
	GOLANGCI_LINT_CACHE='$(LINT_DIR)/cache$(CURDIR)' $< run ./...

# Built here, because it refuses code for a newer Go than the one that built it.
$(LINT_DIR)/bin/golangci-lint:
	GOBIN='$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)

$(HELM_DIR)/bin/helm:
	$(CONDA_INSTALL) kubernetes-helm=$(HELM_VERSION)

$(ACTIONLINT_DIR)/bin/actionlint:
	$(CONDA_INSTALL) actionlint=$(ACTIONLINT_VERSION)
