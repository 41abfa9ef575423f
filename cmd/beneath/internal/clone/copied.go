package clone

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
)

// newestCopied returns the newest part of the work that the user has under other commits, as after a squash or
// a cherry-pick, or else start. Each part is measured from the last one that they have, so one that only removes counts too.
//
// Invariant: a part counts only if each of its changes is in the user's files, or was made by a commit of theirs. In doubt, it is offered again.
func (c *Clone) newestCopied(ctx context.Context, now snapshot, start, work string) (string, error) {
	users, err := c.versionsOf(ctx, now, start, work)
	if err != nil || len(users) == 0 {
		return start, err
	}
	parts, err := c.partsOf(ctx, start, work)
	if err != nil {
		return start, err
	}
	newest := start
	passed := map[string]bool{} // the files that parts have changed since newest
	for _, part := range parts {
		isOld, errOld := c.user.holds(ctx, newest, part)
		changes, errChanges := c.user.between(ctx, newest, part)
		differences, err := c.user.between(ctx, part, now.Start)
		if err = errors.Join(errOld, errChanges, err); err != nil {
			return start, err
		}
		if isOld || len(changes) == 0 && newest == start {
			continue
		}
		open, mayBeCopied := users.lacking(changes, passed, setOf(pathsOf(differences)))
		if len(open) == 0 || mayBeCopied && c.isReplayed(ctx, now, newest, part, open) {
			newest, passed = part, map[string]bool{}
		} else {
			maps.Copy(passed, setOf(pathsOf(changes)))
		}
	}
	return newest, nil
}

// lacking returns the files of a part that the user may not have, and whether they have changed each of those.
// A file that the work has changed and restored is one, if the user may have only the first step.
func (v versions) lacking(changes []Change, passed, differs map[string]bool) (open []string, isTouched bool) {
	isChanged := setOf(pathsOf(changes))
	for _, change := range changes {
		if differs[change.Path] && !v.made(change) {
			open = append(open, change.Path)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(passed)) {
		if differs[name] && !isChanged[name] && len(v[name]) > 0 {
			open = append(open, name)
		}
	}
	return open, !slices.ContainsFunc(open, func(name string) bool { return len(v[name]) == 0 })
}

// versions holds what the user's own commits have made of each file, oldest first.
type versions map[string][]version

type version struct{ mode, id string }

func (c *Clone) versionsOf(ctx context.Context, now snapshot, start, work string) (versions, error) {
	commits, err := c.user.Run(ctx, "rev-list", "--reverse", "--topo-order", "--no-merges", "--max-count=200", now.Start, "--not", start, work, "--")
	if err != nil || commits == "" {
		return nil, err
	}
	changes, err := changesOfEach(ctx, c.user.Runner, commits)
	all := versions{}
	for _, change := range changes {
		all[change.Path] = append(all[change.Path], version{change.mode, change.id})
	}
	return all, err
}

// made reports whether the user has given a file its new version since they last had its old one.
func (v versions) made(change Change) bool {
	for _, each := range slices.Backward(v[change.Path]) {
		switch each {
		case version{change.mode, change.id}:
			return true
		case version{change.oldMode, change.oldID}:
			return false
		}
	}
	return false
}

// partsOf returns the commits that the user may have taken in, oldest first: the ends of runs that the work no longer
// holds, and then its own last commits.
func (c *Clone) partsOf(ctx context.Context, start, work string) (parts []string, _ error) {
	out, err := c.user.Run(ctx, "rev-list", "--reverse", "--first-parent", "--max-count=30", work, "--not", start, "--")
	if err != nil {
		return nil, err
	}
	own := git.Lines(out)
	ends := c.ends()
	known, err := existing(ctx, c.user.Runner, ends...)
	for _, end := range ends {
		if slices.Contains(known, end) && !slices.Contains(own, end) {
			isLater, errLater := c.user.holds(ctx, end, start)
			if err = errors.Join(err, errLater); isLater {
				parts = append(parts, end)
			}
		}
	}
	return append(parts, own...), err
}

// isReplayed reports whether one of the user's last commits does to some files just what a merge of the change from start
// to part would. A git before 2.38 cannot tell.
func (c *Clone) isReplayed(ctx context.Context, now snapshot, start, part string, files []string) bool {
	// Each failure here makes the merge fail.
	onStart := func(commit string) string {
		id, _ := c.user.asUser().Run(ctx, "commit-tree", "--no-gpg-sign", "-p", start, "-m", "A trial", commit+"^{tree}")
		return cmp.Or(id, "none")
	}
	recent, _ := c.user.Run(ctx, "rev-list", "--no-merges", "--max-count=10", now.Start, "--not", start, "--", literal(files[0]))
	theirs, isWanted := onStart(part), setOf(files)
	return slices.ContainsFunc(git.Lines(recent), func(commit string) bool {
		merged, err := c.user.Run(ctx, "merge-tree", "--write-tree", "--no-messages", onStart(commit+"^"), theirs)
		if err != nil {
			return false
		}
		differences, err := c.user.between(ctx, merged, commit)
		return err == nil && !slices.ContainsFunc(differences, func(d Change) bool { return isWanted[d.Path] })
	})
}
