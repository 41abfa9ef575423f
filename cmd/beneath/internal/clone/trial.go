package clone

import (
	"context"
	"errors"
	"slices"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
)

// A trial merges in the user's object store, and changes no branch or file. A git before 2.38 has none, and each then fails.

// try returns the tree that comes of making the change between two commits on a third, or "" at a conflict.
func (r *repository) try(ctx context.Context, from, to, onto string) string {
	child := func(id string) (string, error) {
		return r.asUser().Run(ctx, "commit-tree", "--no-gpg-sign", "-p", from, "-m", "A trial", id+"^{tree}")
	}
	ours, errOurs := child(onto)
	theirs, err := child(to)
	if errors.Join(errOurs, err) != nil {
		return ""
	}
	tree, err := r.Run(ctx, "merge-tree", "--write-tree", "--no-messages", ours, theirs)
	if err != nil {
		return ""
	}
	return tree
}

// isReplayed reports whether one of the user's last commits does to some files just what the change from start to part would.
func (c *Clone) isReplayed(ctx context.Context, now snapshot, start, part string, files []string) bool {
	recent, _ := c.user.Run(ctx, "rev-list", "--no-merges", "--max-count=10", now.Start, "--not", start, "--", literal(files[0])) // then none does
	starts, isWanted := []string{start}, setOf(files)
	if start == c.From.Start && c.From.hasEdits() { // a squash may hold those too
		starts = append(starts, c.From.Base)
	}
	for _, commit := range git.Lines(recent) {
		for _, from := range starts {
			tree := c.user.try(ctx, from, part, commit+"^")
			if tree == "" {
				continue
			}
			differences, err := c.user.between(ctx, tree, commit)
			if err == nil && !slices.ContainsFunc(differences, func(d Change) bool { return isWanted[d.Path] }) {
				return true
			}
		}
	}
	return false
}
