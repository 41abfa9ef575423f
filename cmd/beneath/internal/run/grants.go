package run

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/sandbox"
)

// Grants say what a confined program may reach, beyond the usual.
type Grants struct {
	Read    []string `json:"read,omitempty"`
	Write   []string `json:"write,omitempty"`
	Env     []string `json:"env,omitempty"`
	Hosts   []string `json:"hosts,omitempty"`
	Publish []int    `json:"publish,omitempty"`
	Net     bool     `json:"net,omitempty"`

	Unconfined bool `json:"-"` // which is never saved
}

// IsEmpty reports whether they grant nothing.
func (g Grants) IsEmpty() bool {
	return len(g.Read)+len(g.Write)+len(g.Env)+len(g.Hosts)+len(g.Publish) == 0 && !g.Net && !g.Unconfined
}

// with returns both, each once. The whole network leaves no use for hosts and ports.
func (g Grants) with(more Grants) Grants {
	both := Grants{
		Read: union(g.Read, more.Read), Write: union(g.Write, more.Write), Env: union(g.Env, more.Env),
		Hosts: union(g.Hosts, more.Hosts), Publish: union(g.Publish, more.Publish), Net: g.Net || more.Net,
	}
	if both.Net {
		both.Hosts, both.Publish = nil, nil
	}
	return both
}

func union[T comparable](a, b []T) (both []T) {
	for _, item := range slices.Concat(a, b) {
		if !slices.Contains(both, item) {
			both = append(both, item)
		}
	}
	return both
}

// Absolute returns the grants for a command that starts in another folder.
func (g Grants) Absolute() (Grants, error) {
	for _, list := range []*[]string{&g.Read, &g.Write} {
		*list = slices.Clone(*list)
		for i, path := range *list {
			abs, err := paths.FromHere(path)
			if err != nil {
				return g, err
			}
			(*list)[i] = strings.TrimSuffix(abs, "/.")
		}
	}
	return g, nil
}

// Args spells the grants as flags.
func (g Grants) Args() (args []string) {
	add := func(flag string, values []string) {
		for _, value := range values {
			args = append(args, flag, value)
		}
	}
	add("--read", g.Read)
	add("--write", g.Write)
	add("--env", g.Env)
	add("--host", g.Hosts)
	for _, port := range g.Publish {
		args = append(args, "--publish", strconv.Itoa(port))
	}
	if g.Net {
		args = append(args, "--net")
	}
	if g.Unconfined {
		args = append(args, "--unconfined")
	}
	return args
}

// The ways in which a run may differ from what the user expects.
const (
	Unconfined    problem.Code = "unconfined"
	KernelGap     problem.Code = "kernel-gap"
	OpenWhole     problem.Code = "open-whole"
	GrantsDropped problem.Code = "grants-dropped"
)

// Options adds the grants to a box's options. The notes say how the run is less confined than it would be elsewhere.
func (g Grants) Options(opts sandbox.Options) (_ sandbox.Options, notes []problem.Error, _ error) {
	opts.Read, opts.Write, opts.Env = g.Read, g.Write, g.Env
	opts.Hosts, opts.Publish, opts.Net, opts.Unconfined = g.Hosts, g.Publish, g.Net, g.Unconfined
	if g.Unconfined {
		return opts, []problem.Error{{Code: Unconfined, Path: "--unconfined", Message: "the program has all your rights"}}, nil
	}
	kernel, err := sandbox.Probe()
	if err != nil {
		return opts, nil, fmt.Errorf("%w; to run with all your rights, add --unconfined", err)
	}
	for _, gap := range kernel.Gaps {
		notes = append(notes, problem.Error{Code: KernelGap, Path: fmt.Sprint("Landlock ", kernel.Landlock), Message: "a confined program can still " + gap.Describe()})
	}
	opts.Tolerate = kernel.Gaps
	if len(g.Write)+len(g.Hosts)+len(g.Publish) == 0 {
		return opts, notes, nil
	}
	opts.Protect = clients.OwnNames()
	if opts.NeedNamespaces {
		return opts, notes, nil
	}
	// The user is told before the start what they get, and the start may then do no less.
	err = sandbox.ProbeNamespaces()
	opts.NeedNamespaces = err == nil
	if err != nil && len(g.Hosts)+len(g.Publish) > 0 {
		return opts, notes, fmt.Errorf("for --host and --publish, %w", err)
	}
	if err != nil {
		const says = "without user namespaces, each folder is open whole, with any .git, .env and agent's settings in it"
		notes = append(notes, problem.Error{Code: OpenWhole, Path: "--write", Message: says})
	}
	return opts, notes, nil
}

// Summary says in one line what the job was granted, and how to grant more.
func (j *Job) Summary() string {
	g := j.Grants
	if g.Unconfined {
		return "It was not confined, but had a home of its own and few variables. To pass one on: --env NAME"
	}
	network := "no network"
	switch {
	case g.Net:
		network = "the network"
	case len(g.Hosts) > 0:
		network = listed("only the hosts ", g.Hosts)
	}
	more := "To grant more, add --read PATH, --write DIR, --env NAME, --host NAME or --net"
	if refused := j.Box.RefusedHosts(); len(refused) > 0 {
		more = "The proxy refused what these would allow:"
		for _, host := range refused[:min(len(refused), maxNamed)] {
			more += " --host " + text.Quote(host)
		}
	}
	return fmt.Sprintf("It could read the system%s%s; read and write its own home and TMPDIR%s; and had %s%s. %s", g.projectRead(j.Box.Project),
		listed(", and all of ", g.Read), listed(", and ", g.Write), network, listed(", and the variables ", g.Env), more)
}

const maxNamed = 10

// projectRead says what the usual grant of the project came to, unless a named one holds that.
func (g Grants) projectRead(project string) string {
	holds := func(path string) bool {
		dir, _ := paths.Resolve(path)
		here, _ := paths.Resolve(".")
		return paths.Within(dir, cmp.Or(project, here))
	}
	switch {
	case slices.ContainsFunc(slices.Concat(g.Read, g.Write), holds):
		return ""
	case project == "":
		return " but not this folder, which is in no Git checkout"
	}
	return " and the project without .git, .env* and what Git ignores"
}

func listed(lead string, words []string) (list string) {
	for _, word := range words {
		list, lead = list+lead+text.Quote(word), ", "
	}
	return list
}
