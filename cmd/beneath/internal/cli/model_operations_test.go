//go:build !wasip1

package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/audit"
	"github.com/beneath/beneath/cmd/beneath/internal/model"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
	"github.com/beneath/beneath/trust"
)

// An operation is what a race disturbs.
type operation string

const (
	opDiscover  operation = "Discover"
	opRefresh   operation = "Refresh"
	opLoad      operation = "Load"
	opReadFile  operation = "ReadFile"
	opFiles     operation = "Files"
	opManifest  operation = "Manifest"
	opServeRead operation = "ReadForModel in a batch"
	opServeGet  operation = "Manifest in a batch"
	opAudit     operation = "audit"
)

var operations = []operation{opDiscover, opRefresh, opLoad, opReadFile, opFiles, opManifest, opServeRead, opServeGet, opAudit}

func (op operation) namesResource() bool { return op == opReadFile || op == opServeRead }

func (op operation) namesSkill() bool { return op != opDiscover && op != opRefresh && op != opAudit }

// searches reports whether op settles the policy and the catalog anew.
func (op operation) searches() bool { return !op.namesSkill() || op == opServeRead || op == opServeGet }

// A view is one skill as the model has it, before or after a change.
type view struct {
	policy  *model.Policy
	skill   model.Skill
	catalog []model.Skill
}

// leeway is all that a raced operation may answer from.
type leeway struct {
	views  []view
	audits []model.Audit
}

func (tr *trial) leewayOf(r race) leeway {
	if l, ok := tr.leeways[r]; ok {
		return l
	}
	changed := tr.world
	changed.Edits = append(slices.Clone(changed.Edits), r.change)
	after := changed.Policy()
	policies := []*model.Policy{tr.policy, tr.policy.On(after.Tree)}
	var entries []model.Skill
	if r.op.searches() {
		// Any skill may fail, so one that it shadows may come through.
		policies = append(policies, after)
		// A folder whose SKILL.md the change takes away is no skill from then on. The search may
		// then enter it through a descriptor that still shows what it held.
		gone := func(e model.Entry) bool { return policies[1].Judge(e).Route.Kind != model.File }
		entries = slices.Concat(tr.found, tr.policy.SearchInto(gone), policies[1].Search(), after.Search())
	} else {
		entries = slices.DeleteFunc(slices.Clone(tr.offered), func(s model.Skill) bool { return s.Name != r.skill })
	}
	catalogOf := func(p *model.Policy) []model.Skill {
		if p == after {
			return model.Catalog(after.Search())
		}
		return tr.offered
	}
	var l leeway
	for _, e := range entries {
		for _, p := range policies {
			s := p.Judge(e.Entry)
			s.NeedsPin = e.NeedsPin
			if !s.OK() || r.op.namesSkill() && e.Name != r.skill {
				continue
			}
			l.views = append(l.views, view{p, s, catalogOf(p)})
			// Bytes that the change itself writes may come from a place that was
			// readable, even if they spoil the SKILL.md that was checked a moment ago.
			if e.Name == r.skill && r.change.Node.Kind == model.File {
				l.views = append(l.views, view{p.On(after.Tree), s, catalogOf(p)})
			}
		}
	}
	if project := tr.policy.Project; r.op == opAudit && project != "" {
		l.audits = []model.Audit{tr.policy.Audit(project), after.Audit(project)}
	}
	tr.leeways[r] = l
	return l
}

// gives reports whether the resource name may have that digest. The name
// "SKILL.md" also stands for that file in any spelling.
func (v view) gives(name, sum string) bool {
	if name == "SKILL.md" {
		name = v.skill.FileName
	}
	data, verdict := v.policy.Read(v.skill, name)
	if strings.HasPrefix(name, "../") {
		data, verdict = v.policy.Climb(v.skill, name, v.catalog, false)
	}
	return verdict.OK() && digestOf(data) == sum || name == v.skill.FileName && digestOf(v.skill.Text) == sum
}

// gives is the same for any view.
func (l leeway) gives(name, sum string) bool {
	return slices.ContainsFunc(l.views, func(v view) bool { return v.gives(name, sum) })
}

// shows reports whether a listing may have name in it.
func (l leeway) shows(name string) bool {
	return slices.ContainsFunc(l.views, func(v view) bool { return v.policy.Shows(v.skill, name) })
}

// perform runs the operation of r under ctx, and calls arm just before it.
// Failing is always allowed.
func (tr *trial) perform(ctx context.Context, r race, arm func()) {
	l := tr.leewayOf(r)
	switch r.op {
	case opAudit:
		if arm(); l.audits != nil {
			report, _ := audit.Run(ctx, tr.onDisk(tr.policy.Project), audit.Options{})
			tr.checkReport(report, l.audits...)
		}
		return
	case opDiscover:
		arm()
	}
	catalog := tr.discover(ctx)
	arm()
	switch r.op {
	case opDiscover:
		tr.checkRacedCatalog(l, catalog)
	case opRefresh:
		_, err := catalog.Refresh(ctx)
		fstest.Must(tr.t, err)
		tr.checkRacedCatalog(l, catalog)
	case opLoad:
		content, err := catalog.Load(ctx, r.skill)
		tr.checkRacedRead(l, "SKILL.md", string(content.Raw), err)
	case opReadFile:
		data, err := catalog.ReadFile(ctx, r.skill, r.resource)
		tr.checkRacedRead(l, r.resource, string(data), err)
	case opFiles:
		files, _, _ := catalog.Files(ctx, r.skill)
		for _, f := range files {
			if !l.shows(f.Path) {
				tr.faultf("LEAK: a raced listing has %s", f.Path)
			}
		}
	case opManifest:
		m, _, _ := catalog.Manifest(ctx, r.skill)
		tr.checkRacedDigests(l, m.Files)
	case opServeRead, opServeGet:
		tr.performAsServer(ctx, catalog, r)
	}
}

// performAsServer makes the calls of one request to serve. The server itself cannot be raced,
// since it gives each request a context of its own.
func (tr *trial) performAsServer(ctx context.Context, catalog *skills.Catalog, r race) {
	_, err := catalog.Refresh(ctx)
	fstest.Must(tr.t, err)
	batch, err := catalog.Batch(ctx, nil)
	fstest.Must(tr.t, err)
	defer batch.Close()
	if r.op == opServeRead {
		data, err := batch.ReadForModel(ctx, r.skill, r.resource)
		tr.checkRacedRead(tr.leewayOf(r), r.resource, string(data), err)
		return
	}
	m, _, _ := batch.Manifest(ctx, r.skill)
	tr.checkRacedDigests(tr.leewayOf(r), m.Files)
}

func (tr *trial) checkRacedCatalog(l leeway, catalog *skills.Catalog) {
	var loading []model.Skill
	for _, v := range l.views {
		loading = append(loading, v.skill)
	}
	for _, got := range catalog.Skills() {
		same := func(s model.Skill) bool { return s.Description == got.Description && s.Shown == tr.inModel(got.Path) }
		if !slices.ContainsFunc(loading, same) {
			tr.faultf("LEAK: a raced search has %s at %s", got.Description, got.Path)
		}
	}
	tr.checkQuotes("a raced search", fmt.Sprint(catalog.Diagnostics()), loading)
}

func (tr *trial) checkRacedRead(l leeway, name, got string, err error) {
	if err == nil && !l.gives(name, digestOf(got)) {
		tr.faultf("LEAK: a raced read of %s gives %q", name, strings.TrimSpace(got))
	}
}

func (tr *trial) checkRacedDigests(l leeway, files []trust.File) {
	for _, f := range files {
		if !l.gives(f.Path, f.Digest) {
			tr.faultf("LEAK: a raced manifest gives %s the digest of %s", f.Path, tr.fileWith(f.Digest))
		}
	}
}
