package clone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/paths"
)

// A repository is the user's own. Unless the user takes work in, beneath only adds objects and its own branches there.
type repository struct {
	git.Runner
	Identity Identity

	gitDir, format   string
	commonDir        string // canonical, and the same for all its worktrees
	isShallow, isCut bool   // isCut: a partial clone, which lacks older files
	hooks            string // the folder of its hooks
}

func userGit(dir string) git.Runner {
	return git.Runner{Dir: dir, Env: []string{"GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_TERMINAL_PROMPT=0"}}
}

func openRepository(ctx context.Context, top string) (*repository, error) {
	r := &repository{Runner: userGit(top)}
	out, err := r.Run(ctx, "rev-parse", "--show-object-format", "--is-shallow-repository", "--show-toplevel", "--absolute-git-dir", "--git-common-dir")
	if err != nil {
		return nil, err
	}
	answers := git.Lines(out)
	if len(answers) != 5 {
		return nil, fmt.Errorf("git gives no plain answer about %q, as when a path holds a line ending", top)
	}
	if theirs, _ := paths.Resolve(answers[2]); theirs != top {
		return nil, fmt.Errorf("git takes %q for the checkout's top, and not %q", answers[2], top)
	}
	r.format, r.isShallow, r.gitDir, r.hooks = answers[0], answers[1] == "true", answers[3], filepath.Join(answers[4], "hooks")
	if r.commonDir = answers[4]; !filepath.IsAbs(r.commonDir) {
		r.commonDir = paths.Join(top, r.commonDir)
	}
	if r.commonDir, err = paths.Resolve(r.commonDir); err != nil {
		return nil, err
	}
	settings, err := settingsOf(ctx, r.Runner)
	for key, value := range settings {
		r.isCut = r.isCut || key == "extensions.partialclone" || strings.HasSuffix(key, ".promisor") && value != "false"
	}
	r.Identity = identityIn(settings)
	if r.hooks = cmp.Or(settings["core.hookspath"], r.hooks); !filepath.IsAbs(r.hooks) {
		r.hooks = filepath.Join(top, r.hooks)
	}
	return r, err
}

// settingsOf returns the few that matter here.
func settingsOf(ctx context.Context, g git.Runner) (map[string]string, error) {
	out, err := g.Run(ctx, "config", "-z", "--get-regexp", `^(user\.(name|email)|core\.hookspath|extensions\.partialclone|remote\..*\.promisor)$`)
	settings := map[string]string{}
	for _, entry := range git.Fields(out) {
		if key, value, _ := strings.Cut(entry, "\n"); value != os.DevNull { // which is beneath's own
			settings[key] = value
		}
	}
	if git.SaysNo(err) {
		err = nil
	}
	return settings, err
}

// hasFilter reports whether the settings define any.
func hasFilter(ctx context.Context, g git.Runner) (bool, error) {
	return g.Is(ctx, "config", "--get-regexp", `^filter\.`)
}

// An Identity is whose commits are.
type Identity struct{ Name, Email string }

// IdentityAt returns the user's, as Git's settings give it in a folder.
func IdentityAt(ctx context.Context, dir string) Identity {
	settings, _ := settingsOf(ctx, userGit(dir)) // without git, no commit is made
	return identityIn(settings)
}

// identityIn makes one up for a user who has none, since Git refuses to commit without.
func identityIn(settings map[string]string) Identity {
	return Identity{
		Name:  cmp.Or(os.Getenv("GIT_AUTHOR_NAME"), settings["user.name"], "beneath"),
		Email: cmp.Or(os.Getenv("GIT_AUTHOR_EMAIL"), settings["user.email"], os.Getenv("EMAIL"), "beneath@localhost"),
	}
}

func (i Identity) variables() map[string]string {
	return map[string]string{"GIT_AUTHOR_NAME": i.Name, "GIT_AUTHOR_EMAIL": i.Email, "GIT_COMMITTER_NAME": i.Name, "GIT_COMMITTER_EMAIL": i.Email}
}

// asUser returns a git that can commit.
func (r *repository) asUser() git.Runner {
	g := r.Runner
	for name, value := range r.Identity.variables() {
		g.Env = append(slices.Clone(g.Env), name+"="+value)
	}
	return g
}

// Settings returns the identity as a file of Git's settings.
func (i Identity) Settings() string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	return "[user]\n\tname = \"" + escape(i.Name) + "\"\n\temail = \"" + escape(i.Email) + "\"\n"
}

// unfinished are the files by which Git knows of an operation that waits for the user.
var unfinished = [][2]string{
	{"MERGE_HEAD", "merge"}, {"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
	{"sequencer", "cherry-pick"},
}

// unfinished returns the operation that is under way, or "".
func (r *repository) unfinished() string {
	for _, u := range unfinished {
		if _, err := os.Lstat(filepath.Join(r.gitDir, u[0])); err == nil {
			return u[1]
		}
	}
	return ""
}

// checkReady fails if work that starts now could not be taken in later.
func (r *repository) checkReady(ctx context.Context) error {
	if what := r.unfinished(); what != "" {
		return fmt.Errorf("a %s is under way in this checkout, and a clone cannot hold half of one. Finish or abort it, or add --in-place", what)
	}
	isTaken, err := r.Is(ctx, "show-ref", "--verify", "--quiet", "refs/heads/"+branchFolder)
	if isTaken {
		return errors.New(`work comes back on a branch "beneath/...", which Git cannot have beside your branch "beneath". Rename that: git branch -m beneath NEW`)
	}
	return err
}

// existing returns those of the commits that a repository has.
func existing(ctx context.Context, g git.Runner, commits ...string) (found []string, _ error) {
	commits = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(commits))), func(id string) bool { return id == "" })
	if len(commits) == 0 {
		return nil, nil
	}
	out, err := g.Output(ctx, strings.Join(commits, "\n")+"\n", "cat-file", "--batch-check=%(objectname) %(objecttype)")
	for _, line := range git.Lines(out) {
		if id, isCommit := strings.CutSuffix(line, " commit"); isCommit && slices.Contains(commits, id) {
			found = append(found, id)
		}
	}
	return found, err
}

// shared returns those of the commits that both repositories have.
func shared(ctx context.Context, a, b git.Runner, commits ...string) ([]string, error) {
	found, err := existing(ctx, a, commits...)
	if err != nil {
		return nil, err
	}
	return existing(ctx, b, found...)
}

func (r *repository) has(ctx context.Context, commit string) (bool, error) {
	found, err := existing(ctx, r.Runner, commit)
	return len(found) > 0, err
}

// holds reports whether the history of a commit holds an older one.
func (r *repository) holds(ctx context.Context, commit, older string) (bool, error) {
	return r.Is(ctx, "merge-base", "--is-ancestor", older, commit)
}

// fork returns the last commit that two histories share, or "".
func (r *repository) fork(ctx context.Context, a, b string) (string, error) {
	commit, err := r.Run(ctx, "merge-base", a, b)
	if git.SaysNo(err) {
		return "", nil
	}
	return commit, err
}

// writePack writes what a commit reaches, apart from what the known ones do. History ends at the shallow ones.
func writePack(ctx context.Context, g git.Runner, to io.Writer, commit string, known, shallow []string) error {
	var request strings.Builder
	for _, id := range shallow {
		request.WriteString("--shallow " + id + "\n")
	}
	request.WriteString(commit + "\n")
	for _, id := range known {
		request.WriteString("^" + id + "\n")
	}
	return g.Pipe(ctx, strings.NewReader(request.String()), to, "pack-objects", "--revs", "--stdout", "--delta-base-offset", "--quiet")
}

// A Change is one file that differs.
type Change struct {
	Kind byte // A, D, M or T, as in git diff
	Path string

	oldMode, oldID string
	mode, id       string // zeros for a file that has gone, and id for one that is not hashed
}

const (
	modeLink      = "120000"
	modeSubmodule = "160000"
)

// changes runs a diff.
func changes(ctx context.Context, g git.Runner, diff string, args ...string) ([]Change, error) {
	return changesOf(ctx, g, "", diff, args...)
}

// changesOfEach returns those of some commits, in their order.
func changesOfEach(ctx context.Context, g git.Runner, commits []string) ([]Change, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	return changesOf(ctx, g, strings.Join(commits, "\n")+"\n", "diff-tree", "--stdin", "-m", "--root", "--no-commit-id", "--ignore-submodules=none")
}

// changesAfter returns those of each commit that tip has and known lacks.
func (r *repository) changesAfter(ctx context.Context, known, tip string) ([]Change, error) {
	commits, err := r.Run(ctx, "rev-list", tip, "--not", known, "--")
	if err != nil {
		return nil, err
	}
	return changesOfEach(ctx, r.Runner, git.Lines(commits))
}

func changesOf(ctx context.Context, g git.Runner, input, diff string, args ...string) (all []Change, _ error) {
	out, err := g.Output(ctx, input, slices.Concat([]string{diff, "-r", "-z", "--raw", "--no-abbrev", "--no-renames"}, args, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	for entry := range slices.Chunk(git.Fields(out), 2) {
		words := strings.Fields(strings.TrimPrefix(entry[0], ":"))
		if len(entry) != 2 || len(words) != 5 {
			return nil, fmt.Errorf("git %s gives an answer that cannot be read", diff)
		}
		all = append(all, Change{Kind: words[4][0], Path: entry[1], oldMode: words[0], oldID: words[2], mode: words[1], id: words[3]})
	}
	return all, nil
}

func (r *repository) between(ctx context.Context, from, to string) ([]Change, error) {
	return changes(ctx, r.Runner, "diff-tree", "--ignore-submodules=none", from, to)
}

// ahead starts a step beside the caller's, and returns a function that waits for its result.
func ahead[T any](step func() (T, error)) func() (T, error) {
	result := sync.OnceValues(step)
	go result() //nolint:errcheck // the caller gets it
	return result
}
