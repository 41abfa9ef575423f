// Package confined has the means to say what an agent needs when it runs confined, in a home of its
// own. Each client's file in package clients uses them.
//
// Invariant: only the user's own settings and variables add a host, a variable or a file. A project's
// can only add a warning or a restriction, and nothing that the agent has written adds anything.
package confined

import (
	"encoding/json"
	"net"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/settings"
	"github.com/beneath/beneath/internal/text"
)

// A Start collects what one agent needs. A name is relative to the agent's own folder, both in
// the user's home and in the private one.
type Start struct {
	settings.Carrier
	OwnName   string                   // that folder, from a home directory
	OwnInside string                   // and its whole path in the private one
	OwnVar    string                   // the variable that has moved it, or ""
	SignInDir string                   // which all projects' runs of the agent may write
	Inside    func(name string) []byte // reads a file of the private home, by its path from there
	InClone   func(path string) bool   // whether the agent will find a file of the project
	Finds     func(settings.File) bool // whether it will find it as the user has it

	Granted []string        // the canonical paths that the user has named
	Reports settings.Events // of its hooks

	Env    map[string]string
	Hosts  []string
	Shared []string // as a sandbox takes them

	// These are by path from the private home.
	Files   map[string][]byte
	Links   map[string]string
	SignIns map[string]SignIn

	IsSignedIn bool            // by a key that it is given
	SignInHint string          // how to sign in otherwise
	Notes      []problem.Error // for the user to know

	dotenv map[string]string
	needs  map[string]string // each digest, by path
}

// A SignIn is a file that lies in the shared folder. Sift returns what may stay of it.
type SignIn struct {
	Name string
	Sift func(settings.Table) settings.Table // may be nil
}

// SignIn links a file to the shared folder.
func (s *Start) SignIn(name string, sift func(settings.Table) settings.Table) {
	s.SignIns[s.inHome(name)] = SignIn{path.Base(name), sift}
}

func (s *Start) inHome(name string) string { return path.Join(s.OwnName, name) }

// UseDotenv takes variables from one of the agent's own files too. Only those that are passed count.
func (s *Start) UseDotenv(name string) {
	file, err := config.ReadDotenv(s.InOwn(name))
	if err != nil {
		s.Note(s.InOwn(name), "cannot be read, so its variables are not passed on")
	}
	s.dotenv = file.Vars
}

// Pass hands variables on, and reports whether any has a value. A name may end in "*".
func (s *Start) Pass(names string) (anySet bool) {
	for name := range strings.FieldsSeq(names) {
		name, _, _ = strings.Cut(name, "=")
		for _, each := range s.matching(name) {
			if value := s.Value(each); value != "" {
				s.Env[each], anySet = value, true
			}
		}
	}
	return anySet
}

func (s *Start) matching(pattern string) (names []string) {
	start, isPattern := strings.CutSuffix(pattern, "*")
	if !isPattern {
		return []string{pattern}
	}
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); start != "" && strings.HasPrefix(name, start) {
			names = append(names, name)
		}
	}
	return names
}

// PassKeys is Pass for variables that sign the agent in.
func (s *Start) PassKeys(names string) { s.IsSignedIn = s.Pass(names) || s.IsSignedIn }

// Value returns that of a variable of the user's, or "".
func (s *Start) Value(name string) string {
	if value, _ := s.LookupEnv(name); value != "" {
		return value
	}
	return s.dotenv[name]
}

// Allow adds hosts.
func (s *Start) Allow(hosts string) { s.Hosts = append(s.Hosts, strings.Fields(hosts)...) }

// AllowURL adds the host of an address that the user has set, if it is one.
func (s *Start) AllowURL(address string) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Hostname() == "" || strings.ContainsAny(u.Host, "*{$") {
		return
	}
	port, isWeb := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	if u.Port() != "" {
		port = u.Port()
	}
	if isWeb {
		s.Hosts = append(s.Hosts, net.JoinHostPort(u.Hostname(), port))
	}
}

// Prepend puts arguments before the user's.
func (s *Start) Prepend(args ...string) { s.Args = slices.Concat(args, s.Args) }

// Copy puts files of the user's in the private home.
func (s *Start) Copy(names string) {
	for name := range strings.FieldsSeq(names) {
		s.copy(name)
	}
}

func (s *Start) copy(name string) {
	if _, ok := s.trace(s.InOwn(name)); !ok {
		return
	}
	if f := s.Users(name); f.Raw != nil {
		s.Files[s.inHome(name)] = f.Raw
	}
}

// CopyEach copies the files with one ending in a folder, for an agent that writes there or follows no link.
func (s *Start) CopyEach(dir, ending string) {
	for _, e := range entries(s.InOwn(dir)) {
		if path.Ext(e.Name()) == ending && !e.IsDir() && s.isUsers(s.InOwn(path.Join(dir, e.Name()))) {
			s.copy(path.Join(dir, e.Name()))
		}
	}
}

// Kept returns the settings that the agent has left in the private home. What cannot be parsed holds none.
func (s *Start) Kept(name string) settings.Table {
	t, _ := settings.Parse(name, s.Inside(s.inHome(name)))
	return t
}

// Write puts settings in the private home.
func (s *Start) Write(name string, t settings.Table) {
	encode := json.Marshal
	if path.Ext(name) == ".toml" {
		encode = toml.Marshal
	}
	raw, err := encode(t)
	s.Fail(s.InOwn(name), err)
	s.Files[s.inHome(name)] = raw
}

// Note tells the user something before the start.
func (s *Start) Note(path, format string, args ...any) {
	s.Notes = append(s.Notes, problem.Error{Path: path, Message: text.Sprintf(format, args...)})
}

// AsksForSandbox notes a setting that asks for the agent's own sandbox.
func (s *Start) AsksForSandbox(f settings.File, key string) {
	s.Note(f.Path, "%s asks for the agent's own sandbox, which cannot nest; beneath's takes its place", key)
}

// NeedsSandbox records rules that only the agent's own sandbox enforces, unless what they name is out of
// reach anyway: outside the project, or a plain name that is not in the clone.
func (s *Start) NeedsSandbox(f settings.File, key, base string, names []string) {
	for _, name := range names {
		if s.isWithinReach(base, name) {
			s.Lose(f, key, text.Sprintf("guards %q, and only the agent's own sandbox would enforce that", name))
		}
	}
}

// MustBeInClone records a file of the project's settings that the agent will not find.
func (s *Start) MustBeInClone(f settings.File) { s.PartMustBeInClone(f, string(f.Raw)) }

// PartMustBeInClone is MustBeInClone for a file of which only a part may restrict.
func (s *Start) PartMustBeInClone(f settings.File, part string) {
	if f.Raw != nil && !s.Finds(f) {
		s.Lose(f, "this file ("+Mark(part)+")", NotInClone)
	}
}

// NotInClone is why a restriction of the project's is lost.
const NotInClone = "is missing or different in the clone, so what it forbids may be allowed. Grant it with --read if it is untracked, or else take the waiting work in"

// EachMustBeInClone is MustBeInClone for a file of the project, or for the files with one ending in a folder.
func (s *Start) EachMustBeInClone(dir, name, ending string) {
	if !filepath.IsLocal(name) {
		return
	}
	if info, err := os.Stat(filepath.Join(dir, name)); err != nil || !info.IsDir() {
		s.MustBeInClone(s.Projects(dir, name))
		return
	}
	for _, each := range s.Names(dir, name) {
		if strings.HasSuffix(each, ending) {
			s.MustBeInClone(s.Projects(dir, name+"/"+each))
		}
	}
}
