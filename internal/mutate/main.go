//go:build unix

// Mutate finds the conditions that no test depends on. It forces each one true
// and then false, and prints those mutants that the tests still pass.
//
//	go run ./internal/mutate [flags] PACKAGE|FILE...
//
// A condition is that of an if, a case of a switch without a tag, an operand of && or ||, or a
// boolean that is returned or assigned. A failure, a panic or a timeout catches a mutant.
//
// All mutants are compiled in at once, through an overlay, and the environment
// picks one for each run. So the tests are built once, and no source file changes.
//
// It exits with 1 if a mutant survives, and with 2 if it cannot tell.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
)

var (
	tests   = flag.String("tests", "", "run the tests of these space-separated `packages`, in order (default: the mutated ones)")
	only    = flag.String("only", "", "try only the mutants whose printed line matches `regexp`, such as 'rules.go:(79|83):'")
	run     = flag.String("run", "", "run only the tests that match `regexp`")
	skip    = flag.String("skip", "", "leave out the tests that match `regexp`")
	list    = flag.Bool("list", false, "print the mutants and run nothing")
	verbose = flag.Bool("v", false, "also print each caught mutant, and what caught it")
	jobs    = flag.Int("jobs", 2, "try `n` mutants at a time")
	memory  = flag.Int("memory", 1024, "cap each process at `MiB` of data")
	timeout = flag.Duration("timeout", 0, "limit for one package's tests (default: three times their unmutated run, plus 10s)")
)

var errSurvivors = errors.New("some mutants survived")

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := mutate(ctx, flag.Args())
	stop()
	if errors.Is(err, errSurvivors) {
		os.Exit(1)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "mutate:", err)
		os.Exit(2)
	}
}

func mutate(ctx context.Context, targets []string) error {
	if len(targets) == 0 || *jobs < 1 {
		return errors.New("usage: mutate [flags] PACKAGE|FILE...; -help lists the flags")
	}
	chosen, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	p, err := load(ctx, targets)
	if err != nil {
		return err
	}
	mutants := slices.DeleteFunc(p.mutants, func(m mutant) bool { return !chosen.MatchString(m.title) })
	if len(mutants) == 0 {
		return errors.New("no mutant is chosen")
	}
	if *list {
		for _, m := range mutants {
			fmt.Println(m.title)
		}
		return nil
	}

	work, err := os.MkdirTemp("", "mutate")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work) //nolint:errcheck // only litter
	packages := strings.Fields(*tests)
	if len(packages) == 0 {
		packages = p.packages
	}
	suites, err := buildSuites(ctx, work, p.overlay, packages)
	if err != nil {
		return err
	}
	for _, s := range suites {
		if err := s.calibrate(ctx); err != nil {
			return err
		}
	}
	return tryAll(ctx, suites, mutants)
}

// tryAll prints each survivor as it is found, and then the totals.
func tryAll(ctx context.Context, suites []*suite, mutants []mutant) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	fmt.Fprintf(os.Stderr, "trying %d mutants\n", len(mutants))
	queue := make(chan mutant, len(mutants))
	for _, m := range mutants {
		queue <- m
	}
	close(queue)

	var mu sync.Mutex
	var wg sync.WaitGroup
	totals := map[outcome]int{}
	for range *jobs {
		wg.Go(func() {
			for m := range queue {
				result, by, err := try(ctx, suites, m)
				if err != nil {
					cancel(err)
					return
				}
				mu.Lock()
				totals[result]++
				mu.Unlock()
				if result == passed {
					fmt.Println(m.title)
				} else if *verbose {
					fmt.Fprintf(os.Stderr, "caught: %s (%s %s)\n", m.title, by, result)
				}
			}
		})
	}
	wg.Wait()

	fmt.Printf("%d mutants: %d caught (%d by a timeout), %d survived\n",
		len(mutants), totals[failed]+totals[timedOut], totals[timedOut], totals[passed])
	if err := context.Cause(ctx); err != nil {
		return fmt.Errorf("the rest were not tried: %w", err)
	}
	if totals[passed] > 0 {
		return errSurvivors
	}
	return nil
}

// try runs the suites on m until one does not pass, and names that one.
func try(ctx context.Context, suites []*suite, m mutant) (outcome, string, error) {
	for _, s := range suites {
		if result, _, err := s.run(ctx, m.id); result != passed || err != nil {
			return result, s.pkg.ImportPath, err
		}
	}
	return passed, "", nil
}
