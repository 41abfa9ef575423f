package clone

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// inTheWay returns the untracked files and folders of a checkout that the changes would replace. Git
// replaces ignored ones without a word.
func inTheWay(ctx context.Context, g git.Runner, root *securefs.Root, changes []Change) (found []string, _ error) {
	occupied := map[string]bool{}
	var candidates, submodules []string
	for _, change := range changes {
		if change.oldMode == modeSubmodule && change.mode != modeSubmodule {
			submodules = append(submodules, change.Path)
		}
		if change.Kind == 'D' { // a file that is tracked there may be untracked here
			continue
		}
		at := occupant(root, change.Path)
		isSubmodule := change.mode == modeSubmodule && occupant(root, change.Path+"/.git") == change.Path+"/.git"
		if at != "" && !occupied[at] && !isSubmodule {
			occupied[at], candidates = true, append(candidates, literal(at))
		}
	}
	// Git lists nothing in a submodule, and removes one whole if a file or a folder is to take its place.
	for _, at := range slices.Compact(slices.Sorted(slices.Values(submodules))) {
		entries, _ := root.ReadDir(at) // most are empty or gone
		isReplaced := func(other Change) bool {
			return other.Kind != 'D' && other.mode != modeSubmodule && strings.HasPrefix(other.Path+"/", at+"/")
		}
		if len(entries) > 0 && slices.ContainsFunc(changes, isReplaced) {
			found = append(found, at)
		}
	}
	for some := range slices.Chunk(candidates, maxPaths) {
		out, err := g.Run(ctx, append([]string{"ls-files", "-z", "--others", "--"}, some...)...)
		if err != nil {
			return nil, err
		}
		for _, name := range git.Fields(out) {
			for at := path.Clean(name); at != "." && at != "/"; at = path.Dir(at) {
				if occupied[at] {
					occupied[at], found = false, append(found, at)
				}
			}
		}
	}
	return found, nil
}

// occupant returns name if something is there, or else what is on the way to it and is no folder, or "".
func occupant(root *securefs.Root, name string) string {
	at := ""
	for part := range strings.SplitSeq(name, "/") {
		at = path.Join(at, part)
		info, err := root.Lstat(at)
		if err != nil {
			return ""
		}
		if !info.IsDir() {
			break
		}
	}
	return at
}

// clearWay makes sure that checking a snapshot out destroys nothing in a settled clone.
func (c *Clone) clearWay(ctx context.Context, now snapshot, start *Start) error {
	if head, _ := c.inside.Run(ctx, "rev-parse", "--quiet", "--verify", "HEAD"); head != "" && head != c.Tip { // or it has no commit
		return errors.New("someone has moved its HEAD by hand; bring that back with --sync")
	}
	incoming, err := changes(ctx, c.inside, "diff-tree", c.Tip, now.Start)
	if err != nil {
		return err
	}
	obstacles, err := inTheWay(ctx, c.inside, c.root, incoming)
	if err != nil {
		return err
	}
	isEdited := func(change Change) bool {
		isFile := change.Kind != 'A' && change.oldMode != modeSubmodule && c.has(change.Path)
		return isFile && !c.isAsCommitted(Change{Path: change.Path, mode: change.oldMode, id: change.oldID})
	}
	if err := c.setAside(obstacles, start); err != nil {
		return err
	}
	// A dry run fails at an edit that the program has told Git to overlook, and not at what a filter has made.
	if slices.ContainsFunc(incoming, isEdited) {
		if err := c.inside.Do(ctx, "read-tree", "--dry-run", "-m", "-u", c.Tip, now.Start); err != nil {
			return err
		}
	}
	// Quitting keeps an operation's commits, and saves what it has stashed.
	for _, op := range [][2]string{{"rebase-apply/applying", "am"}, {"rebase-apply", "rebase"}, {"rebase-merge", "rebase"}, {"sequencer", "cherry-pick"}} {
		if c.has(".git/" + op[0]) {
			if err := c.inside.Do(ctx, op[1], "--quit"); err != nil {
				return err
			}
		}
	}
	return c.clearBranches(ctx, now.headName())
}

// clearBranches removes those that hold nothing new, and renames any other that is in the way of a name.
func (c *Clone) clearBranches(ctx context.Context, name string) error {
	refs, err := c.refsOf(ctx, ".", c.Tip)
	if err != nil {
		return err
	}
	if err := c.inside.Do(ctx, "update-ref", "--no-deref", "HEAD", c.Tip); err != nil {
		return err
	}
	var deletions strings.Builder
	heads := c.worktreeHeads(".")
	for _, ref := range refs.spent {
		if slices.Contains(heads, "ref: "+ref) {
			refs.own = append(refs.own, strings.TrimPrefix(ref, "refs/heads/"))
		} else {
			deletions.WriteString("option no-deref\ndelete " + ref + "\n")
		}
	}
	for _, own := range refs.own {
		if strings.HasPrefix(own+"/", name+"/") || strings.HasPrefix(name, own+"/") {
			kept := strings.ReplaceAll(own, "/", "-") + "-until-" + stamp()
			if err := c.inside.Do(ctx, "branch", "--move", "--", own, kept); err != nil {
				return err
			}
		}
	}
	if _, err := c.inside.Output(ctx, deletions.String(), "update-ref", "--stdin"); err != nil {
		return err
	}
	// Each commit that was left behind there now has a branch.
	if err := c.root.Remove(".git/logs/HEAD"); !paths.Absent(err) {
		return err
	}
	return nil
}

// keepIgnoring keeps what was ignored from passing for work, where the user's present state has no rule for it.
func (c *Clone) keepIgnoring(ctx context.Context) error {
	names := slices.DeleteFunc(slices.Clone(c.Left.Ignored), func(name string) bool { return !c.has(name) || strings.ContainsAny(name, "\r\n") })
	if len(names) == 0 {
		return nil
	}
	out, err := c.inside.Output(ctx, "./"+strings.Join(names, "\x00./")+"\x00", "check-ignore", "-z", "--no-index", "--stdin")
	if err != nil && !git.SaysNo(err) {
		return err
	}
	var rules strings.Builder
	for _, name := range names {
		if !slices.Contains(git.Fields(out), "./"+name) {
			rules.WriteString("\n" + patternFor(name) + "\n")
		}
	}
	if rules.Len() == 0 {
		return nil
	}
	return c.editExcludes(func(old string) string { return old + rules.String() })
}

func stamp() string { return time.Now().UTC().Format("20060102-150405") }

// setAside moves files out of the clone, to a folder beside it.
func (c *Clone) setAside(names []string, start *Start) error {
	if len(names) == 0 {
		return nil
	}
	folder, err := securefs.OpenRoot(c.folder, securefs.NoSymlinks())
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := folder.MkdirAll(asideFolder, 0o700); err != nil {
		return err
	}
	aside, err := folder.MkdirTemp(asideFolder, stamp()+"-")
	if err != nil {
		return err
	}
	start.AsideIn = filepath.Join(c.folder, aside)
	for _, name := range names {
		to := path.Join(aside, name)
		if err := folder.MkdirAll(path.Dir(to), 0o700); err != nil {
			return err
		}
		if !c.has(name) { // it has gone with its folder
			continue
		}
		if err := folder.RenameNoReplace(path.Join(workFolder, name), to); err != nil {
			return err
		}
		start.SetAside = append(start.SetAside, name)
	}
	return nil
}
