package clone

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/lazy"
)

// A version is what a commit has at a path. The zero value stands for no file.
type version struct{ mode, id string }

func (v version) isRegular() bool { return strings.HasPrefix(v.mode, "100") }

// versions holds those that some commits have made of each file.
type versions map[string][]version

func versionsOf(changes []Change) versions {
	v := versions{}
	for _, change := range changes {
		made := version{change.mode, change.id}
		if change.Kind == 'D' {
			made = version{}
		}
		v[change.Path] = append(v[change.Path], made)
	}
	return v
}

// filesAt returns those of some paths that a commit has.
func (r *repository) filesAt(ctx context.Context, commit string, names []string) (map[string]version, error) {
	files := map[string]version{}
	for some := range slices.Chunk(names, maxPaths) {
		args := []string{"ls-tree", "-z", "-r", "--full-tree", commit, "--"}
		for _, name := range some {
			args = append(args, literal(name))
		}
		out, err := r.Run(ctx, args...)
		if err != nil {
			return nil, err
		}
		for _, entry := range git.Fields(out) {
			head, name, _ := strings.Cut(entry, "\t")
			if words := strings.Fields(head); len(words) == 3 {
				files[name] = version{words[0], words[2]}
			}
		}
	}
	return files, nil
}

// A span is the lines of a file from one up to another. It is empty where lines are only added.
type span struct{ from, to int }

var (
	wholeFile = span{math.MinInt, math.MaxInt}
	fileMode  = span{-1, -1}
)

// meets counts spans that only touch, as a merge does.
func (s span) meets(other span) bool { return s.from <= other.to && other.from <= s.to }

// A comparer finds where versions of a file differ.
type comparer struct {
	user  *repository
	known map[[2]version][]span
}

func (r *repository) comparer() comparer { return comparer{r, map[[2]version][]span{}} }

// maxCompared is how many pairs of versions one comparer reads.
const maxCompared = 2000

var hunkHead = lazy.Regexp(`(?m)^@@ -(\d+)(?:,(\d+))? `)

// spans returns the parts of base that another version changes.
//
// Invariant: where git names no lines, or is not asked, that is the whole file.
func (c comparer) spans(ctx context.Context, base, other version) (all []span) {
	known, isKnown := c.known[[2]version{base, other}]
	switch {
	case base == other, isKnown:
		return known
	case !base.isRegular(), !other.isRegular(), len(c.known) >= maxCompared:
		return []span{wholeFile}
	}
	if base.id != other.id {
		all = c.hunks(ctx, base.id, other.id)
	}
	if base.mode != other.mode {
		all = append(all, fileMode)
	}
	c.known[[2]version{base, other}] = all
	return all
}

func (c comparer) hunks(ctx context.Context, base, other string) (all []span) {
	out, err := c.user.Run(ctx, "diff", "--unified=0", "--inter-hunk-context=0", "--no-color", "--no-ext-diff", "--no-textconv", base, other, "--")
	heads := hunkHead().FindAllStringSubmatch(out, -1)
	if err != nil || len(heads) == 0 {
		return []span{wholeFile}
	}
	for _, head := range heads {
		first, _ := strconv.Atoi(head[1]) // it has only digits
		count, err := strconv.Atoi(head[2])
		switch {
		case err != nil: // git leaves out a count of one
			count = 1
		case count == 0: // and then names the line before
			first++
		}
		all = append(all, span{first, first + count})
	}
	return all
}

// overlap reports whether one of our versions changes a line of base that one of theirs changes too.
func (c comparer) overlap(ctx context.Context, base version, ours, theirs []version) bool {
	ourSpans := c.spansOfAll(ctx, base, ours)
	if len(ourSpans) == 0 {
		return false
	}
	theirSpans := c.spansOfAll(ctx, base, theirs)
	for len(ourSpans) > 0 && len(theirSpans) > 0 {
		switch our, their := ourSpans[0], theirSpans[0]; {
		case our.meets(their):
			return true
		case our.to < their.from:
			ourSpans = ourSpans[1:]
		default:
			theirSpans = theirSpans[1:]
		}
	}
	return false
}

// unmatched returns a file in which one of their versions changes a place of a commit that none of ours does, or "".
func (c comparer) unmatched(ctx context.Context, commit string, theirs, ours versions) (string, error) {
	names := slices.Sorted(maps.Keys(theirs))
	bases, err := c.user.filesAt(ctx, commit, names)
	if err != nil {
		return "", err
	}
	for _, name := range names {
		if slices.Equal(theirs[name], ours[name]) {
			continue
		}
		changed := c.spansOfAll(ctx, bases[name], ours[name])
		isLacking := func(place span) bool { return !slices.ContainsFunc(changed, place.meets) }
		if slices.ContainsFunc(c.spansOfAll(ctx, bases[name], theirs[name]), isLacking) {
			return name, nil
		}
	}
	return "", nil
}

// spansOfAll sorts them by their first lines.
func (c comparer) spansOfAll(ctx context.Context, base version, others []version) (all []span) {
	isSeen := map[version]bool{}
	for _, other := range others {
		if !isSeen[other] {
			all = append(all, c.spans(ctx, base, other)...)
		}
		isSeen[other] = true
	}
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	return all
}

// A changedLine is one of a patch, with the head of its file.
type changedLine struct{ file, line string }

// A patch counts those, wherever they lie in their files.
type patch map[changedLine]int

func (p patch) liesIn(other patch) bool {
	for line, count := range p {
		if count > other[line] {
			return false
		}
	}
	return true
}

// changedLines compares two commits, in some paths or in all.
func (r *repository) changedLines(ctx context.Context, from, to string, pathspecs ...string) (patch, error) {
	args := []string{"diff-tree", "-r", "--patch", "--binary", "--unified=0", "--no-renames", "--ignore-submodules=none", from, to, "--"}
	out, err := r.Run(ctx, append(args, pathspecs...)...)
	counts, file := patch{}, ""
	for line := range strings.SplitSeq(out, "\n") {
		switch {
		case strings.HasPrefix(line, "diff "):
			file = line
		case !strings.HasPrefix(line, "@@ ") && !strings.HasPrefix(line, "index "):
			counts[changedLine{file, line}]++
		}
	}
	return counts, err
}
