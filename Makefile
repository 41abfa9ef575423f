GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
MODULES := . adapters/adk adapters/eino bench
FUZZTIME ?= 30s

.PHONY: build test lint demo fuzz escape-table

build:
	CGO_ENABLED=0 go build -o bin/beneath ./cmd/beneath

test:
	go test ./...

lint:
	set -e; for module in $(MODULES); do (cd $$module && $(GOLANGCI_LINT) run ./...); done

# The main job on example/, with a throwaway home directory.
demo: build
	@set -e; HOME=$$(mktemp -d); export HOME; trap 'rm -r "$$HOME"' EXIT; \
	run() { printf '\n$$ beneath %s\n' "$$*"; bin/beneath "$$@"; }; \
	run skills list --root example/skills; \
	run skills trust add example/dotfiles/commit-style; \
	run skills show commit-style --root example/skills

# Each target in turn, for FUZZTIME. Go sometimes reports the end of that time as
# a failure, with this bare message and no input; only that is let through.
fuzz:
	@set -e; log=$$(mktemp); trap 'rm "$$log"' EXIT; go test ./fuzz -list '^Fuzz' >"$$log"; \
	for target in $$(grep '^Fuzz' "$$log"); do \
		echo "$$target"; \
		go test ./fuzz -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x >"$$log" 2>&1 || \
			grep -qx '    context deadline exceeded' "$$log" || { cat "$$log"; exit 1; }; \
		grep '^fuzz: ' "$$log" | tail -n 1; \
	done

escape-table:
	go test ./fuzz -count 1 -run TestSuiteCatchesUnsafeReaders -table ../docs/fuzzing.md
