GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
FUZZTIME ?= 30s
FUZZFLAGS ?=

.PHONY: build test lint demo fuzz escape-table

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

# Each target in turn, for FUZZTIME.
fuzz:
	@set -e; targets=$$(go test ./fuzz -list '^Fuzz'); for target in $$(echo "$$targets" | grep '^Fuzz'); do \
		echo "$$target"; go test ./fuzz -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $(FUZZFLAGS); \
	done

escape-table:
	go test ./fuzz -count 1 -run TestSuiteCatchesUnsafeReaders -table ../docs/fuzzing.md
