package model

import (
	"path"
	"slices"
	"strings"
)

// A request asks for the end of a route.
type request struct {
	Route
	skill Skill // for its SKILL.md, it is not yet OK; for a folder that is searched, it has only a root

	// For a name that climbs.
	climbedTo, rest string
	catalog         []Skill
	byModel         bool
}

// A rule returns the side on which a request falls, or "" if it has no say.
type rule func(*Policy, request) Why

// The rules for each kind of request, in the order in which they name the refusal.
var (
	searchRules    = []rule{neverRead, endsInChosenPlace}
	skillFileRules = []rule{neverRead, staysInFence, endsInChosenPlace, skillFileIsShipped, isApproved}
	resourceRules  = []rule{neverRead, staysInFence, endsInSkill, endsInChosenPlace, mayClimb, isShipped, isApproved}
	hostRules      = []rule{neverRead, endsInChosenPlace, mayClimb}
)

func (p *Policy) apply(q request, kind Kind, rules []rule) Verdict {
	if q.Kind != kind {
		return Verdict{Why: Missing}
	}
	if q.skill.Root.FS {
		rules = hostRules
	}
	v := Verdict{Why: Granted}
	for _, rule := range rules {
		switch why := rule(p, q); {
		case why.refuses():
			return Verdict{Why: why, Approve: p.remedy(q, why)}
		case why != "":
			v.Passed = append(v.Passed, why)
		}
	}
	return v
}

// judge applies the rules and then the pins to a file. An approval lifts no pin, so none is asked
// for if the pin lacks the name.
func (p *Policy) judge(q request, rules []rule) Verdict {
	v := p.apply(q, File, rules)
	if q.skill.Root.FS || !v.OK() && v.Approve == "" {
		return v
	}
	switch why := isAsPinned(p, q); {
	case why == NotInPin, why.refuses() && v.OK():
		return Verdict{Why: why}
	case why == AsPinned:
		v.Passed = append(v.Passed, why)
	}
	return v
}

// remedy returns the folder whose approval the refusal asks for, or "".
func (p *Policy) remedy(q request, why Why) (dir string) {
	switch s := q.skill; {
	case why == Gated:
		dir = p.waiting(q)[0]
	case s.Rel == "", why != NotChosen && why != NotShipped && why != OtherCheckout:
	case !s.OK() && (isSkillFile(path.Base(q.End)) || why == NotChosen && q.folder() == s.Folder):
		dir = q.folder() // never for any other file, or a link to a key would ask for ~/.ssh
	case !s.OK():
	case why != NotChosen:
		dir = s.ownFolderAround(q.End)
	case Within(p.collection(s), q.End):
		dir = p.collection(s)
	}
	if broad(dir) {
		return ""
	}
	return dir
}

// Rule 1: no route passes a .git or a .env*.
func neverRead(p *Policy, q request) Why {
	fence := q.skill.Root.fence
	for _, place := range q.Places() {
		// The path of the root's fence does not count. Outside it, nor does a .env in a path that you gave.
		judged, exempt := place, slices.Concat(p.vouched, p.freeRoots, p.fences)
		if Within(fence, place) {
			judged, exempt = relative(fence, place), []string{fence}
		}
		if inGit(judged) {
			return InGit
		}
		for ; place != "/" && !slices.Contains(exempt, place); place = path.Dir(place) {
			if isEnv(path.Base(place)) {
				return InEnv
			}
		}
	}
	if strings.HasPrefix(path.Base(q.End), ".env") {
		return Sample
	}
	return ""
}

// Rule 2: a route ends in a place that you chose, or in the fence of its root.
func endsInChosenPlace(p *Policy, q request) Why {
	switch root := q.skill.Root; {
	case root.FS:
		return InHostFS
	case withinAny(p.chosen, q.folder()):
		return InChosen
	case Within(root.fence, q.folder()):
		return InFence
	}
	return NotChosen
}

// Rule 3: a link in a fence stays in that fence, unless it leads to a whole skill of yours.
func staysInFence(p *Policy, q request) (why Why) {
	wholeSkill := isSkillFile(path.Base(q.End))
	if q.skill.OK() {
		wholeSkill = Within(q.skill.Real, q.folder())
	}
	for _, link := range q.newLinks() {
		switch fence := p.bindingFence(link); {
		case fence == "":
		case Within(fence, q.folder()):
			why = StaysInFence
		case wholeSkill:
			return WholeSkill
		default:
			return LeavesFence
		}
	}
	return why
}

// Rule 4: a skill's file ends in its own folder or its collection.
func endsInSkill(p *Policy, q request) Why {
	switch {
	case q.skill.ownFolderAround(q.End) != "":
		return InOwnFolder
	case Within(p.collection(q.skill), q.End):
		return InCollection
	}
	return NotTheSkills
}

// collection returns that of s, or "".
func (p *Policy) collection(s Skill) (narrowest string) {
	switch {
	case s.Root.FS:
		return s.Root.Dir
	case p.checkout(s.Real) == s.Real, slices.Contains(p.fences, s.Real):
		return ""
	case p.projectAround(s.Real) != "":
		return p.projectAround(s.Real)
	}
	for _, dir := range slices.Concat(p.fences, p.chosen, []string{p.checkout(s.Real)}) {
		if beneath(dir, s.Real) && len(dir) > len(narrowest) {
			narrowest = dir
		}
	}
	return narrowest
}

// Rule 4, continued: a name that climbs enters neither a name that starts with a dot, nor
// a skill that the asker cannot load.
func mayClimb(p *Policy, q request) Why {
	switch {
	case q.climbedTo == "":
		return ""
	case strings.Contains("/"+q.rest, "/."):
		return IntoDotName
	}
	for _, place := range q.Places() {
		if why := p.closedSkillAround(place, q); why != "" {
			return why
		}
	}
	return Climbs
}

// closedSkillAround judges a place by the nearest skill around it that the search found. Without one,
// it may lie in no skill.
func (p *Policy) closedSkillAround(place string, q request) (why Why) {
	collection := p.collection(q.skill)
	for dir := path.Dir(place); Within(collection, dir); dir = path.Dir(dir) {
		owns := func(s Skill) bool { return s.Folder == dir || s.Real == dir }
		loads := func(s Skill) bool { return owns(s) && (!q.byModel || !s.UserOnly) }
		switch _, isSkill := p.skillFileOf(at(dir)); {
		case slices.ContainsFunc(q.catalog, loads):
			return ""
		case slices.ContainsFunc(q.catalog, owns):
			return IntoUserOnly
		case isSkill:
			why = IntoSkill
		}
	}
	return why
}

// Rule 5: in a checkout, a file must be shipped.
func isShipped(p *Policy, q request) Why {
	s := q.skill
	inCheckout, plain := p.checkout(q.folder()) != "", p.inPlainProject(q.folder()) || p.inPlainProject(s.Real)
	switch {
	case q.End == s.Route.End && s.Text != "", !inCheckout && !plain:
		return ""
	case p.inOwnRoot(q.Route):
		return InOwnRoot
	}
	for _, skillFile := range s.files() {
		if why := p.opens(skillFile, q.folder()); why != "" {
			return why
		}
	}
	switch {
	case plain && s.OK() && !p.plainProjectShares(q):
		return NotShipped
	case !inCheckout:
		return NoCheckout
	case p.shipsTo(q.Route, p.askers(q)...):
		return Shipped
	case p.isShipped(q.End):
		return OtherCheckout
	}
	return NotShipped
}

// askers returns the links and files that choose the end of q. Whoever links to a skill, the skill
// decides what it holds. And a link from elsewhere has only led to a place that you chose.
func (p *Policy) askers(q request) []string {
	s := q.skill
	if Within(s.Real, q.End) {
		return []string{s.Route.End}
	}
	askers := slices.DeleteFunc(s.Route.Places()[:len(s.Route.Links)], func(link string) bool {
		return p.isYours(link) || !Within(p.outermost(link), q.folder())
	})
	if !s.OK() {
		return askers
	}
	return slices.Concat(askers, q.newLinks(), []string{s.Route.End})
}

func (p *Policy) inPlainProject(dir string) bool {
	return p.projectAround(dir) != "" && p.checkout(dir) == ""
}

// plainProjectShares reports whether q ends in the skill's own folder, or in a root of a project that is
// no checkout. The top is an own folder only if no link of the project's leads there.
func (p *Policy) plainProjectShares(q request) bool {
	own, project := q.skill.ownFolderAround(q.End), p.projectAround(q.folder())
	inProject := func(l Link) bool { return p.projectAround(l.Path) != "" }
	inRoot := func(root string) bool { return Within(project, root) && Within(root, q.folder()) }
	isOwn := own != "" && !Within(own, project) || own == project && !slices.ContainsFunc(q.skill.Route.Links, inProject)
	return isOwn || slices.ContainsFunc(p.soundRoots, inRoot)
}

// inOwnRoot reports whether r ends in a root that you chose, strictly beneath the top of its checkout.
func (p *Policy) inOwnRoot(r Route) bool {
	top := p.checkout(r.folder())
	return slices.ContainsFunc(p.ownRoots, func(root string) bool { return beneath(top, root) && Within(root, r.folder()) })
}

// opens says why dir needs no "git add" as part of the own folder that holds skillFile, or returns "".
func (p *Policy) opens(skillFile, dir string) Why {
	own := path.Dir(skillFile)
	project, atTop := p.projectAround(own), holdsAny(own, p.projects)
	switch {
	case !Within(own, dir):
	case slices.Contains(p.approved, own) && (!atTop || project == p.projectAround(dir)):
		return ApprovedSkill
	case atTop:
	case project != "" && p.isUntracked(skillFile):
		return UntrackedSkill
	case project == "" && (!holdsAny(own, p.fences) || p.isOpen(own)):
		return OutsideProject
	}
	return ""
}

// Rule 5 for a SKILL.md spares a file of that name below the project's top, and one that no shipped link leads to.
func skillFileIsShipped(p *Policy, q request) Why {
	named := isSkillFile(path.Base(q.End)) && !holdsAny(q.folder(), p.projects)
	if named || p.followsOnlyYours(q.Route) || p.checkout(q.folder()) == "" {
		return ""
	}
	return isShipped(p, q)
}

// Rule 6: under --gate-project, whatever a route touches in the project must be approved.
func isApproved(p *Policy, q request) Why {
	switch {
	case len(p.waiting(q)) > 0:
		return Gated
	case !p.isGated(q.folder()):
		return ""
	case p.installersLinks(q.skill.Entry) > 0:
		return Installed
	}
	return Approved
}

func (p *Policy) isGated(dir string) bool { return narrowestAround(p.gated, dir) != "" }

// waiting returns the folders that rule 6 wants approved, that of the end first.
func (p *Policy) waiting(q request) []string {
	links := q.newLinks()
	if !q.skill.OK() {
		links = q.Places()[p.installersLinks(q.skill.Entry):len(q.Links)]
	}
	folders := []string{q.folder()}
	for _, link := range links {
		folders = append(folders, path.Dir(link))
	}
	return slices.DeleteFunc(folders, func(dir string) bool { return !p.isGated(dir) || withinAny(p.vouched, dir) })
}

// installersLinks counts the links that lead to e, if they only show it under the name that it has
// in another root of the project.
func (p *Policy) installersLinks(e Entry) int {
	r := p.follow(e.Root.Route, e.Rel)
	has := func(root string) bool { return Within(e.Root.fence, root) && path.Join(root, e.Rel) == r.End }
	if slices.ContainsFunc(p.namedRoots, has) {
		return len(r.Links)
	}
	return 0
}
