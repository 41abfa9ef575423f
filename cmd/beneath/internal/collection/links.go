package collection

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/skills"
	"github.com/beneath/beneath/trust"
)

// A link puts a skill into a root.
type link struct {
	At   string `json:"at"`
	Text string `json:"text"`
}

// RootsOf returns the user's root of each client, with the client's name. The one that most agents share has none, and is the default.
func (s *Shelf) RootsOf(names []string) (map[string]string, error) {
	shared := filepath.Join(s.Home, ".agents", "skills")
	if len(names) == 0 {
		return map[string]string{shared: ""}, nil
	}
	roots := map[string]string{}
	for _, name := range names {
		if !slices.Contains(clients.Names(), name) {
			return nil, text.Errorf("client %q: %w: it must be one of %s", name, fs.ErrInvalid, strings.Join(clients.Names(), ", "))
		}
		c, root := clients.Named(name), shared
		own, _, err := c.OwnFolder(s.Layers)
		if err != nil {
			return nil, err
		}
		for _, r := range c.Roots {
			if r.In == clients.OwnHome && path.Base(r.Dir) == "skills" && fs.ValidPath(r.Dir) {
				root = filepath.Join(own, filepath.FromSlash(strings.Replace(r.Dir, clients.Agent, s.Agent, 1)))
			}
		}
		roots[root] = name
		if root == shared {
			roots[root] = ""
		}
	}
	return roots, nil
}

// usersOptions returns the user's roots of every client and agent.
func (s *Shelf) usersOptions() (skills.Options, error) {
	opts, err := skills.DefaultOptions(s.Home, skills.Host{Agent: s.Agent, Clients: []string{clients.Every}})
	opts.Sources = slices.DeleteFunc(opts.Sources, func(src skills.Source) bool { return src.Scope != skills.ScopeUser })
	agents, _ := os.ReadDir(string(s.Profile)) // there may be no profile
	for _, e := range agents {
		if e.Name() != s.Agent && lookAt(filepath.Join(string(s.Profile), e.Name(), "skills")) == nil {
			opts.Sources = append(opts.Sources, skills.Source{Dir: filepath.Join(string(s.Profile), e.Name(), "skills")})
		}
	}
	return opts, err
}

// usersSkills returns the path of each skill that the user has from elsewhere than dir, by its folded name.
func (s *Shelf) usersSkills(ctx context.Context, dir string) (map[string]string, error) {
	opts, err := s.usersOptions()
	if err != nil {
		return nil, err
	}
	catalog, err := skills.Discover(ctx, opts)
	if err != nil {
		return nil, err
	}
	defer catalog.Close()
	taken := map[string]string{}
	note := func(name, at string) {
		if route, _ := paths.Trace(at); name != "" && !paths.Within(dir, route.Real) {
			taken[spelling.Fold(name)] = at
		}
	}
	for _, d := range catalog.Diagnostics() {
		if d.Code == skills.CodeNeedsApproval || d.Code == skills.CodeChanged || d.Code == skills.CodeShadowed {
			note(d.Name, d.Path)
		}
	}
	for _, sk := range catalog.Skills() {
		note(sk.Name, sk.Path)
	}
	return taken, nil
}

// linkTo returns the link to a skill in a root. It is relative, so that it lasts when home is moved or mounted elsewhere.
func (r *Record) linkTo(sk Skill, root string, roots []string) link {
	target := filepath.Join(r.Dir, filepath.FromSlash(r.folderFor(sk, root, roots)))
	if rel, err := filepath.Rel(resolveSoFar(root), target); err == nil {
		target = rel
	}
	return link{filepath.Join(root, sk.Link), target}
}

// resolveSoFar resolves the part of an absolute path that exists.
func resolveSoFar(abs string) string {
	resolved, err := paths.Resolve(abs)
	if err != nil && filepath.Dir(abs) != abs {
		return filepath.Join(resolveSoFar(filepath.Dir(abs)), filepath.Base(abs))
	}
	return resolved
}

func (r *Record) links() (all []link) {
	for _, sk := range r.Skills {
		all = append(all, sk.Links...)
	}
	return all
}

// IsLinked reports whether the skill is in any root.
func (sk Skill) IsLinked() bool { return len(sk.Links) > 0 }

func (sk Skill) isCalled(name string) bool { return sk.Name == name || sk.Link == name }

func (sk Skill) roots() (roots []string) {
	for _, l := range sk.Links {
		roots = append(roots, filepath.Dir(l.At))
	}
	return roots
}

// end returns the canonical folder that a link leads to, which need not exist.
func (l link) end() string {
	return resolveSoFar(filepath.Join(resolveSoFar(filepath.Dir(l.At)), l.Text))
}

// replaces reports whether another link lies in its place. One root may be a link to another.
func (l link) replaces(old link) bool {
	return filepath.Base(old.At) == filepath.Base(l.At) && resolveSoFar(filepath.Dir(old.At)) == resolveSoFar(filepath.Dir(l.At)) && old.isThere()
}

func (l link) isThere() bool {
	target, err := os.Readlink(l.At)
	return err == nil && target == l.Text
}

// Claims are the names of the linked skills. The others stay free for the user's own.
func (r *Record) Claims() (claims []trust.Claim) {
	for _, sk := range r.Skills {
		if sk.IsLinked() {
			claims = append(claims, trust.Claim{Name: sk.Name}, trust.Claim{Name: sk.Link})
		}
	}
	return claims
}

// choose decides which skills are linked where: those that were, those that the request names, and new ones.
//
// Invariant: no link takes the place or the name of a skill of the user's.
func (c *Change) choose(ctx context.Context, req Request) error {
	taken, err := c.shelf.usersSkills(ctx, c.Dir)
	if err != nil {
		return err
	}
	for _, name := range req.Skills {
		if !slices.ContainsFunc(c.Skills, func(sk Skill) bool { return sk.isCalled(name) }) {
			return c.noSuchSkill(name)
		}
	}
	earlier := c.old.links()
	c.Roots, c.Clients = append([]string{}, c.old.Roots...), map[string]string{}
	maps.Copy(c.Clients, c.old.Clients)
	maps.Copy(c.Clients, req.Roots)
	roots := slices.Sorted(maps.Keys(req.Roots))
	if len(req.Skills) == 0 {
		c.Roots = union(c.Roots, roots)
	}
	for i := range c.Skills {
		sk := &c.Skills[i]
		old, isOld := c.earlier[sk.Folder]
		isNamed := slices.ContainsFunc(req.Skills, sk.isCalled)
		var asked []string
		if isNamed || len(req.Skills) == 0 {
			asked = roots
		}
		if !isOld {
			asked = union(asked, c.rootsForNew(*sk))
		}
		asked = union(old.roots(), asked)
		for _, root := range asked {
			l := c.linkTo(*sk, root, asked)
			if slices.Contains(earlier, l) {
				sk.Links = append(sk.Links, l)
				continue
			}
			other := obstacle(*sk, l, taken, earlier)
			switch {
			case other == "":
				sk.Links, c.journal.Link = append(sk.Links, l), append(c.journal.Link, l)
			case isNamed:
				return text.Errorf("you have a skill called %q already, at %q", sk.Name, other)
			default:
				c.shelf.Warn(other, text.Sprintf("is yours and stays, so the collection's %q is not linked", sk.Name))
			}
		}
	}
	c.Absent = c.absentChoices()
	now := c.links()
	c.journal.Unlink = slices.DeleteFunc(earlier, func(l link) bool { return slices.Contains(now, l) })
	c.journal.Link = slices.DeleteFunc(c.journal.Link, link.isThere)
	return nil
}

// choices returns one for each skill that is installed or absent.
func (r *Record) choices() []choice {
	all := slices.Clone(r.Absent)
	for _, sk := range r.Skills {
		all = append(all, choice{sk.Link, sk.sourceName(), sk.roots()})
	}
	return all
}

// rootsForNew returns those for a skill that continues no installed one. A former copy gets those of its skill. A skill that
// has left its folder may have become any new namesake, so each of those gets its roots too.
//
// Invariant: otherwise no update links a namesake of a skill that the user has left unlinked.
func (c *Change) rootsForNew(sk Skill) (roots []string) {
	name := sk.sourceName()
	for _, old := range c.old.Skills {
		switch {
		case old.sourceName() != name:
		case slices.Contains(old.Folders, sk.Folder):
			return old.roots()
		case !c.hasSkillIn(old.Folder):
			roots = union(roots, old.roots())
		}
	}
	if len(roots) > 0 {
		return roots
	}
	roots = c.old.Roots
	for _, was := range c.old.choices() {
		if was.Link == sk.Link {
			return was.Roots
		}
		if was.Name == name && len(was.Roots) == 0 {
			roots = nil
		}
	}
	return roots
}

func (c *Change) absentChoices() []choice {
	return slices.DeleteFunc(c.old.choices(), func(was choice) bool {
		return slices.ContainsFunc(c.Skills, func(sk Skill) bool { return sk.Link == was.Link })
	})
}

func (r *Record) hasSkillIn(folder string) bool {
	return slices.ContainsFunc(r.Skills, func(sk Skill) bool { return sk.Folder == folder })
}

// noteHidden tells the user of each skill of the project at hand that a new link's name will hide.
func (c *Change) noteHidden(ctx context.Context) {
	if len(c.journal.Link) == 0 {
		return
	}
	opts, err := skills.DefaultOptions(".", skills.Host{Agent: c.shelf.Agent, Clients: []string{clients.Every}})
	if err != nil {
		return
	}
	opts.Sources = slices.DeleteFunc(opts.Sources, func(src skills.Source) bool { return src.Scope != skills.ScopeProject })
	catalog, err := skills.Discover(ctx, opts)
	if err != nil {
		return
	}
	defer catalog.Close()
	for _, sk := range c.Skills {
		if theirs, err := catalog.Skill(sk.Name); err == nil && sk.IsLinked() {
			c.shelf.Warn(theirs.Path, "is the project's, and beneath will serve the pinned skill of that name in its place; to avoid that, choose with --skill")
		}
	}
}

// checkLinks makes sure, just before a change, that its links can be made and removed.
func (j *journal) checkLinks() error {
	var roots []string
	for _, l := range slices.Concat(j.Link, j.Unlink) {
		roots = append(roots, filepath.Dir(l.At))
	}
	for _, root := range union(roots, nil) {
		if err := os.MkdirAll(root, 0o755); err != nil {
			return err
		}
		probe := filepath.Join(root, ".beneath-probe")
		_ = os.Remove(probe) // an empty folder, which a kill may have left and no agent minds
		if err := os.Mkdir(probe, 0o700); err != nil {
			return fmt.Errorf("nothing was changed, since no link can be made in %s: %w", root, errors.Unwrap(err))
		}
		if err := os.Remove(probe); err != nil {
			return err
		}
	}
	for _, l := range j.Link {
		isFreed := slices.ContainsFunc(j.Unlink, l.replaces)
		if !isFreed && lookAt(l.At) == nil {
			return fmt.Errorf("%s has appeared since you were shown this; run the command again", l.At)
		}
	}
	return nil
}

// obstacle returns the path of what the user has under a skill's name, or "".
func obstacle(sk Skill, l link, taken map[string]string, earlier []link) string {
	isOurs := l.isThere() || slices.ContainsFunc(earlier, l.replaces)
	if !isOurs && lookAt(l.At) == nil {
		return l.At
	}
	if other := taken[spelling.Fold(sk.Name)]; other != "" {
		return other
	}
	return taken[spelling.Fold(sk.Link)]
}

func (c *Change) noSuchSkill(name string) error {
	var names, renamed []string
	for _, sk := range c.Skills {
		names = append(names, sk.Name)
		if sk.Was == name {
			renamed = append(renamed, sk.Name)
		}
	}
	if len(renamed) > 0 {
		return text.Errorf("the source has several skills %q; choose among %s", name, strings.Join(renamed, ", "))
	}
	if meant := text.Nearest(name, names); meant != "" {
		return text.Errorf("the source has no skill %q; did you mean %q?", name, meant)
	}
	return fmt.Errorf("the source has no skill %q; leave --skill out to see them all", text.Clip(name))
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// linksInto returns the known links, and each other in a root of the user's that leads to dir or beneath it.
func (s *Shelf) linksInto(dir string, known []link) ([]link, error) {
	found, roots := slices.Clone(known), Skill{Links: known}.roots()
	opts, err := s.usersOptions()
	for _, src := range opts.Sources {
		roots = append(roots, src.Dir)
	}
	for _, root := range union(roots, nil) {
		entries, _ := os.ReadDir(root) // most do not exist
		for _, e := range entries {
			at := filepath.Join(root, e.Name())
			target, errLink := os.Readlink(at)
			if route, _ := paths.Trace(at); errLink == nil && paths.Within(dir, route.Real) && !slices.Contains(found, link{at, target}) {
				found = append(found, link{at, target})
			}
		}
	}
	return found, err
}
