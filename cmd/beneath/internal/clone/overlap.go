package clone

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
)

// Git keeps no record of a squash, and a merge compares only the two ends. So after one, a merge would keep what the work
// has since taken back, and bring back what the user has removed. Content cannot tell what they meant.
//
// Invariant: work is merged unasked only if none of its commits changes a line that one of the user's own changes too.

// sides are the two histories that lead away from the start of some work.
type sides struct {
	comparer
	start, work, now string
	steps            []string // the commits of the work, newest first
	earlier          []string // where its runs have ended
	userAdds         bool     // a file
	works, users     versions
}

func (c *Clone) sidesOf(ctx context.Context, now snapshot, start, work string) (s sides, _ error) {
	s = sides{comparer: c.user.comparer(), start: start, work: work, now: now.Start}
	if now.Start == start {
		return s, nil
	}
	own, errOwn := c.user.Run(ctx, "rev-list", now.Start, "--not", start, work, "--")
	earlier, errEarlier := existing(ctx, c.user.Runner, c.ends()...)
	fork, err := c.user.fork(ctx, work, now.Base)
	if err = errors.Join(errOwn, errEarlier, err); err != nil {
		return s, err
	}
	// A commit that a later run has rewritten is a step, even if the user has merged it.
	steps, err := c.user.Run(ctx, slices.Concat([]string{"rev-list", work}, earlier, []string{"--not", start, cmp.Or(fork, start), "--"})...)
	s.steps, s.earlier = git.Lines(steps), earlier
	if err != nil || own == "" {
		return s, err
	}
	byUser, errUser := changesOfEach(ctx, c.user.Runner, git.Lines(own))
	bySteps, errSteps := changesOfEach(ctx, c.user.Runner, s.steps)
	net, err := c.user.between(ctx, start, work) // which holds what a rewritten history has dropped
	s.users, s.works = versionsOf(byUser), versionsOf(append(bySteps, net...))
	s.userAdds = slices.ContainsFunc(byUser, func(change Change) bool { return change.Kind == 'A' })
	return s, errors.Join(errUser, errSteps, err)
}

// contested returns a file in which both sides change the same lines, or "".
func (s sides) contested(ctx context.Context) (string, error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.works)), func(name string) bool { return s.users[name] == nil })
	bases, err := s.user.filesAt(ctx, s.start, names)
	if err != nil {
		return "", err
	}
	for _, name := range names {
		if s.overlap(ctx, bases[name], s.users[name], s.works[name]) {
			return name, nil
		}
	}
	return s.addedByBoth(ctx)
}

// addedByBoth returns a file that the work has at some step, and that the user has made too under another name.
func (s sides) addedByBoth(ctx context.Context) (string, error) {
	if !s.userAdds {
		return "", nil
	}
	for _, step := range s.steps[:min(len(s.steps), maxStates)] {
		out, err := s.user.Run(ctx, "diff-tree", "-r", "-z", "--name-status", "--find-renames", "--no-rename-empty", "--diff-filter=R", step, s.now, "--")
		if err != nil {
			return "", err
		}
		for rename := range slices.Chunk(git.Fields(out), 3) { // how alike, and both names
			if len(rename) == 3 && s.works[rename[1]] != nil && s.users[rename[2]] != nil {
				return rename[1], nil
			}
		}
	}
	return "", nil
}

// maxStates is how many commits of each side are looked at one by one.
const maxStates = 50

// isCopied reports whether the user has committed each line of the work as its end has it, as after a squash of all of it, and is not
// now at an earlier step. That decides only where the next run starts: nothing is merged or dropped by it.
func (s sides) isCopied(ctx context.Context, head string) (bool, error) {
	names := slices.Sorted(maps.Keys(s.works))
	bases, err := s.user.filesAt(ctx, s.start, names)
	filesAt := func(commit string) map[string]version {
		files, errRead := s.user.filesAt(ctx, commit, names)
		err = errors.Join(err, errRead)
		return files
	}
	isAt := func(users, step map[string]version) bool {
		return !slices.ContainsFunc(names, func(name string) bool {
			return s.overlap(ctx, step[name], []version{users[name]}, append([]version{bases[name]}, s.works[name]...))
		})
	}
	present, end := filesAt(head), filesAt(s.work)
	if isAt(present, end) {
		return err == nil, err
	}
	states, errStates := s.ownThatChange(ctx, head, names)
	hasHad := slices.ContainsFunc(states, func(commit string) bool { return isAt(filesAt(commit), end) })
	earlier := slices.Clone(s.steps[:min(len(s.steps), maxStates)])
	hasStart, errStart := s.user.holds(ctx, s.now, s.start)
	if !hasStart { // so they may have had those lines before it, as a rebase shows them
		earlier = append(earlier, s.start)
	}
	isCopied := hasHad && !slices.ContainsFunc(earlier, func(step string) bool { return isAt(present, filesAt(step)) })
	err = errors.Join(errStates, errStart, err)
	return isCopied && err == nil, err
}

// ownThatChange returns the user's oldest commits that change one of some files.
func (s sides) ownThatChange(ctx context.Context, head string, names []string) ([]string, error) {
	args := []string{"rev-list", "--reverse", "--full-history", head, "--not", s.start, s.work, "--"}
	for _, name := range names[:min(len(names), maxPaths)] {
		args = append(args, literal(name))
	}
	out, err := s.user.Run(ctx, args...)
	commits := git.Lines(out)
	return commits[:min(len(commits), maxStates)], err
}
