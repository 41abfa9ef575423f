package clone

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/securefs"
)

// A Lag is what the user has in tracked files and the clone lacks, so that a rule there may not hold inside.
type Lag struct {
	Files []string // or "." if they cannot be told
	Stamp string   // changes with those files
}

// Compare starts to read the user's files. The function that it returns must be called once [Clone.Prepare] has ended, however that went.
func (c *Clone) Compare(ctx context.Context) func(Start) Lag {
	listing := ahead(func() (entries, error) { return listEntries(ctx, c.user.Runner, c.Project) })
	return func(start Start) Lag {
		top, err := listing()
		if err != nil || start.users.Start == "" {
			return Lag{Files: []string{"."}}
		}
		return c.lag(ctx, start, top)
	}
}

// lag compares the user's files with the clone's.
//
// Invariant: a file passes only if the clone has the same bytes, or if the user's git sees it as the clone was given it, with nothing
// converted or overlooked on either side. Only a commit on top of that may then have changed it, as the report has shown.
func (c *Clone) lag(ctx context.Context, start Start, top entries) (lag Lag) {
	unknown := Lag{Files: []string{"."}, Stamp: start.users.Start}
	names, err := c.uncertainFiles(ctx, start.users, top)
	if err != nil {
		return unknown
	}
	project, err := securefs.OpenRoot(c.Project, securefs.NoSymlinks())
	if err != nil {
		return unknown
	}
	defer project.Close()
	var stamps strings.Builder
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		info, err := project.Lstat(name)
		switch {
		case paths.Absent(err) && !c.has(name), err == nil && c.isSameAs(project, name, info):
			continue
		case err == nil && !info.IsDir() && !spelling.ThroughGitOrEnv(name):
			fmt.Fprintln(&stamps, info.Size(), info.ModTime().UnixNano())
		}
		lag.Files = append(lag.Files, name)
	}
	lag.Stamp = strings.Join(lag.Files, "\x00") + stamps.String()
	return lag
}

// uncertainFiles returns the tracked files that must be compared by their bytes.
func (c *Clone) uncertainFiles(ctx context.Context, now snapshot, top entries) ([]string, error) {
	changed, errChanged := c.changedFiles(ctx, now)
	hidden, errHidden := c.uncommittedFiles(ctx)
	others, err := c.uncertainIn(ctx, top, ".")
	return slices.Concat(changed, now.withheld, hidden, others), errors.Join(errChanged, errHidden, err)
}

// changedFiles returns those that the waiting work and the user have otherwise. One is left out if the work is as the runs have made it
// from its start, and no commit of the user's has touched that file since.
func (c *Clone) changedFiles(ctx context.Context, now snapshot) (names []string, _ error) {
	if c.Tip == now.Start {
		return nil, nil
	}
	differing, errDiff := c.user.between(ctx, c.Tip, now.Start)
	net, errNet := c.user.between(ctx, c.From.Start, now.Start)
	steps, errSteps := c.user.changesAfter(ctx, c.From.Start, now.Start)
	isWhole, err := c.user.holds(ctx, c.Tip, c.From.Start)
	isTouched := setOf(pathsOf(slices.Concat(net, steps)))
	for _, change := range differing {
		if isTouched[change.Path] || change.Kind != 'D' && (c.IsReshaped || !isWhole) {
			names = append(names, change.Path)
		}
	}
	return names, errors.Join(errDiff, errNet, errSteps, err)
}

// uncommittedFiles returns the user's files among which a run has left changes that no commit holds.
func (c *Clone) uncommittedFiles(ctx context.Context) ([]string, error) {
	left := slices.Concat(c.Left.Overlooked, c.Left.Nested)
	if len(left) == 0 {
		return nil, nil
	}
	args := []string{"ls-files", "-z", "--recurse-submodules", "--"}
	if len(left) <= maxPaths { // or else all
		for _, name := range left {
			args = append(args, literal(name))
		}
	}
	out, err := c.user.Run(ctx, args...)
	return git.Fields(out), err
}

// entries are those of an index that are no plain files.
type entries struct {
	uncertain  []string // which git converts or overlooks
	submodules []string
}

func listEntries(ctx context.Context, g git.Runner, top string) (e entries, _ error) {
	listing, errList := g.Run(ctx, "ls-files", "-z", "-v", "--stage")
	converted, err := convertedFiles(ctx, g, strings.Contains(listing, ".gitattributes\x00"))
	e.uncertain = converted
	for _, entry := range git.Fields(listing) {
		head, name, _ := strings.Cut(entry, "\t") // a letter, the mode, the id and the stage
		switch {
		case strings.Contains(head, " "+modeSubmodule+" "):
			e.submodules = append(e.submodules, name)
		case !strings.HasPrefix(head, "H") && mayExist(filepath.Join(top, name)): // a sparse checkout lacks most
			e.uncertain = append(e.uncertain, name)
		}
	}
	return e, errors.Join(errList, err)
}

// uncertainIn returns the uncertain files of the repository at dir, and those of its submodules that are not as they were given.
func (c *Clone) uncertainIn(ctx context.Context, e entries, dir string) (names []string, _ error) {
	for _, name := range e.uncertain {
		names = append(names, path.Join(dir, name))
	}
	for _, name := range e.submodules {
		inner, err := c.uncertainInSubmodule(ctx, path.Join(dir, name))
		if err != nil {
			return nil, err
		}
		names = append(names, inner...)
	}
	return names, nil
}

// convertedFiles returns those that a checkout may write otherwise than they are stored.
func convertedFiles(ctx context.Context, g git.Runner, hasAttributes bool) ([]string, error) {
	if isFiltered, err := hasFilter(ctx, g); err != nil || !isFiltered && !hasAttributes {
		return nil, err
	}
	const plain = ":(exclude,attr:!filter !ident !working-tree-encoding "
	out, err := g.Run(ctx, "ls-files", "-z", "--", ".", plain+"!eol)", plain+"eol=lf)")
	return git.Fields(out), err
}

func (c *Clone) uncertainInSubmodule(ctx context.Context, at string) ([]string, error) {
	theirs, isCheckedOut := c.usersSubmodule(at)
	if !isCheckedOut {
		return nil, nil
	}
	e, err := listEntries(ctx, theirs, filepath.Join(c.Project, at))
	if err != nil {
		return nil, err
	}
	names, err := c.uncertainIn(ctx, e, at)
	changed, errDiff := theirs.Run(ctx, "diff-index", "-z", "--name-only", "--no-renames", "--ignore-submodules=all", c.Submodules[at], "--")
	if errDiff != nil { // it was given no commit that the user has
		changed, errDiff = theirs.Run(ctx, "ls-files", "-z")
	}
	for _, name := range git.Fields(changed) {
		names = append(names, path.Join(at, name))
	}
	return names, errors.Join(errDiff, err)
}

// isSameAs reports whether the clone has a file as the user does. A folder is a submodule's, whose files count by themselves.
func (c *Clone) isSameAs(project *securefs.Root, name string, users fs.FileInfo) bool {
	ours, err := c.root.Lstat(name)
	switch {
	case err != nil || ours.Mode().Type() != users.Mode().Type():
		return false
	case users.IsDir():
		return true
	case users.Mode().Type() == fs.ModeSymlink:
		target, errOurs := c.root.Readlink(name)
		wanted, err := project.Readlink(name)
		return errors.Join(errOurs, err) == nil && target == wanted
	}
	if ours.Size() != users.Size() || ours.Mode()&0o100 != users.Mode()&0o100 {
		return false
	}
	sum, errOurs := digestOf(c.root, name)
	wanted, err := digestOf(project, name)
	return errors.Join(errOurs, err) == nil && sum == wanted
}

func digestOf(root *securefs.Root, name string) (string, error) {
	f, err := root.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := digest.New()
	_, err = io.Copy(sum, f)
	return sum.String(), err
}
