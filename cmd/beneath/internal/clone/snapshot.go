package clone

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/state"
)

// A snapshot is the user's state at one moment.
type snapshot struct {
	Branch  string `json:"branch"`             // "" if HEAD is detached
	Base    string `json:"base"`               // HEAD
	Start   string `json:"start"`              // Base, or a commit on top of it with the user's edits
	Edits   string `json:"edits"`              // stands for those, so that the same ones give the same commit
	IsWork  bool   `json:"is_work,omitempty"`  // Base is an earlier run's, whose branch the user has changed or deleted
	IsMoved bool   `json:"is_moved,omitempty"` // the user's git has put the work on Base, which may be any branch's

	withheld []string // each .env* that may have edits, which are left out
	unstaged []string // each submodule whose checkout differs from the index
}

func (s snapshot) hasEdits() bool { return s.Start != s.Base }

// at returns the state of the same branch at another commit, with no edits.
func (s snapshot) at(commit string) snapshot {
	return snapshot{Branch: s.Branch, Base: commit, Start: commit}
}

// isAside reports whether the user is on no branch of their own, so that what HEAD holds is not taken in yet.
func (s snapshot) isAside() bool {
	return s.Branch == "" || strings.HasPrefix(s.Branch, branchFolder+"/")
}

var errNoCommit = errors.New("this checkout has no commit yet, so there is nothing to clone. Make a first commit, or add --in-place")

// head returns the user's state without their edits.
func (r *repository) head(ctx context.Context) (s snapshot, err error) {
	s.Base, err = r.Run(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
	if git.SaysNo(err) {
		return s, errNoCommit
	}
	if err != nil {
		return s, err
	}
	ref, err := r.Run(ctx, "symbolic-ref", "--quiet", "HEAD")
	if err != nil && !git.SaysNo(err) {
		return s, err
	}
	s.Branch, s.Start = strings.TrimPrefix(ref, "refs/heads/"), s.Base
	return s, nil
}

// snapshot returns the user's state. If that is as in an earlier one, it makes no new commit.
//
// Invariant: it holds only files that the index lists, and no change to a .env* or to what one leads to. The user's index is only read.
func (c *Clone) snapshot(ctx context.Context, earlier snapshot) (s snapshot, err error) {
	if s, err = c.user.head(ctx); err != nil {
		return s, err
	}
	envNames := func() ([]string, error) { return c.envNames(ctx) }
	if earlier.hasEdits() { // so there are likely to be some again
		envNames = ahead(envNames)
		defer envNames() //nolint:errcheck // it only waits for the end
	}
	edits, unstaged, err := c.user.edits(ctx, s.Base)
	if s.unstaged = unstaged; err != nil || len(edits) == 0 {
		return s, err
	}
	names, errNames := envNames()
	targets, err := c.envTargets(ctx, s.Base, append(names, envNamesIn(pathsOf(edits))...))
	if err = errors.Join(errNames, err); err != nil {
		return s, err
	}
	isPrivate := func(e Change) bool {
		isTarget := func(target string) bool { return paths.Within(target, filepath.Join(c.Project, e.Path)) }
		return e.Kind != 'D' && (spelling.ThroughGitOrEnv(e.Path) || slices.ContainsFunc(targets, isTarget))
	}
	for _, e := range edits {
		if isPrivate(e) {
			s.withheld = append(s.withheld, e.Path)
		}
	}
	entries, err := c.entriesOf(ctx, slices.DeleteFunc(edits, isPrivate))
	if err != nil || entries == "" {
		return s, err
	}
	s.Edits = digest.Of([]byte(entries))
	if s.Base == earlier.Base && s.Edits == earlier.Edits {
		if kept, err := c.user.has(ctx, earlier.Start); kept || err != nil {
			s.Start = earlier.Start
			return s, err
		}
	}
	if s.Start, err = c.commitEdits(ctx, s.Base, entries); err != nil || s.Base != earlier.Base || !earlier.hasEdits() || !s.hasEdits() {
		return s, err
	}
	if differing, err := c.user.between(ctx, earlier.Start, s.Start); err == nil && len(differing) == 0 { // only a time stamp has changed
		s.Start = earlier.Start
	}
	return s, nil
}

// edits returns the user's. A submodule counts as it is staged, since its checkout is often only behind.
func (r *repository) edits(ctx context.Context, base string) (_ []Change, unstaged []string, _ error) {
	isSubmodule := func(e Change) bool { return e.mode == modeSubmodule && e.oldMode == modeSubmodule }
	all, err := changes(ctx, r.Runner, "diff-index", "--ignore-submodules=dirty", base)
	if err != nil || !slices.ContainsFunc(all, isSubmodule) {
		return all, nil, err
	}
	for _, e := range all {
		if isSubmodule(e) && strings.Trim(e.id, "0") == "" {
			unstaged = append(unstaged, e.Path)
		}
	}
	staged, err := changes(ctx, r.Runner, "diff-index", "--cached", "--ignore-submodules=none", base)
	staged = slices.DeleteFunc(staged, func(e Change) bool { return !isSubmodule(e) })
	return append(slices.DeleteFunc(all, isSubmodule), staged...), unstaged, err
}

// maxPaths is how many go on one command line.
const maxPaths = 200

func literal(path string) string { return ":(top,literal)" + path }

// entriesOf stores the edited files, and returns the edits as commands of git fast-import. It needs only an
// index of those files, however large the checkout is.
func (c *Clone) entriesOf(ctx context.Context, edits []Change) (string, error) {
	if len(edits) == 0 {
		return "", nil
	}
	var commands, staged, unhashed strings.Builder
	for _, e := range edits {
		switch {
		case e.Kind == 'D':
			commands.WriteString("D " + quoted(e.Path) + "\n")
		case strings.Trim(e.id, "0") != "": // the index's own, also where it is told to overlook the file
			fmt.Fprintf(&staged, "%s %s\t%s\x00", e.mode, e.id, e.Path)
		default: // any id will do, and the mode counts where the volume keeps none
			fmt.Fprintf(&staged, "%s %s\t%s\x00", e.mode, strings.Repeat("1", len(e.id)), e.Path)
			unhashed.WriteString(e.Path + "\x00")
		}
	}
	scratch, err := state.NewScratch(c.folder) // a git of a run that was killed may still use its own
	if err != nil {
		return "", err
	}
	defer scratch.Remove() //nolint:errcheck // the next one tries again
	g := c.user.Runner
	g.Options = []string{"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c", "index.sparse=false", "-c", "core.safecrlf=false"}
	g.Env = append(slices.Clone(g.Env), "GIT_INDEX_FILE="+filepath.Join(scratch.Path, "index"))
	if _, err := g.Output(ctx, staged.String(), "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	if _, err := g.Output(ctx, unhashed.String(), "update-index", "-z", "--remove", "--stdin"); err != nil {
		return "", err
	}
	out, err := g.Run(ctx, "ls-files", "-z", "--stage")
	for _, entry := range git.Fields(out) {
		modeAndID, name, _ := strings.Cut(entry, " 0\t")
		commands.WriteString("M " + modeAndID + " " + quoted(name) + "\n")
	}
	return commands.String(), err
}

func quoted(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(path) + `"`
}

// commitEdits returns base itself if the commands change nothing. fast-import rewrites only the trees that
// they touch. Its ref is deleted in the same stream, so it is never written.
func (c *Clone) commitEdits(ctx context.Context, base, commands string) (string, error) {
	const ref = "refs/beneath-edits"
	stream := "commit " + ref + "\nmark :1\ncommitter <> 0 +0000\ndata 0\nfrom " + base + "\n" + commands + "\n" +
		`ls :1 ""` + "\nls " + base + ` ""` + "\nreset " + ref + "\nfrom " + strings.Repeat("0", len(base)) + "\n\n"
	out, err := c.user.Output(ctx, stream, "fast-import", "--quiet")
	if err != nil {
		return "", err
	}
	trees := slices.DeleteFunc(strings.Fields(out), func(word string) bool { return !git.IsID(word) })
	switch {
	case len(trees) != 2:
		return "", errors.New("git fast-import gives an answer that cannot be read")
	case trees[0] == trees[1]:
		return base, nil
	}
	return c.user.asUser().Run(ctx, "commit-tree", "--no-gpg-sign", "-p", base, "-m", editsSubject, trees[0])
}

const editsSubject = "Edits that were not committed yet"
