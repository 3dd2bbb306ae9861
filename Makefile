PREFIX ?= /usr/local
PROGRAMS := $(notdir $(wildcard cmd/*))
ROUTER_PROGRAMS := uapi apply-confirm
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags='-s -w'
# On a router, inlining is worth its size only in the runtime.
BUILD_SMALL := $(BUILD) -tags nethttpomithttp2 -gcflags=all=-l -gcflags=runtime= -gcflags=internal/...= -gcflags=sync/...=
GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := .tools/$(GOLANGCI_LINT_VERSION)/golangci-lint
SANDBOX := CGO_ENABLED=0 go run -trimpath ./test/cmd/sandbox

.PHONY: build install demo sandbox sandbox-stop test race bench e2e lint docs clean

build:
	$(BUILD_SMALL) -o bin/ $(addprefix ./cmd/,$(ROUTER_PROGRAMS))
	$(BUILD) -o bin/ $(addprefix ./cmd/,$(filter-out $(ROUTER_PROGRAMS),$(PROGRAMS)))

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 0755 $(addprefix bin/,$(PROGRAMS)) "$(DESTDIR)$(PREFIX)/bin"
	ln -sf uapi "$(DESTDIR)$(PREFIX)/bin/uapi-token"

demo: build
	@$(SANDBOX) demo

sandbox: build
	@$(SANDBOX) start

sandbox-stop:
	@$(SANDBOX) stop

# -count=1: the test cache does not see the sources of programs that tests build.
# Most tests wait on deadlines, not on the processor, so many can run at once.
TEST := go test -count=1 -parallel 8

test:
	$(TEST) ./...

# Needs a C compiler. The programs under test are built with the detector too.
race:
	$(TEST) -race -timeout 20m ./...

# Each benchmark takes turns with its baseline, and reports their ratio.
bench: build
	UAPI_TEST_BIN="$(CURDIR)/bin" go test -run '^$$' -bench . -benchtime 1x ./test

# Needs root and the programs that .ci/run installs.
e2e:
	$(TEST) -tags e2e -run '^TestE2E' -timeout 30m ./test

lint: $(GOLANGCI_LINT)
	go vet -tags e2e ./...
	$(GOLANGCI_LINT) run
	git grep -lE '^#! ?/(usr/)?bin/(env )?(ba)?sh' -- ':!*.go' ':!*.md' ':!*.txtar' | xargs shellcheck

$(GOLANGCI_LINT):
	GOBIN="$(CURDIR)/$(dir $@)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

docs:
	go test ./resources -run TestReferenceIsCurrent -update

clean: sandbox-stop
	rm -rf bin dist
