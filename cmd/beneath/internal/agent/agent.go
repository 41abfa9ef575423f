// Package agent gives an agent, or any command, a home of its own and what it needs of the user's.
package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/confined"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/installed"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/settings"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/sandbox"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/skills"
)

// Names returns the agents that can be run.
func Names() (names []string) {
	for _, c := range clients.All() {
		if c.Confined != nil {
			names = append(names, c.Name)
		}
	}
	return names
}

// A Place is where a program is to run. Its paths are canonical.
type Place struct {
	config.Layers
	Project, Dir string
	Behind       []string // the tracked files that the clone does not have as the user does, by their paths from Project
	Work         string   // where the files lie that it finds at Project: a clone, or the project itself
}

// Shown returns where the file lies that the program finds at an absolute path.
func (p Place) Shown(path string) string {
	if rel, inside := paths.Rel(p.Project, path); inside {
		return filepath.Join(p.Work, rel)
	}
	return path
}

// hasSame reports whether the program finds a file of the project as the user has it, line endings aside.
func (p Place) hasSame(f settings.File) bool {
	rel, inside := paths.Rel(p.Project, f.Path)
	work, err := securefs.OpenRoot(p.Work, securefs.MaxFileSize(mcpjson.MaxSize))
	if err != nil {
		return false
	}
	defer work.Close()
	raw, err := work.ReadFile(rel)
	plain := func(raw []byte) []byte { return bytes.ReplaceAll(raw, []byte("\r"), nil) }
	return inside && err == nil && bytes.Equal(plain(raw), plain(f.Raw))
}

// A Stay is one run of a program in its private home. It must be closed.
type Stay struct {
	*confined.Start
	Cmd    *exec.Cmd
	Tenant string              // the name by which a box finds that home
	Skills []skills.Diagnostic // on those of the user's that stay out

	place        Place
	home, signIn *securefs.Root // signIn is nil for a command
	isFurnished  bool
}

// terminalVariables let a program draw and take keys as it does outside.
const terminalVariables = "TERM_PROGRAM TERM_PROGRAM_VERSION COLORFGBG FORCE_COLOR EDITOR VISUAL PAGER SHELL"

func newStay(place Place, tenant string, args []string) (*Stay, error) {
	s := &Stay{place: place, Tenant: tenant, Start: &confined.Start{
		Env: map[string]string{}, Files: map[string][]byte{}, Links: map[string]string{}, SignIns: map[string]confined.SignIn{},
	}}
	s.Place = installed.Place{Home: place.Home, Project: place.Project, Dir: place.Dir, LookupEnv: place.LookupEnv}
	s.Args = args
	s.Pass(terminalVariables)
	var err error
	s.home, err = openHome(place.Profile, state.Tenant{Name: tenant, Project: place.Project})
	return s, err
}

// ForCommand prepares any command. All of a project's share one home.
func ForCommand(place Place, line []string) (*Stay, error) {
	program, err := place.lookPath(line[0])
	if err != nil {
		return nil, err
	}
	s, err := newStay(place, "command", line[1:])
	if err != nil {
		return nil, err
	}
	s.Cmd = &exec.Cmd{Path: program, Args: line}
	return s, nil
}

// lookPath finds a command as the program would, which sees the clone in the project's place.
func (p Place) lookPath(name string) (string, error) {
	candidates := []string{name}
	if !strings.Contains(name, "/") {
		path, _ := p.LookupEnv("PATH")
		candidates = nil
		for _, dir := range filepath.SplitList(path) {
			if filepath.IsAbs(dir) {
				candidates = append(candidates, filepath.Join(dir, name))
			}
		}
	}
	for _, candidate := range candidates {
		if !filepath.IsAbs(candidate) {
			candidate = filepath.Join(p.Dir, candidate)
		}
		// A link in the clone may lead anywhere. What it reaches is for the sandbox to say.
		info, err := os.Lstat(p.Shown(candidate))
		if err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return candidate, nil
		}
	}
	return "", text.Errorf("there is no program %q on your PATH, or among the files that it can see here", name)
}

// For prepares an agent with one of [Names]. granted holds the canonical paths that the user has named.
func For(ctx context.Context, place Place, name string, args, granted []string) (_ *Stay, err error) {
	client := clients.Named(name)
	program, err := place.lookPath(name)
	if err != nil {
		return nil, err
	}
	own, moved, err := client.OwnFolder(place.Layers)
	if err != nil {
		return nil, err
	}
	if _, inProject := gate.FenceOf(own, place.Project, place.Home); moved && inProject {
		return nil, fmt.Errorf("%s leads into the project, which would then choose what the agent may reach; unset it", client.HomeVar)
	}
	s, err := newStay(place, "agent\x00"+name, args)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	if s.signIn, err = openHome(place.Profile, state.Tenant{Name: "sign-in\x00" + name}); err != nil {
		return nil, err
	}
	s.Own, s.OwnName, s.SignInDir = own, client.Home, s.signIn.Name()
	s.OwnInside = filepath.Join(s.home.Name(), client.Home)
	if value, _ := place.LookupEnv(client.HomeVar); value != "" { // which the user's hooks may go by
		s.OwnVar = client.HomeVar
		s.Env[s.OwnVar] = filepath.Join(s.home.Name(), strings.TrimSuffix(client.Home, client.HomeBelowVar))
	}
	s.Inside = func(name string) []byte {
		raw, _ := s.home.ReadFile(name) // the agent makes it anew
		return raw
	}
	s.Granted = granted
	s.InClone = func(path string) bool {
		_, err := os.Lstat(place.Shown(path))
		return s.IsGranted(path) || err == nil && paths.Within(place.Project, path) || paths.Within(path, place.Project)
	}
	s.Finds = func(f settings.File) bool {
		return s.IsGranted(f.Path) && paths.Within(place.Project, f.Path) || place.hasSame(f)
	}
	client.Confined(s.Start)
	s.GrantedGuards()
	s.FolderMustBeInClone("."+name, place.Behind)
	if err := s.Err(); err != nil {
		return nil, fmt.Errorf("the agent's settings may hold restrictions, and cannot be read: %w", err)
	}
	for _, need := range s.Needs() {
		if end, err := paths.Resolve(need.Path); err == nil && s.IsGranted(end) {
			s.ShareNamed(need.Path) // so that it is found by each of its names
		}
	}
	s.Cmd = &exec.Cmd{Path: program, Args: append([]string{name}, s.Args...)}
	s.shareProgram(program)
	return s, s.shareSkills(ctx, name)
}

// shareProgram adds the packages among which a package manager has put the agent. They hold its other parts.
func (s *Stay) shareProgram(program string) {
	route, err := paths.Trace(program)
	if err != nil || slices.ContainsFunc(route.Links, func(l paths.Link) bool { return paths.Within(s.Project, l.At) }) {
		return
	}
	if above, _, isPackage := strings.Cut(route.Real, "/node_modules/"); isPackage {
		s.Shared = append(s.Shared, above+"/node_modules")
	}
}

// shareSkills adds the user's plugins, and the folders that their linked skills lie in.
//
// Invariant: a skill's link brings only a folder that the user has approved or allowed, or a skill in a root of theirs.
func (s *Stay) shareSkills(ctx context.Context, client string) error {
	host := skills.Host{Clients: []string{client}, Home: s.Home, ManagedConfig: s.place.Managed, LookupEnv: s.LookupEnv}
	opts, err := skills.DefaultOptions(s.Dir, host)
	if err != nil {
		return err
	}
	opts.Sources = slices.DeleteFunc(opts.Sources, func(src skills.Source) bool { return src.Scope == skills.ScopeProject })
	for _, src := range opts.Sources {
		if src.Scope == skills.ScopePlugin {
			s.Shared = append(s.Shared, src.Fence, src.Dir)
		}
	}
	catalog, err := skills.Discover(ctx, opts)
	if err != nil {
		return err
	}
	defer catalog.Close()
	s.Skills = slices.DeleteFunc(catalog.Diagnostics(), func(d skills.Diagnostic) bool {
		return d.Code != skills.CodeNeedsApproval && d.Code != skills.CodeChanged && d.Code != skills.CodeStore
	})
	allowed, _ := opts.Store.Verified() // the catalog is then empty, and says why
	for _, dir := range opts.ExtraDirs {
		resolved, _ := paths.Resolve(dir)
		allowed = append(allowed, resolved)
	}
	common, _ := paths.Resolve(filepath.Join(s.Home, ".agents", "skills"))
	checkouts := checkout.Finder{Home: s.Home}
	for _, skill := range catalog.Skills() {
		file, err := paths.Resolve(skill.Path)
		if err != nil || file == skill.Path {
			continue
		}
		folder, collection := filepath.Dir(file), ""
		for _, dir := range allowed {
			if paths.Within(dir, folder) && len(dir) > len(collection) {
				collection = dir
			}
		}
		if top := checkouts.Top(folder); collection != "" && paths.Within(collection, top) {
			collection = top
		}
		if collection != "" || paths.Within(common, folder) {
			s.Shared = append(s.Shared, collection, folder)
		}
		s.Shared = append(s.Shared, skill.Path) // for its links
	}
	return nil
}

// Adjust adds to a box's options what the program needs.
func (s *Stay) Adjust(opts *sandbox.Options) {
	opts.Name, opts.SetEnv, opts.Shared = s.Tenant, s.Env, s.Shared
	if !opts.Net {
		opts.Hosts = slices.Concat(s.Hosts, opts.Hosts)
	}
}

// GrantSignIn lets the agent write the folder that all its runs share.
func (s *Stay) GrantSignIn(box *sandbox.Box) error {
	if s.signIn == nil {
		return nil
	}
	f, err := s.signIn.Open(".")
	if err == nil {
		box.Policy.Write = append(box.Policy.Write, f)
	}
	return err
}

// NeedsSignIn reports whether the agent has neither a key nor an earlier sign-in.
func (s *Stay) NeedsSignIn() bool {
	if s.signIn == nil || s.IsSignedIn {
		return false
	}
	entries, _ := s.signIn.ReadDir(".") // at worst a hint too many
	return !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.HasSuffix(e.Name(), ".json") })
}

// Close keeps a new sign-in for the other projects.
func (s *Stay) Close() (err error) {
	if s.signIn != nil {
		err = errors.Join(s.signOut(), s.collectSignIns())
		s.signIn.Close()
	}
	s.home.Close()
	return err
}
