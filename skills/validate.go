package skills

import (
	"context"
	"slices"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
)

// Validate searches like [Discover] and checks each skill strictly against the
// Agent Skills specification. It returns how many load, and every finding.
func Validate(ctx context.Context, opts Options) (checked int, findings []Diagnostic, err error) {
	records, findings, err := validate(ctx, opts)
	return len(records), findings, err
}

func validate(ctx context.Context, opts Options) (_ []record, findings []Diagnostic, _ error) {
	plan, err := newPlan(opts)
	if err != nil {
		return nil, nil, err
	}
	found, err := plan.search(ctx, nil, emptySnapshot())
	if err != nil {
		return nil, nil, err
	}
	findings = found.notes
	for _, r := range found.records {
		for _, d := range r.check(frontmatter.Strict) {
			d.Severity = SeverityError
			findings = append(findings, d)
		}
	}
	return found.records, tidy(findings), nil
}

// ValidateDir is [Validate] for the skills in dir alone, with those that lie inside other
// skills. Each of those gets a [CodePassedOver] warning, which is no fault. dir is fenced as by [Options.Root]. The roots in opts are not searched, but links
// may lead into them, so what [Discover] loads is not refused here.
func ValidateDir(ctx context.Context, dir string, opts Options) (checked int, findings []Diagnostic, err error) {
	src := opts.Root(dir)
	// In a project that is no checkout, Root fences dir by itself, and Discover by the project.
	if abs, err := paths.FromHere(dir); err == nil && src.Fence == clean(abs) && (&checkout.Finder{Home: opts.Home}).Top(src.Fence) == "" {
		for _, s := range opts.Sources {
			if paths.Within(s.Fence, src.Fence) && (paths.Within(s.Dir, src.Fence) || paths.Within(src.Fence, s.Dir)) {
				src = Source{Dir: dir, Fence: s.Fence, Scope: src.Scope}
			}
		}
	}
	opts.Sources = append(slices.Clone(opts.Sources), src)
	for i := range opts.Sources {
		opts.Sources[i].unsearched = i < len(opts.Sources)-1
	}
	loading, findings, err := validate(ctx, opts)
	if err != nil {
		return 0, nil, err
	}
	// Inside a skill only a SKILL.md is to be judged, however deep it lies.
	own := &opts.Sources[len(opts.Sources)-1]
	own.Nested, own.Depth = true, budget.Defaults().Levels
	all, nested, err := validate(ctx, opts)
	if err != nil {
		return 0, nil, err
	}
	nested = slices.DeleteFunc(nested, func(d Diagnostic) bool {
		return !gate.IsSkillFile(d.Path) && d.Code != CodeTooLarge
	})
	loads := map[string]bool{}
	for _, r := range loading {
		loads[r.File.Real] = true
	}
	for _, r := range all {
		if !loads[r.File.Real] {
			nested = append(nested, r.note(CodePassedOver, "", "lies inside another skill or too deep, so most agents will not load it"))
		}
	}
	return len(all), tidy(append(findings, nested...)), nil
}
