// Package clients has one file for each agent, with all that is particular to it: where it keeps its
// skills and plugins, what its files in a project mean, how it spells an MCP server, and what it needs to run confined.
//
// To add a client, add a file that calls register. docs/clients.md says what each was checked against.
package clients

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/confined"
	"github.com/beneath/beneath/internal/dialect"
	"github.com/beneath/beneath/internal/installed"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/serverentry"
	"github.com/beneath/beneath/internal/settings"
)

// A Client is one agent.
type Client struct {
	Name string
	// Since is the first edition of the lock that covers it. A new client needs one that no release has written.
	Since dialect.Edition
	// Thin says that only its files and folders are known. An audit covers it, and the loader does not.
	Thin bool
	rank int // of several clients, the lower comes first

	// Home is its own folder in the user's home directory. If HomeVar is set, the folder is
	// that value joined with HomeBelowVar.
	Home, HomeVar, HomeBelowVar string

	Roots  []Root // of skills, lowest precedence first
	Walk   Walk
	Search Search
	DotsIn []string // the roots in which it enters dot folders, though its Search skips them

	SkillKeys []string        // the frontmatter that it documents beyond the specification
	SkillBody *dialect.Format // how it reads a skill's text, if not as [dialect.Skill]

	// Instructions are the files that it reads unasked, in a project. From each index in Fallbacks
	// on, it reads them only if it has found none before: on the whole way, or in the same folder.
	Instructions       []string
	Fallbacks          []int
	FallsBackPerFolder bool
	Imports            bool // it follows an @path in them
	// NamedInstructions finds those that its settings name, and its patterns. May be nil.
	NamedInstructions func(*installed.Reader) installed.Instructions

	// Own are its own folders in a project. A file in one that no pattern knows is unreviewed.
	Own []string
	// Files returns all else that it takes from a project. Most commands never ask.
	Files func() []File

	Installed func(*installed.Reader) // finds its plugins and switches; may be nil
	Servers   *serverentry.Format     // nil if beneath cannot write its servers

	// Confined says what it needs under "beneath run". It is nil for a client that is not run so.
	Confined func(*confined.Start)
	// Restrictions returns what the project forbids it, for a start that keeps the project's settings out. May be nil.
	Restrictions func(*settings.Carrier) (string, error)
}

var registered []*Client

func register(c Client) *Client {
	c.rank = cmp.Or(c.rank, math.MaxInt)
	if c.Files == nil {
		c.Files = func() []File { return nil }
	}
	c.Files = sync.OnceValue(c.Files)
	registered = append(registered, &c)
	return &c
}

// Audited returns every client, the thin ones too. No caller may change the result.
var Audited = sync.OnceValue(func() (all []Client) {
	for _, c := range registered {
		all = append(all, *c)
	}
	slices.SortFunc(all, func(a, b Client) int { return cmp.Or(cmp.Compare(a.rank, b.rank), strings.Compare(a.Name, b.Name)) })
	return all
})

// All returns those that the loader knows. No caller may change the result.
var All = sync.OnceValue(func() []Client {
	return slices.DeleteFunc(slices.Clone(Audited()), func(c Client) bool { return c.Thin })
})

// Every is the name that stands for all clients.
const Every = "all"

// Names returns the name of each client in [All].
func Names() (names []string) {
	for _, c := range All() {
		names = append(names, c.Name)
	}
	return names
}

// Named returns the client with one of [Names].
func Named(name string) Client { return All()[slices.Index(Names(), name)] }

// OwnFolder returns the client's folder in the user's home, and whether its variable has moved that.
func (c Client) OwnFolder(l config.Layers) (dir string, moved bool, err error) {
	usual, value := filepath.Join(l.Home, filepath.FromSlash(c.Home)), ""
	if c.HomeVar != "" {
		value, _ = l.LookupEnv(c.HomeVar)
	}
	if value == "" {
		return usual, false, nil
	}
	if dir = paths.ExpandHome(value, l.Home); !filepath.IsAbs(dir) {
		return "", false, fmt.Errorf(`%s is %q; it must be an absolute path, or start with "~/"`, c.HomeVar, value)
	}
	dir = filepath.Join(dir, c.HomeBelowVar)
	return dir, dir != usual, nil
}

// A Walk says in which folders a client looks for its project roots.
type Walk int

// The walks.
const (
	TopFolder     Walk = iota // the project's top
	WorkingFolder             // the working directory
	EachFolder                // both, and each one between
)

// Searches reports whether the client looks in the folder at level, of so many from the
// project's top down to the working directory.
func (c Client) Searches(level, folders int) bool {
	return c.Walk == EachFolder || c.Walk == TopFolder && level == 0 || c.Walk == WorkingFolder && level == folders-1
}

// A Search is how a client finds the skills in a root. The zero value is beneath's own way.
type Search struct {
	Depth     int  // of a skill's folder below the root
	Nested    bool // it looks inside skills too
	SkipsDots bool // it passes over folders whose names start with a dot
	ByFolder  bool // it names a skill after its folder, whatever the frontmatter says
}

// SearchOf returns how the client searches one of its roots.
func (c Client) SearchOf(root Root) Search {
	s := c.Search
	s.SkipsDots = s.SkipsDots && !slices.Contains(c.DotsIn, root.Dir)
	return s
}

// InstructionTiers returns the instruction files that the client prefers, and then each fallback.
func (c Client) InstructionTiers() (tiers [][]string) {
	start := 0
	for _, end := range c.Fallbacks {
		tiers, start = append(tiers, c.Instructions[start:end]), end
	}
	return append(tiers, c.Instructions[start:])
}

// A Root is a folder of skills.
type Root struct {
	In  Base
	Dir string // with forward slashes; it may start with [Agent]
}

// Agent stands for the name that the user gave their agent.
const Agent = "<agent>"

// A Base is what a [Root] lies in.
type Base int

// The bases.
const (
	OwnHome Base = iota // the client's [Client.Home]
	UserHome
	Project
)

// A File is a pattern of files in a project or a plugin. Its path has forward slashes.
// "*" stands for part of a name, and "**" for any folders.
type File struct {
	Path   string
	Format *dialect.Format
	Since  dialect.Edition // the first edition of the lock that covers it
}

// Folders returns the client's skills roots in a project.
func (c Client) Folders() (dirs []string) {
	for _, root := range c.Roots {
		if root.In == Project {
			dirs = append(dirs, root.Dir)
		}
	}
	return dirs
}

// Patterns returns all that the client takes from a project, apart from its skills.
func (c Client) Patterns() []File {
	files := slices.Concat(c.Files(), since(dialect.Edition2, in(".", dialect.Instructions, c.Instructions...)), in(".", dialect.Inert, c.Folders()...))
	for _, dir := range c.Own {
		files = slices.Concat(files, in(dir, dialect.Unknown, "**"), in(dir, dialect.Inert, "skills"))
		if !c.Thin {
			files = append(files, in(dir+"/**", dialect.Inert, inert...)...)
		}
	}
	if c.Since >= dialect.Edition3 { // so a new client need not date each file
		for i := range files {
			files[i].Since = max(files[i].Since, c.Since)
		}
	}
	return files
}

// Coverage returns the newest edition that any pattern needs.
var Coverage = sync.OnceValue(func() dialect.Edition {
	newest := dialect.Edition3
	for _, c := range Audited() {
		for _, f := range c.Patterns() {
			newest = max(newest, f.Since)
		}
	}
	return newest
})

// SkillFormat returns the most eager way in which a client reads the skills of a project root.
func SkillFormat(root string) *dialect.Format {
	for _, c := range All() {
		if c.SkillBody != nil && slices.Contains(c.Folders(), root) {
			return c.SkillBody
		}
	}
	return dialect.Skill
}

// IsSkillKey reports whether some client documents this key of a skill's frontmatter.
func IsSkillKey(key string) bool {
	return slices.ContainsFunc(All(), func(c Client) bool { return slices.Contains(c.SkillKeys, key) })
}

// in returns files of one format in dir. They came with the third edition, unless [since] says otherwise.
func in(dir string, format *dialect.Format, names ...string) (files []File) {
	for _, name := range names {
		files = append(files, File{path.Join(dir, name), format, dialect.Edition3})
	}
	return files
}

// since returns files that an older edition covers too. Locks rely on these lists, so they do not change.
func since(edition dialect.Edition, lists ...[]File) []File {
	files := slices.Concat(lists...)
	for i := range files {
		files[i].Since = edition
	}
	return files
}

func roots(base Base, dirs ...string) (all []Root) {
	for _, dir := range dirs {
		all = append(all, Root{base, dir})
	}
	return all
}

// FolderWithRoot returns the folder in which an absolute path is, or lies in, a client's project
// root: "/app" for "/app/.claude/skills/deploy". It returns "" if there is none.
func FolderWithRoot(path string) string {
	path += string(filepath.Separator)
	for _, c := range All() {
		for _, root := range c.Folders() {
			if folder, _, found := strings.Cut(path, filepath.FromSlash("/"+root+"/")); found {
				return folder
			}
		}
	}
	return ""
}

// OwnNames returns the names of the folders that clients have in a project, and of the files beside
// those that name what to run.
func OwnNames() (names []string) {
	for _, c := range Audited() {
		for _, dir := range slices.Concat(c.Folders(), c.Own) {
			name, _, _ := strings.Cut(dir, "/")
			names = append(names, name)
		}
		for _, f := range c.Files() {
			name, _, inFolder := strings.Cut(f.Path, "/")
			if (inFolder || f.Format.MayRun()) && !strings.Contains(name, "*") {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// rulesIn is the NamedInstructions of a client with folders of rules.
func rulesIn(patterns ...string) func(*installed.Reader) installed.Instructions {
	return func(*installed.Reader) installed.Instructions {
		return installed.Instructions{Patterns: installed.Names("", patterns)}
	}
}
