package clone

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/paths"
)

// Leftovers are what a clone holds that is no part of its HEAD, and so has not come back.
type Leftovers struct {
	Ignored    []string `json:"ignored,omitempty"`
	Nested     []string `json:"nested,omitempty"`   // repositories, and submodules that hold more than they were given
	Branches   []string `json:"branches,omitempty"` // and tags, with commits of their own
	Stashes    int      `json:"stashes,omitempty"`
	Overlooked []string `json:"overlooked,omitempty"` // files that Git is told not to look at
	Other      []string `json:"other,omitempty"`      // each in words: an unfinished rebase, or what Git cannot read
}

// IsEmpty reports whether there are none.
func (l Leftovers) IsEmpty() bool { return len(l.Ignored) == 0 && !l.holdsWork() }

// holdsWork reports whether there is more than ignored files.
func (l Leftovers) holdsWork() bool {
	return len(l.Nested)+len(l.Branches)+l.Stashes+len(l.Overlooked)+len(l.Other) > 0
}

// maxLeft bounds each list of leftovers.
const maxLeft = 1000

// leftovers returns all that the repository at dir holds beyond a commit and its status.
func (c *Clone) leftovers(ctx context.Context, dir, tip string, now status) (left Leftovers, err error) {
	left.Ignored, left.Nested, left.Other = now.ignored, now.nested, now.warnings
	for _, u := range unfinished {
		if c.has(path.Join(dir, ".git", u[0])) {
			left.Other = append(left.Other, "an unfinished "+u[1])
		}
	}
	refs, err := c.refsOf(ctx, dir, tip)
	if err != nil {
		return left, err
	}
	left.Branches, left.Stashes = slices.Concat(refs.own, refs.tags), refs.stashes
	out, err := c.gitIn(dir).Run(ctx, "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return left, err
	}
	for entry := range strings.SplitSeq(out, "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		switch {
		case len(about) < len("H ")+len(modeSubmodule):
		case strings.HasPrefix(about[2:], modeSubmodule):
			if c.submoduleLeftovers(ctx, path.Join(dir, name)).holdsAny {
				left.Nested = append(left.Nested, name+"/")
			}
		case about[0] != 'H':
			left.Overlooked = append(left.Overlooked, name)
		}
	}
	for _, list := range []*[]string{&left.Ignored, &left.Nested, &left.Branches, &left.Overlooked} {
		*list = slices.Compact(slices.Sorted(slices.Values(*list)))
		*list = (*list)[:min(len(*list), maxLeft)]
	}
	return left, nil
}

// A holding says what a submodule's folder has beyond the commit that it was given.
type holding struct {
	holdsWork bool // so it may not be checked out anew
	holdsAny  bool // ignored files too
}

// submoduleLeftovers takes whatever cannot be examined to be work.
func (c *Clone) submoduleLeftovers(ctx context.Context, at string) holding {
	given, work := c.Submodules[at], holding{true, true}
	if given == beingFilled {
		return holding{}
	}
	if given == "" || !c.has(at+"/.git") {
		if entries, err := c.root.ReadDir(at); len(entries) > 0 || err != nil && !paths.Absent(err) {
			return work
		}
		return holding{}
	}
	now, err := readStatus(ctx, c.gitIn(at))
	if err != nil || now.head != given || now.isDirty {
		return work
	}
	left, err := c.leftovers(ctx, at, given, now)
	return holding{err != nil || left.holdsWork(), err != nil || !left.IsEmpty()}
}

// refs are those of a repository in the clone.
type refs struct {
	own, tags []string // the branches and tags with commits that the user's repository has not had
	spent     []string // the whole names of the other branches, and of the known commits' refs
	stashes   int
}

var leftDetached = lazy.Regexp(`\tcheckout: moving from ([0-9a-f]{40,64}) to `)

// refsOf first gives a branch to each commit that was left behind on a detached HEAD.
func (c *Clone) refsOf(ctx context.Context, dir, tip string) (r refs, _ error) {
	g := c.gitIn(dir)
	known := []string{"--not", tip, "--glob=" + knownRefs + "*"}
	log, _ := c.root.ReadFile(path.Join(dir, ".git/logs/HEAD")) // it may keep none
	var left []string
	for _, match := range leftDetached().FindAllStringSubmatch(string(log)+strings.Join(c.worktreeRecords(dir, "logs/HEAD"), "\n"), -1) {
		left = append(left, match[1])
	}
	left = onlyIDs(append(left, c.worktreeHeads(dir)...))
	if left = left[max(0, len(left)-maxPaths):]; len(left) > 0 {
		out, err := g.Run(ctx, slices.Concat([]string{"rev-list", "--single-worktree", "--ignore-missing"}, left, known, []string{"--branches", "--tags", "--"})...)
		for _, id := range git.Lines(out) {
			if slices.Contains(left, id) {
				err = errors.Join(err, g.Do(ctx, "update-ref", "refs/heads/detached-"+short(id), id))
			}
		}
		if err != nil {
			return r, err
		}
	}
	const format = "--format=%(objectname) %(refname) %(*objectname)"
	out, err := g.Run(ctx, "for-each-ref", format, "refs/heads", "refs/tags", "refs/stash", knownRefs)
	lines, isNew := git.Lines(out), map[string]bool{}
	mayBeNew := func(line string) bool { return !strings.HasPrefix(line, tip) && !strings.Contains(line, " "+knownRefs) }
	if err == nil && slices.ContainsFunc(lines, mayBeNew) {
		out, err = g.Run(ctx, slices.Concat([]string{"rev-list", "--branches", "--tags"}, known, []string{"--"})...)
		for _, id := range git.Lines(out) {
			isNew[id] = true
		}
	}
	if err != nil {
		return r, err
	}
	for _, line := range lines {
		id, rest, _ := strings.Cut(line, " ")
		ref, tagged, _ := strings.Cut(rest, " ")
		switch {
		case ref == "refs/stash":
			out, err = g.Run(ctx, "rev-list", "--walk-reflogs", ref, "--")
			r.stashes = max(1, len(git.Lines(out)))
		case strings.HasPrefix(ref, "refs/tags/"):
			if isNew[id] || isNew[tagged] {
				r.tags = append(r.tags, strings.TrimPrefix(ref, "refs/"))
			}
		case isNew[id]:
			r.own = append(r.own, strings.TrimPrefix(ref, "refs/heads/"))
		default:
			r.spent = append(r.spent, ref)
		}
	}
	return r, err
}
