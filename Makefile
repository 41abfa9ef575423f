GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
BENCHSTAT ?= go run golang.org/x/perf/cmd/benchstat@v0.0.0-20260908200009-22c9c6c9d4da
APIDIFF ?= go run golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5
# The release that later ones stay compatible with.
REF ?= ed246b4
ROUNDS ?= 10
MODULES := . adapters/adk adapters/eino bench
FUZZTIME ?= 30s
# Hundreds of thousands of raced operations on each back end.
RACES ?= 100
PYTHONS ?= python3
MUTATE ?= ./internal/gate ./internal/paths/spelling
MUTATE_TESTS ?= $(MUTATE) ./internal/scan ./mcpconfig ./skills ./cmd/beneath/internal/audit ./cmd/beneath/internal/cli

.PHONY: build test test-gvisor test-kernel test-clients soak lint demo fuzz mutate bench apidiff dist escape-table

build:
	CGO_ENABLED=0 go build -o bin/beneath ./cmd/beneath

test:
	go test ./...

test-gvisor:
	.ci/gvisor

test-kernel:
	.ci/kernel

# beneath run and the recipes of docs/agents.md, in the four real agents. They must be on PATH.
test-clients:
	go test -tags clients -count 1 -timeout 60m ./cmd/beneath/internal/realclients

# The same tests, with the long runs at full length. Then the races of securefs, which
# print how many operations they made.
soak:
	BENEATH_SOAK=1 go test -count 1 -timeout 30m ./...
	BENEATH_SOAK=$(RACES) go test -count 1 -timeout 0 -v ./securefs -run '^TestRaced'

lint:
	set -e; for module in $(MODULES); do (cd $$module && $(GOLANGCI_LINT) run ./...); done

# The main job, in a throwaway home directory that links to a skill in its dotfiles.
demo: build
	@set -e; HOME=$$(mktemp -d); export HOME; trap 'rm -r "$$HOME"' EXIT; \
	mkdir -p "$$HOME/.agents"; cp -R example/skills "$$HOME/.agents"; cp -R example/dotfiles "$$HOME"; \
	ln -s "$$HOME/dotfiles/commit-style" "$$HOME/.agents/skills"; \
	run() { printf '\n$$ beneath %s\n' "$$*"; bin/beneath "$$@"; }; \
	run skills list; \
	run skills trust add "$$HOME/dotfiles/commit-style"; \
	run skills show commit-style

# Each target of every package in turn, for FUZZTIME. Go lists a package's targets
# above its "ok" line. It sometimes reports the end of the time as a failure, with
# this bare message and no input; only that is let through.
fuzz:
	@set -e; log=$$(mktemp); trap 'rm "$$log"' EXIT; \
	go test ./... -list '^Fuzz' >"$$log" || { cat "$$log"; exit 1; }; \
	for pair in $$(awk '/^Fuzz/ { names[n++] = $$1 } /^ok/ { for (i = 0; i < n; i++) print $$2 ":" names[i]; n = 0 }' "$$log"); do \
		target=$${pair#*:}; echo "$$target"; \
		go test "$${pair%:*}" -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x >"$$log" 2>&1 || \
			grep -qx '    context deadline exceeded' "$$log" || { cat "$$log"; exit 1; }; \
		grep '^fuzz: ' "$$log" | tail -n 1; \
	done

# Forces each condition in MUTATE true and then false, and prints those that the
# tests miss. ONLY is a regular expression that picks mutants by their printed line.
mutate:
	go run ./internal/mutate -tests "$(MUTATE_TESTS)" -only "$$ONLY" $(MUTATE)

# Us beside the peers. Each round runs every benchmark once, so that a slow spell
# of the machine falls on all of them.
bench: build
	@set -e; mkdir -p bin; (cd bench && go test -c -o ../bin/bench.test); : >bin/bench.txt; \
	for round in $$(seq $(ROUNDS)); do echo "round $$round of $(ROUNDS)"; \
		bin/bench.test -test.run '^$$' -test.bench 'Read|Change|Skills' -test.benchtime 300ms >>bin/bench.txt; done; \
	BENEATH_COMMAND=$(CURDIR)/bin/beneath bin/bench.test -test.run '^$$' -test.bench Extract -test.benchtime 5x -test.count 6 >>bin/bench.txt; \
	(ulimit -n 256; bin/bench.test -test.run '^$$' -test.bench Scale -test.benchtime 3x -test.count 6 >>bin/bench.txt); \
	go test ./mcpconfig ./cmd/beneath/internal/audit -run '^$$' -bench . -benchtime 5x -count 6 >>bin/bench.txt
	go test ./cmd/beneath/internal/mcpserver -run '^$$' -bench LoadSkill -count 6 >>bin/bench.txt
	for round in $$(seq $(ROUNDS)); do BENEATH_COMMAND=$(CURDIR)/bin/beneath go test ./sandbox -run '^$$' -bench Start >>bin/bench.txt || exit; done
	go test ./sandbox -run '^$$' -bench Grants -benchtime 15x -count 3 >>bin/bench.txt
	for round in $$(seq $(ROUNDS)); do BENEATH_COMMAND=$(CURDIR)/bin/beneath bin/bench.test -test.run '^$$' -test.bench Checkout >>bin/bench.txt || exit; done
	BENEATH_COMMAND=$(CURDIR)/bin/beneath bin/bench.test -test.run '^$$' -test.bench '^BenchmarkRun$$' -test.benchtime 10x >>bin/bench.txt
	$(BENCHSTAT) bin/bench.txt

# Fails on a break of REF's API that CHANGELOG.md does not list, or if REF's adapters
# or example agent no longer build.
apidiff:
	APIDIFF="$(APIDIFF)" .ci/apidiff $(REF)

dist:
	.ci/dist

# Prints the table of docs/fuzzing.md. NODE_PATH must lead to node-tar.
escape-table: build
	cd bench && go build -o ../bin/peers ./peers
	bin/peers bin/beneath $(PYTHONS)
