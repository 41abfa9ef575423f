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
	if err = errors.Join(errMade, errNet, err); err != nil {
		return "", err
	}
	ends := map[string]version{}
	for _, change := range net {
		ends[change.Path] = version{change.mode, change.id}
	}
	known := map[version]map[string]bool{}
	linesOf := func(v version) map[string]bool {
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
		if isTouched && between != last && sharesDetour(linesOf(first), linesOf(between), linesOf(last), linesOf(version{user.mode, user.id})) {
			return user.Path, err
		}
	}
	return "", err
}

// sharesDetour reports whether the user's file has or lacks a line as only a step between the work's ends does.
func sharesDetour(first, between, last, users map[string]bool) bool {
	for _, lines := range []map[string]bool{first, between} {
		for line := range lines {
			if first[line] == last[line] && between[line] != first[line] && users[line] == between[line] {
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
func (r *repository) linesOf(ctx context.Context, v version) (map[string]bool, error) {
	if strings.Trim(v.id, "0") == "" {
		return map[string]bool{}, nil
	}
	lines := map[string]bool{"\n" + v.mode: true}
	if v.mode == modeSubmodule {
		return map[string]bool{v.id: true}, nil
	}
	var content strings.Builder
	err := r.Pipe(ctx, nil, git.Limit(&content, maxText), "cat-file", "blob", v.id)
	if errors.Is(err, securefs.ErrTooLarge) {
		return map[string]bool{v.id: true}, nil
	}
	for line := range strings.Lines(content.String()) {
		if line = strings.TrimSpace(line); line != "" {
			lines[line] = true
		}
	}
	return lines, err
}
