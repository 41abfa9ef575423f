GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.PHONY: build test lint demo

build:
	CGO_ENABLED=0 go build -o bin/beneath ./cmd/beneath

test:
	go test ./...

lint:
	$(GOLANGCI_LINT) run ./...

# The main job on example/, with a throwaway home directory.
demo: build
	@set -e; HOME=$$(mktemp -d); export HOME; trap 'rm -r "$$HOME"' EXIT; \
	run() { printf '\n$$ beneath %s\n' "$$*"; bin/beneath "$$@"; }; \
	run skills list --root example/skills; \
	run skills trust add example/dotfiles/commit-style; \
	run skills show commit-style --root example/skills
