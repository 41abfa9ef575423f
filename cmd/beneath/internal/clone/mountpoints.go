package clone

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
)

// A grant in the project shows the user's own file in the clone. It needs something there to lie over,
// which Git must not take for work.

const excludeFile = ".git/info/exclude"

// MakeFolder makes sure that the clone has a folder, at a path from its top.
func (c *Clone) MakeFolder(name string) error { return c.root.MkdirAll(name, 0o777) }

// MakeMountPoint prepares for a grant, at a path from the project's top.
func (c *Clone) MakeMountPoint(ctx context.Context, name string, isFolder bool) error {
	if spelling.ThroughGit(name) {
		return errors.New("the clone has a .git of its own; to work on yours, add --in-place")
	}
	if strings.ContainsAny(name, "\r\n") {
		return errors.New("its name holds a line ending")
	}
	tracked, err := c.inside.Run(ctx, "ls-files", "-z", "--", literal(name))
	if err != nil {
		return err
	}
	for at := range c.Submodules {
		if strings.HasPrefix(name, at+"/") {
			tracked = at
		}
	}
	if tracked != "" {
		return errors.New("the clone has tracked files or a submodule there; name only what is untracked, or add --in-place")
	}
	if info, err := c.root.Lstat(name); err == nil && (info.IsDir() != isFolder || !isFolder && !info.Mode().IsRegular()) {
		return errors.New("the clone has another kind of file there")
	}
	if !slices.Contains(c.MountPoints, name) {
		c.MountPoints = append(c.MountPoints, name)
	}
	if !slices.Contains(c.Granted, name) {
		c.Granted = append(c.Granted, name)
	}
	if err := errors.Join(c.save(c.Phase), c.editExcludes(func(rules string) string { return rules + ruleFor(name) })); err != nil {
		return err
	}
	if err := c.makeEmpty(name, isFolder); err != nil {
		return err
	}
	isIgnored, err := c.inside.Is(ctx, "check-ignore", "--quiet", "--no-index", "--", "./"+name)
	if err == nil && !isIgnored {
		return errors.New(`a rule with "!" in a .gitignore matches it, so it could be committed; ignore it there by its name`)
	}
	return err
}

func (c *Clone) makeEmpty(name string, isFolder bool) error {
	if isFolder {
		return c.MakeFolder(name)
	}
	if err := c.MakeFolder(path.Dir(name)); err != nil {
		return err
	}
	f, err := c.root.OpenFile(name, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return f.Close()
}

func ruleFor(name string) string {
	return "\n# Granted for this run, and no part of the clone.\n" + patternFor(name) + "\n"
}

// patternFor returns the ignore rule for exactly one path.
func patternFor(name string) string {
	return "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `).Replace(name)
}

func (c *Clone) editExcludes(edit func(string) string) error {
	rules, err := c.root.ReadFile(excludeFile)
	if paths.Absent(err) {
		err = c.root.MkdirAll(path.Dir(excludeFile), 0o777)
	}
	if err != nil {
		return err
	}
	return c.root.WriteFileAtomic(excludeFile, []byte(edit(string(rules))), 0o666)
}

// committedGrants returns the paths that any commit of some work writes, and that may be a grant. One in a folder may have moved with
// that, and so from under its rule. A program cannot rename the grant itself.
func (c *Clone) committedGrants(ctx context.Context, t takeover) (names []string, _ error) {
	if len(c.Granted) == 0 {
		return nil, nil
	}
	changes, err := c.user.changesAfter(ctx, t.now.Start, t.work)
	for _, change := range changes {
		parts := strings.Split(change.Path, "/")
		mayBe := func(grant string) bool {
			return parts[0] == grant || path.Dir(grant) != "." && slices.Contains(parts, path.Base(grant))
		}
		if change.Kind != 'D' && slices.ContainsFunc(c.Granted, mayBe) {
			names = append(names, change.Path)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}

// removeMountPoints removes those that are empty. At worst an empty file comes back, or an ignored one is named.
func (c *Clone) removeMountPoints() {
	for _, name := range slices.Backward(c.MountPoints) {
		if info, err := c.root.Lstat(name); err == nil && (info.IsDir() || info.Size() == 0) {
			_ = c.root.Remove(name)
		}
		if c.has(excludeFile) {
			_ = c.editExcludes(func(rules string) string { return strings.ReplaceAll(rules, ruleFor(name), "") })
		}
	}
	c.MountPoints = nil
}
