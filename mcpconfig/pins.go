package mcpconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/trust"
)

// A PinScope says which of the project's files a server's pin holds.
type PinScope struct {
	Summary string   // for people
	Paths   []string // those given to [Config.WithPinPaths], from the project's top

	// ByFile marks a pin of an earlier release, which holds single files and no folder.
	// [Config.WithPin] replaces it, as does approving a server that asks.
	ByFile bool
}

// WithPin returns a project's server with its Pin set to today's files, for [Approve] to save. If one of
// them is later added, changed or removed, the decision is [Ask]. A server that was pinned to paths of
// the user's choice keeps those paths.
//
// A launcher is a program such as npx or uv that starts the server's code. A pin holds:
//
//   - the files that steer launchers, such as .npmrc, from the server's "cwd" up to the project's top;
//   - whatever Git tracks in a node_modules, .venv or __pycache__ there;
//   - each file that a word of "command", "args", "cwd" or "env" names, with its folder;
//   - the package that npx or a similar launcher would run, and node_modules/.bin;
//   - all that Git tracks, unless the command runs one file of the project or one such package.
//
// Of the project's top folder it takes only tracked files. Beneath any other folder it leaves out only
// what is untracked in node_modules, .venv and __pycache__. Outside a checkout nothing counts as
// untracked. A link is pinned by where it leads, and so is its target if that lies in the project.
//
// A pin binds one name in one worktree, even under [Options.TrustProject] or the enabling variable. The
// server also asks if the pin cannot be checked: a ${VAR} in its command or arguments is unset, Git's
// index cannot be read, or a pinned link leads to a .env.
func (c *Config) WithPin(s Server) (Server, error) { return c.WithPinPaths(s, s.PinScope.Paths...) }

// WithPinPaths is [Config.WithPin] for the launchers' files and these files and folders alone. Each is
// absolute or starts at the project's top, lies in the project, and need not exist. With none, the
// definition decides again.
func (c *Config) WithPinPaths(s Server, chosen ...string) (Server, error) {
	names, err := pinNames(s.Project, chosen)
	if s.Source != SourceProject || c.policy == nil {
		err = errors.New("it is not a loaded project's server")
	}
	if err == nil {
		s, err = c.policy.withCode(s, names)
	}
	if err != nil {
		return s, fmt.Errorf("%q cannot be pinned: %w", text.Clip(s.Name), err)
	}
	return s, nil
}

// pinNames returns paths as a pin stores them.
func pinNames(project string, chosen []string) (names []string, err error) {
	for _, path := range chosen {
		full := filepath.Clean(path)
		if !paths.Rooted(path) {
			full = filepath.Join(project, path)
		}
		if !paths.Within(project, full) {
			full, _ = paths.Resolve(full) // the project may have been named through a link
		}
		rel, inside := paths.Rel(project, full)
		name := filepath.ToSlash(rel)
		if path == "" || !inside || !fs.ValidPath(name) || isPrivate(name) {
			return nil, text.Errorf("the path %q must lie in the project, outside .git and .env*", path)
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// compare sets what a server's stored pin holds, and how that has changed.
func (p *Policy) compare(s Server, stored pin) (_ Server, err error) {
	if stored.By != byFile {
		s, err = p.withCode(s, slices.Clone(stored.Paths))
		if err == nil {
			s.Changes = stored.Code.Diff(*s.Pin)
		}
		return s, err
	}
	s.Changes, err = p.changesByFile(s, stored.Code)
	if err == nil && len(s.Changes) == 0 && s.Rule == RuleApproved {
		s.Pin = new(trust.NewManifest(stored.Code.Files))
		s.PinScope = PinScope{Summary: singleFiles, ByFile: true}
		return s, nil
	}
	s, _ = p.withCode(s, nil) // for approving it again, which says so if this has failed
	return s, err
}

const singleFiles = "single files; approve it again to pin their folders"

// obeyPin takes back an Allow if the server's pinned code has changed. Only an approval for this
// very run beats a pin, so no standing one lifts it, and nor does another definition of the name.
func (p *Policy) obeyPin(s Server) Server {
	i := slices.IndexFunc(p.pins, pinOf(s.Project, s.Name))
	if i < 0 || s.Decision != Allow && s.Decision != Ask {
		return s
	}
	stored := p.pins[i]
	s.Pinned = true
	s, err := p.compare(s, stored)
	if s.Decision != Allow || slices.Contains(p.opts.AllowOnce, s.Approval) {
		return s
	}
	holds := " (" + s.PinScope.Summary + ")"
	if stored.By == byFile {
		holds = " (" + singleFiles + ")"
	}
	var reason string
	switch {
	case err != nil:
		reason = "its pinned code cannot be checked: " + err.Error()
	case len(s.Changes) > 0:
		reason = text.Sprintf("%q was %v since its code was pinned", s.Changes[0].Path, s.Changes[0].Kind)
		if more := len(s.Changes) - 1; more > 0 {
			reason += fmt.Sprintf(", and %d more", more)
		}
		reason += holds
	case stored.By != byFolder && s.Rule != RuleApproved: // such a pin does not follow the definition
		reason = "its definition is not the one whose code was pinned" + holds
	default:
		s.Reason += ", and its code is as pinned" + holds
		return s
	}
	return s.with(Ask, RuleCodeChanged, p.layers.Profile.ServerPins(), reason)
}
