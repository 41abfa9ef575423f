package skills

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/state"
)

// A plan is a checked copy of the options, with defaults filled in, and the same
// in the gate's terms. It does not change once built.
type plan struct {
	Options
	settings gate.Settings
	choices  gate.Choices // all but the approvals
}

func (o Options) gateSettings() (gate.Settings, error) {
	l := o.Limits
	limits, err := budget.Limits{
		ResourceSize: l.ResourceSize, SkillSize: l.SkillSize, FrontmatterSize: l.FrontmatterSize,
		Depth: l.Depth, Entries: l.Entries, Files: l.Files, PathNames: l.PathNames, HashedSize: l.HashedSize,
	}.WithDefaults()
	return gate.Settings{Limits: limits, FSOptions: slices.Clone(o.FSOptions)}, err
}

func newPlan(o Options) (*plan, error) {
	settings, err := o.gateSettings()
	if err != nil {
		return nil, err
	}
	home, err := state.Home(o.Home)
	if err != nil && o.Home != "" {
		return nil, err
	}
	settings.Home, settings.Project = home, o.project
	p := &plan{o, settings, gate.Choices{GateProject: o.GateProject}}
	p.Sources, p.notes = slices.Concat(o.switchedOn(), o.unsearched), slices.Clone(o.notes)
	for i := range p.Sources {
		src, err := p.Sources[i].normalize(settings.Limits)
		if err != nil {
			return nil, fmt.Errorf("source %d: %w", i+1, err)
		}
		src.Default = slices.Contains(o.userRoots, src.Path)
		p.choices.Sources = append(p.choices.Sources, src)
	}
	for _, dir := range o.ExtraDirs {
		if filepath.IsAbs(dir) {
			p.choices.Extras = append(p.choices.Extras, dir)
		} else {
			p.notes = append(p.notes, relativeExtra(dir, dir))
		}
	}
	return p, nil
}

// switchedOn returns the sources. Under GateProject it undoes what the project's settings have switched.
func (o Options) switchedOn() []Source {
	fromClients := slices.ContainsFunc(o.Sources, func(s Source) bool { return s.readers != nil })
	if !o.GateProject || !fromClients {
		return o.Sources
	}
	return slices.DeleteFunc(slices.Concat(o.offByProject, o.Sources), func(s Source) bool { return s.onByProject })
}

// notesOnClients returns the notes on the clients that bear on the roots that are in use.
func (p *plan) notesOnClients() (notes []Diagnostic) {
	searches := func(dir string) bool {
		return slices.ContainsFunc(p.Sources, func(s Source) bool { return s.Dir == dir })
	}
	if !slices.ContainsFunc(p.userRoots, searches) && len(p.clients) == 0 {
		return nil // the host has replaced the default roots
	}
	for _, d := range p.clientNotes {
		if d.Code != CodePassedOver || !searches(d.Path) {
			d.Gated = p.GateProject && paths.Within(p.project, d.Path)
			notes = append(notes, d)
		}
	}
	return notes
}

// normalize fills in the defaults of s, and returns it in the gate's terms.
func (s *Source) normalize(limits budget.Limits) (src gate.Source, err error) {
	s.ownDepth, s.Depth = s.Depth != 0, cmp.Or(s.Depth, limits.Depth)
	switch {
	case s.Depth < 0:
		return src, errors.New("its depth is negative")
	case s.FS != nil:
		s.Scope, s.Dir = cmp.Or(s.Scope, ScopeBuiltin), cmp.Or(s.Dir, "builtin:")
		return gate.Source{Shown: s.Dir, FS: s.FS}, nil
	case s.Dir == "":
		return src, errors.New("it has neither a directory nor a file system")
	case s.Namespace != "":
		s.Scope = cmp.Or(s.Scope, ScopePlugin)
	case s.Fence != "":
		s.Scope = cmp.Or(s.Scope, ScopeProject)
	}
	s.Scope = cmp.Or(s.Scope, ScopeUser)
	if (s.Scope == ScopePlugin || s.Scope == ScopeProject) && s.Fence == "" {
		return src, fmt.Errorf("a %s root needs a Fence", s.Scope)
	}
	if src.Path, err = paths.FromHere(s.Dir); err == nil && s.Fence != "" {
		src.Fence, err = paths.FromHere(s.Fence)
	}
	if err == nil {
		s.Dir, err = paths.Abs(s.Dir)
	}
	s.Dir = clean(s.Dir)
	src.Shown, src.Scope, src.Typed = s.Dir, string(s.Scope), s.typed
	src.Foreign = s.ofPlugin()
	return src, err
}

// clean tidies an absolute path for display. That would change the meaning of
// ".." after a link, so the part up to the last ".." is resolved.
func clean(abs string) string {
	const up = string(filepath.Separator) + ".." + string(filepath.Separator)
	if i := strings.LastIndex(abs+up[:1], up); i >= 0 {
		if head, err := paths.Resolve(abs[:i+3]); err == nil {
			abs = head + abs[i+3:]
		}
	}
	return filepath.Clean(abs)
}
