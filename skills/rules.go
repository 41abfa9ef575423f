package skills

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/beneath/beneath/internal/canon"
	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/gitid"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/trust"
)

// This file decides what may be read. Each rule maps a canonical path to the
// tree that may open it, or to nil.

const skillFile = "SKILL.md"

func isSkillFile(path string) bool { return strings.EqualFold(filepath.Base(path), skillFile) }

// A place is a path as it was found and where it is believed to lead.
type place struct {
	found string
	real  string   // canonical, unless an open proves otherwise
	via   string   // what real was before it was last resolved, if it was
	links []string // the canonical location of each link on the way
}

func placeAt(path string) place { return place{found: path, real: path} }

func (p place) child(name string) place {
	c := place{found: canon.Join(p.found, name), links: p.links}
	if c.real = c.found; p.real != p.found {
		c.real = canon.Join(p.real, name)
	}
	return c
}

// resolve follows the links in p. The error is an *Error unless p is simply absent.
func (p place) resolve() (place, error) {
	resolved, links, err := canon.QuickTrace(p.real)
	switch {
	case err == nil:
		return place{p.found, resolved, p.real, append(slices.Clip(p.links), links...)}, nil
	case errors.Is(err, syscall.ENAMETOOLONG):
		return p, newError(CodeTooLarge, p.found, "", "its path or its links are too long to follow")
	case errors.Is(err, syscall.ELOOP):
		return p, newError(CodeLoop, p.found, "", "its links form a loop")
	case absent(err) && !endsInLink(p.real):
		return p, err
	case absent(err):
		return p, newError(CodeDangling, p.found, resolved, "leads to %q, which does not exist", resolved)
	}
	return p, explain(p.found, err)
}

// endsInLink reports whether the last part of path that exists is a link that
// leads nowhere.
func endsInLink(path string) bool {
	for ; path != ""; path = canon.Parent(path) {
		if _, err := os.Lstat(path); err == nil {
			_, err := canon.Resolve(path)
			return err != nil
		}
	}
	return false
}

// A rule returns the tree that may open a place, or why none may.
type rule func(place) (tree, error)

// reach runs use on p under allow. It first takes p at its word, and resolves
// it only if the rule refuses that or the open meets a link.
func (z *zone) reach(p place, allow rule, use func(tree, place) error) (place, error) {
	t, err := allow(p)
	if err == nil && (canon.OneSpelling || z.src.FS != nil) {
		if err = use(t, p); !errors.Is(err, securefs.ErrSymlink) {
			return p, err
		}
	}
	if z.src.FS != nil {
		return p, err
	}
	if p, err = p.resolve(); err != nil {
		return p, err
	}
	if t, err = allow(p); err != nil {
		return p, err
	}
	return p, use(t, p)
}

// A zone is one root and the rules for what is found under it. It does not
// change once built.
type zone struct {
	src       Source
	opts      *Options
	approvals *approvals
	roots     *securefs.Set // with approvals.set, the allowlist
	gated     bool

	fence    string        // canonical; "" if there is none
	inFence  *securefs.Set // the fence alone
	siblings *securefs.Set // the roots within the fence

	root place
	err  error     // why the root cannot be searched
	held *heldTree // only in the copy that a scan uses
}

// holds reports whether set has path beneath a member and not in a .git there.
func holds(set *securefs.Set, path string) bool {
	member, ok := set.Member(path)
	return ok && !gitid.EntersGit(path[len(member):])
}

// listed is the allowlist: the roots, the extra directories and the approvals.
func (z *zone) listed(path string) tree {
	switch {
	case holds(z.roots, path):
		return setTree{z.roots}
	case holds(z.approvals.set, path):
		return setTree{z.approvals.set}
	}
	return nil
}

// folder is the rule for directories that may be searched.
func (z *zone) folder(path string) tree {
	switch {
	case z.src.FS != nil:
		return hostTree{z.src.Dir, z.src.FS}
	case z.held != nil && canon.Within(z.held.dir, path) && !gitid.EntersGit(path[len(z.held.dir):]):
		return z.held
	case z.fence != "" && holds(z.siblings, path):
		return setTree{z.siblings}
	case z.fence != "" && path != z.fence && holds(z.inFence, path):
		return setTree{z.inFence}
	}
	return z.listed(path)
}

// mayBeSkill reports whether a SKILL.md link may end at path. One that leaves
// its fence must end at a file of that name.
func (z *zone) mayBeSkill(path string) bool {
	return z.fence == "" || canon.Within(z.fence, path) || isSkillFile(path)
}

// skill is the rule for a SKILL.md.
func (z *zone) skill(p place) (tree, error) {
	t := z.folder(p.real)
	switch {
	case t == nil && isSkillFile(p.real):
		return nil, z.offer(p)
	case t == nil || !z.mayBeSkill(p.real):
		return nil, outside(p)
	case !z.gated:
		return t, nil
	case z.listed(p.real) == nil:
		return nil, z.offer(p)
	}
	// A project folder must not pass the gate on a link to an approved SKILL.md:
	// the agent would look for the skill's scripts beside that link.
	for _, link := range p.links {
		if (isSkillFile(link) || !isSkillFile(p.found)) && canon.Within(z.fence, link) && z.listed(link) == nil {
			p.real = link
			return nil, z.offer(p)
		}
	}
	return t, nil
}

// offer asks for approval of the real folder of the refused SKILL.md at p, if
// that would help and is safe to ask.
func (z *zone) offer(p place) *Error {
	dir := canon.Parent(p.real)
	if info, err := os.Lstat(p.real); err == nil && !info.Mode().IsRegular() && !canon.MaybeLink(info.Mode()) {
		return explain(p.found, securefs.ErrNotRegular)
	}
	if _, err := z.approvals.claims(p); err != nil {
		return err
	}
	if gitid.EntersGit(p.real) || trust.CheckDir(dir, z.opts.Home) != nil {
		return outside(p)
	}
	if z.gated && canon.Within(z.fence, dir) {
		return newError(CodeNeedsApproval, p.found, dir, "is a project skill in %q, which is not approved", dir)
	}
	return newError(CodeNeedsApproval, p.found, dir, "leads to %q, which is not approved", dir)
}

// resources returns the rule for the other files of the skill whose SKILL.md
// is really at file.
func (z *zone) resources(file string) rule {
	// A real folder that holds the fence holds the user's .env, so it counts only
	// if that very folder was approved. Not even file is exempt: it may have been
	// relinked to the .env since its frontmatter was read.
	own := canon.Parent(file)
	_, approved := slices.BinarySearch(z.approvals.dirs, own)
	ownCounts := z.folder(own) != nil && (approved || !canon.Within(own, z.fence))
	return func(p place) (tree, error) {
		var t tree
		switch {
		case z.src.FS != nil:
			t = z.folder(p.real)
		case z.fence == "":
			t = z.listed(p.real)
		case z.gated && z.listed(p.real) == nil:
		case ownCounts && canon.Within(own, p.real), holds(z.siblings, p.real):
			t = z.folder(p.real)
		}
		if t == nil {
			return nil, outside(p)
		}
		return t, nil
	}
}

// newZones resolves the roots and builds the allowlist.
func newZones(opts *Options, approved *approvals) (zones []*zone, notes []Diagnostic, err error) {
	var members []string
	fenced := map[string][]string{}
	for _, src := range opts.Sources {
		z := &zone{src: src, opts: opts, approvals: approved, root: placeAt(src.Dir)}
		zones = append(zones, z)
		if src.FS != nil {
			continue
		}
		z.gated = opts.GateProject && src.Scope == ScopeProject
		if z.err = z.resolveRoot(); z.err != nil || !z.ownsRoot() {
			continue
		}
		fenced[z.fence] = append(fenced[z.fence], z.root.real)
		if !z.gated {
			members = append(members, z.root.real)
		}
	}
	extras, notes := resolveExtras(opts, zones)
	roots, err := securefs.NewCanonicalSet(append(members, extras...), opts.FSOptions...)
	for _, z := range zones {
		if z.roots = roots; z.fence != "" && err == nil {
			z.inFence, err = securefs.NewCanonicalSet([]string{z.fence}, opts.FSOptions...)
		}
		if z.fence != "" && err == nil {
			z.siblings, err = securefs.NewCanonicalSet(fenced[z.fence], opts.FSOptions...)
		}
	}
	return zones, notes, err
}

func isLink(path string) bool {
	info, err := os.Lstat(filepath.Clean(path))
	return err != nil || canon.MaybeLink(info.Mode())
}

func (z *zone) resolveRoot() (err error) {
	if z.src.Fence != "" {
		if z.fence, err = canon.Resolve(z.src.Fence); err != nil {
			z.fence = ""
			return err
		}
	}
	if z.root, err = z.root.resolve(); err != nil || z.fence != "" || len(z.root.links) == 0 || !isLink(z.src.Dir) {
		return err
	}
	home, err := config.Home(z.opts.Home)
	if err != nil {
		return explain(z.src.Dir, err)
	}
	if canon.Broad(z.root.real, home) {
		return outside(z.root)
	}
	return nil
}

// ownsRoot reports whether the root joins the allowlist. A fenced root that
// leads elsewhere must land in the allowlist on others' merits.
func (z *zone) ownsRoot() bool {
	if z.fence == "" {
		return true
	}
	if info, err := os.Lstat(z.root.real); err != nil || !info.IsDir() {
		return false // or a link to the project's .env would make that a root
	}
	rel, within := canon.Rel(z.fence, z.root.real)
	return within && (rel != "." || z.src.Dir == z.src.Fence) && !gitid.EntersGit(rel)
}
