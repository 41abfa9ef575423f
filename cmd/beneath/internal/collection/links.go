package collection

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/gate"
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

// usersSkills returns the path of each skill that the user has, by its folded name. What the collection in dir has brought does not
// count, nor what another has brought within a skill.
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
	records, err := s.records()
	if err != nil {
		return nil, err
	}
	note := func(name, at string) {
		route, _ := paths.Trace(at)
		isBrought := slices.ContainsFunc(records, func(r *Record) bool {
			rel, isWithin := paths.Rel(r.Dir, route.Real)
			if isWithin && liesInSkill(at, opts.Sources) {
				return r.Files[filepath.ToSlash(rel)] != item{}
			}
			return isWithin && r.Dir == dir
		})
		if name != "" && !isBrought {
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

// liesInSkill reports whether a SKILL.md is a file of another skill in one of some roots.
func liesInSkill(file string, roots []skills.Source) bool {
	isInSkill := false
	for dir := filepath.Dir(filepath.Dir(file)); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if slices.ContainsFunc(roots, func(root skills.Source) bool { return root.Dir == dir }) {
			return isInSkill
		}
		isInSkill = isInSkill || lookAt(filepath.Join(dir, gate.SkillFile)) == nil
	}
	return false
}

// linkTo returns the link to a skill in a root. It is relative, so that it lasts when home is moved or mounted elsewhere.
func (c *Change) linkTo(sk Skill, root string, roots []string) link {
	target := filepath.Join(c.Dir, filepath.FromSlash(c.folderFor(sk, root, roots)))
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

// folderOf returns the one in the copy that a link leads to.
func (r *Record) folderOf(l link) string {
	folder, _ := paths.Rel(resolveSoFar(r.Dir), filepath.Join(resolveSoFar(filepath.Dir(l.At)), l.Text))
	return filepath.ToSlash(folder)
}

// Versions returns the folders of a skill that are linked, and the others.
func (r *Record) Versions(sk Skill) (linked, others []string) {
	for _, l := range sk.Links {
		linked = union(linked, []string{r.folderOf(l)})
	}
	return linked, sk.foldersBut(linked...)
}

// foldersBut spells the others so that --skill takes none for a name.
func (sk Skill) foldersBut(some ...string) (others []string) {
	for _, folder := range sk.Folders {
		switch {
		case slices.Contains(some, folder):
		case sk.isCalled(folder):
			others = append(others, "./"+folder)
		default:
			others = append(others, folder)
		}
	}
	return others
}

// OtherVersions returns the other folders of the skill whose SKILL.md a root has at a path.
func (r *Record) OtherVersions(file string) []string {
	folder, _ := paths.Rel(resolveSoFar(r.Dir), resolveSoFar(filepath.Dir(file)))
	for _, sk := range r.Skills {
		if slices.Contains(sk.Folders, filepath.ToSlash(folder)) {
			return sk.foldersBut(filepath.ToSlash(folder))
		}
	}
	return nil
}
