package model

import (
	"path"
	"slices"
	"strings"
)

// The sides of the table in "Instructions, settings and servers".
const (
	ByItsName       Why = "named file allows: no link or import"
	ShippedToAny    Why = "named file allows: shipped, to a shipped file"
	ShippedToRoot   Why = "named file allows: shipped, into a root of yours"
	YoursInProject  Why = "named file allows: yours, in the project"
	YoursElsewhere  Why = "named file allows: yours, to a place that you chose"
	WithoutCheckout Why = "named file allows: in a project that is no checkout"
	MayNotLead      Why = "named file refuses: it may not lead there"
)

// NamedFileSides lists those.
var NamedFileSides = []Why{
	ByItsName, ShippedToAny, ShippedToRoot, YoursInProject, YoursElsewhere, WithoutCheckout, MayNotLead,
}

// ServerFiles names the server files that are loaded from a project.
var ServerFiles = []string{".deepagents/.mcp.json", ".mcp.json"}

// Instruction judges the instruction file name in the project, and returns its bytes if that is
// granted. importer is the real path of the file that imports it, or "".
func (p *Policy) Instruction(name, importer string) (string, Verdict) {
	q := p.namedFile(name)
	markdown := slices.Contains([]string{".md", ".mdc", ".markdown"}, strings.ToLower(path.Ext(q.End)))
	table := func(p *Policy, q request) Why { return p.mayLead(q.Route, importer, markdown, markdown) }
	v := p.judge(q, []rule{neverRead, endsInChosenPlace, table, isApproved})
	return p.bytesIfGranted(q.Route, v)
}

// ServerFile is the same for a server file.
func (p *Policy) ServerFile(name string) (string, Verdict) {
	q := p.namedFile(name)
	table := func(p *Policy, q request) Why {
		_, valid := ServerIn(p.Tree[q.End].Data)
		if !Within(p.Project, q.End) || len(q.Links) > 0 && !valid {
			return MayNotLead
		}
		rootless := *p
		rootless.ownRoots = nil
		sameName := strings.TrimPrefix(path.Base(q.End), ".") == strings.TrimPrefix(path.Base(name), ".")
		return rootless.mayLead(q.Route, "", true, sameName)
	}
	return p.bytesIfGranted(q.Route, p.apply(q, File, []rule{neverRead, table}))
}

func (p *Policy) namedFile(name string) request {
	q := request{Route: p.follow(at(p.Project), name)}
	q.skill.Root = Root{Route: at(p.Project), fence: p.Project}
	return q
}

// mayLead asks of each link on r, and of the importer, whether it may lead to the end. suits says
// that the end is of a type that need not be shipped, and plain says so for a project that is no checkout.
func (p *Policy) mayLead(r Route, importer string, suits, plain bool) Why {
	authors := r.newLinks()
	if importer != "" {
		authors = append(authors, importer)
	}
	inProject := Within(p.Project, r.End)
	why := ByItsName
	for _, author := range authors {
		switch yours := p.isYours(author); {
		case !inProject && !suits, !yours && !Within(p.fenceOf(author), r.End):
			return MayNotLead
		case !yours && p.checkout(path.Dir(author)) == "":
			if !plain {
				return MayNotLead
			}
			why = WithoutCheckout
		case yours && !inProject:
			why = YoursElsewhere
		case yours && (suits || p.isShipped(r.End)):
			why = YoursInProject
		case yours:
			return MayNotLead
		case p.shipsTo(r, author):
			why = ShippedToAny
		case suits && p.inOwnRoot(r):
			why = ShippedToRoot
		default:
			return MayNotLead
		}
	}
	return why
}
