package clone

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/securefs"
)

// undone returns a file in which the user has a change that the work makes and takes back again, or "". The work goes
// from start through some steps, and ends with the last. No merge sees such a change, since it compares only the ends.
func (c *Clone) undone(ctx context.Context, now snapshot, start string, steps []string) (string, error) {
	commits, err := c.user.Run(ctx, slices.Concat([]string{"rev-list", "--no-merges"}, steps, []string{"--not", start, now.Base, "--"})...)
	if err != nil || len(git.Lines(commits)) < 2 && len(steps) < 2 {
		return "", err
	}
	made, errMade := changesOfEach(ctx, c.user.Runner, commits)
	net, errNet := c.user.between(ctx, start, steps[len(steps)-1])
	users, err := c.usersChanges(ctx, start, now)
	history, errHistory := c.versionsOf(ctx, now, start, steps[len(steps)-1])
	if err = errors.Join(errMade, errNet, errHistory, err); err != nil {
		return "", err
	}
	ends := map[string]version{}
	for _, change := range net {
		ends[change.Path] = version{change.mode, change.id}
	}
	known := map[version]lineCounts{}
	linesOf := func(v version) lineCounts {
		if known[v] == nil {
			var errRead error
			known[v], errRead = c.user.linesOf(ctx, v)
			err = errors.Join(err, errRead)
		}
		return known[v]
	}
	for _, step := range made {
		user, isTouched := users[step.Path]
		first, between := version{user.oldMode, user.oldID}, version{step.mode, step.id}
		last, isChanged := ends[step.Path]
		if !isChanged {
			last = first
		}
		hadStep := history.made(Change{Path: step.Path, oldMode: last.mode, oldID: last.id, mode: step.mode, id: step.id})
		if isTouched && between != last && sharesDetour(linesOf(first), linesOf(between), linesOf(last), linesOf(version{user.mode, user.id}), hadStep) {
			return user.Path, err
		}
	}
	return "", err
}

// lineCounts says how often a file has each line.
type lineCounts map[string]int

// sharesDetour reports whether the user's file has more or fewer of a line, as only a step between the work's ends does.
// A line that the file has anyway, such as "}", counts only if they have had that step's very file.
func sharesDetour(first, between, last, users lineCounts, hadStep bool) bool {
	for _, lines := range []lineCounts{first, between} {
		for line := range lines {
			low, high := min(first[line], last[line]), max(first[line], last[line])
			isShared := between[line] > high && users[line] > high || between[line] < low && users[line] < low
			if isShared && (hadStep || high == 0 || users[line] == 0) {
				return true
			}
		}
	}
	return false
}

// usersChanges returns the user's since start, by the name that each file had there.
func (c *Clone) usersChanges(ctx context.Context, start string, now snapshot) (map[string]Change, error) {
	changes, errChanges := c.user.between(ctx, start, now.Start)
	all := map[string]Change{}
	for _, change := range changes {
		all[change.Path] = change
	}
	out, err := c.user.Run(ctx, "diff-tree", "-r", "-z", "--name-status", "--find-renames", "--diff-filter=R", start, now.Start, "--")
	for rename := range slices.Chunk(git.Fields(out), 3) {
		if len(rename) == 3 {
			was, is := all[rename[1]], all[rename[2]]
			is.oldMode, is.oldID = was.oldMode, was.oldID
			all[rename[1]] = is
		}
	}
	return all, errors.Join(errChanges, err)
}

// linesOf returns those of a file that are not blank. Its mode counts as one, so a file that is empty differs from none.
// A submodule or a large file is one line.
func (r *repository) linesOf(ctx context.Context, v version) (lineCounts, error) {
	if strings.Trim(v.id, "0") == "" {
		return lineCounts{}, nil
	}
	lines := lineCounts{"\n" + v.mode: 1}
	if v.mode == modeSubmodule {
		return lineCounts{v.id: 1}, nil
	}
	var content strings.Builder
	err := r.Pipe(ctx, nil, git.Limit(&content, maxText), "cat-file", "blob", v.id)
	if errors.Is(err, securefs.ErrTooLarge) {
		return lineCounts{v.id: 1}, nil
	}
	for line := range strings.Lines(content.String()) {
		if line = strings.TrimSpace(line); line != "" {
			lines[line]++
		}
	}
	return lines, err
}
