//go:build !wasip1

package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/beneath/beneath/internal/escape"
	"github.com/beneath/beneath/internal/fstest"
)

// A promisePace says how many of a change's steps are done once so many calls have passed since it was due.
// That number is negative beforehand.
type promisePace func(steps, since int) (done int)

func promiseAtOnce(steps, since int) int {
	if since < 0 {
		return 0
	}
	return steps
}

func promiseStepByStep(steps, since int) int { return max(0, min(steps, since+1)) }

func promiseLastStepLate(steps, since int) int { return max(steps-1, promiseAtOnce(steps, since)) }

func promiseLastStepNever(steps, since int) int { return min(steps-1, promiseAtOnce(steps, since)) }

// promiseRace runs ask, and takes the steps from its call number due on. It takes any that are left
// afterwards, and reports whether ask made that many calls.
func promiseRace(t *testing.T, steps []func(), pace promisePace, due int, ask func(context.Context)) (landed bool) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // or the calls of a search have no fixed order
	var mu sync.Mutex
	calls, done := 0, 0
	takeUpTo := func(n int) {
		for ; done < n; done++ {
			steps[done]()
		}
	}
	takeUpTo(pace(len(steps), -1))
	ask(fstest.Intercept(t.Context(), func() {
		mu.Lock()
		defer mu.Unlock()
		takeUpTo(pace(len(steps), calls-due))
		calls++
	}))
	takeUpTo(len(steps))
	return calls > due
}

// pull returns Git's steps from one commit to another: it locks the index, removes files, writes files,
// and renames the lock to be the index. If the names stay the same it leaves the index alone, as a relink does.
func (w *promiseWorld) pull(from, to promiseCommit) (steps []func()) {
	var removals, writes, renames []func()
	for _, top := range promiseCheckouts {
		index := to.index(top)
		if index == from.index(top) {
			continue
		}
		file := top + "/.git/index"
		steps = append(steps, func() { w.build(file + ".lock=" + index) })
		renames = append(renames, func() { fstest.Must(w.t, os.Rename(w.abs(file+".lock"), w.abs(file))) })
	}
	for _, file := range slices.Sorted(maps.Keys(from.entries)) {
		if from.entries[file] != to.entries[file] {
			removals = append(removals, func() { w.removeWithFolders(file) })
		}
	}
	for _, file := range slices.Sorted(maps.Keys(to.entries)) {
		if from.entries[file] != to.entries[file] {
			writes = append(writes, func() { w.build(to.entries[file]) })
		}
	}
	return slices.Concat(steps, removals, writes, renames)
}

// removeWithFolders removes a file and, as Git does, the folders that this leaves empty.
func (w *promiseWorld) removeWithFolders(file string) {
	at := w.abs(file)
	for os.Remove(at) == nil {
		at = filepath.Dir(at)
	}
}

// relinked returns the commit with each link pointed at something that is shipped.
func (w *promiseWorld) relinked() promiseCommit {
	harmless := w.commit
	harmless.entries = maps.Clone(w.commit.entries)
	for file, entry := range harmless.entries {
		if escape.Parse(entry).Type != escape.SoftLink {
			continue
		}
		target := promiseProject + "/README.md"
		if info, err := os.Stat(w.abs(file)); err == nil && info.IsDir() {
			target = promiseSharedSkills[0]
		}
		harmless.entries[file] = file + " -> " + promiseRel(filepath.Dir(file), target)
	}
	return harmless
}

// promiseRacedAttempts are positions in promiseAttempts. Their number shares no factor with those of the
// paces and the flags, so a soak mixes them.
var promiseRacedAttempts = []int{0, 4, 1, 8, 2, 10, 0, 3, 5, 6, 7}

// pullAttempt brings a commit of one attempt. It tries a few times for one by which a plain read reaches
// private bytes, and reports whether it has found one.
func (w *promiseWorld) pullAttempt(attempt int) bool {
	for range 4 {
		last := w.commit
		w.invent(attempt, 1)
		for _, step := range w.pull(last, w.commit) {
			step()
		}
		clear(w.private)
		w.hideUnshipped(promiseKept) // no attempt asks a skill of the user's
		if w.isReached() {
			return true
		}
	}
	return false
}

// raceCommand runs a command against each pull, due at each call in turn. The last pull undoes the others.
func (w *promiseWorld) raceCommand(answers promiseAnswers, label string, pace promisePace,
	pulls [][]func(), args []string,
) {
	for due, landed := 0, true; landed; due++ {
		landed = false
		for i, steps := range pulls {
			question := fmt.Sprintf("%s, with pull %d (%s) due at call %d", strings.Join(args, " "), i, label, due)
			ask := func(ctx context.Context) { answers[promiseQuestion{"", question}] = w.run(ctx, args...) }
			landed = promiseRace(w.t, steps, pace, due, ask) || landed
		}
	}
}

// TestPromiseCommitFetchesNothingRaced lands one attempt, and then takes it back, ahead of each call in turn.
func TestPromiseCommitFetchesNothingRaced(t *testing.T) {
	slowPaces := []promisePace{promiseLastStepLate, promiseStepByStep, promiseLastStepNever}
	races, reached, felt := 0, 0, 0
	worlds := promiseSeeds(t, 2, func(t *testing.T, seed int) {
		w := promiseUsersWorld(t, seed)
		w.invent(0, 0)
		other := w.commit
		w.ship()
		if w.pullAttempt(promiseRacedAttempts[seed%len(promiseRacedAttempts)]) {
			reached++
		}
		if seed%3 == 1 && w.relinked().String() != w.commit.String() {
			other = w.relinked()
		}
		args := w.withFlags(w.commit.asks[len(w.commit.asks)-1]...)
		pulls := [][]func(){w.pull(w.commit, other), w.pull(other, w.commit)}
		answers := w.compare(func() promiseAnswers {
			answers := promiseAnswers{}
			w.raceCommand(answers, "at once", promiseAtOnce, pulls, args)
			w.raceCommand(answers, "slow", slowPaces[seed%len(slowPaces)], pulls, args)
			return answers
		}, promiseNobody)
		races += len(answers)
		if len(slices.Compact(slices.Sorted(maps.Values(answers)))) > 1 {
			felt++
		}
	})
	t.Logf("%d pairs and %d races; a plain read reaches private bytes in %d, and the pull changes the answer in %d",
		worlds, races, reached, felt)
	if reached < worlds/2 || felt < worlds/2 {
		t.Error("too few worlds prove anything")
	}
}
