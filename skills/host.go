package skills

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/beneath/beneath/internal/text"
)

// ErrUserOnly reports a skill that is marked disable-model-invocation. It matches
// [fs.ErrPermission].
var ErrUserOnly error = userOnly{}

type userOnly struct{}

func (userOnly) Error() string {
	return "only the user may invoke this skill (disable-model-invocation)"
}

func (userOnly) Is(target error) bool { return target == fs.ErrPermission }

// ReadForModel is what a model's tool should call. With an empty path it returns the skill's SKILL.md, by
// [Content.ForModel]. Otherwise it is [Catalog.ReadFile], and also takes a path in the skill's folder whole. It fails with
// [ErrUserOnly] for a skill that the model may not invoke, and no path climbs into such a skill.
func (c *Catalog) ReadForModel(ctx context.Context, name, path string) ([]byte, error) {
	content, err := c.Load(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case content.Skill.DisableModelInvocation:
		return nil, fmt.Errorf("%q: %w", text.Clip(name), ErrUserOnly)
	case path == "":
		skill, err := content.ForModel(content.Text)
		return []byte(skill), err
	}
	return c.readFile(ctx, byModel, name, content.within(path))
}

// Review calls ask once for each directory that waits for approval, which is the
// diagnostic's Target. A yes is recorded in the Store of the options, or without one lasts
// as long as the catalog. The catalog is then up to date.
//
// ask must put the question to the user, and never to the model. A directory that differs
// from its pin is not asked about, since a yes would not lift the pin. If one answer cannot
// be recorded, the others still are.
func (c *Catalog) Review(ctx context.Context, ask func(Diagnostic) bool) error {
	record := c.AllowOnce
	if c.plan.Store != nil {
		record = func(dir string) error { return c.plan.Store.Trust(dir) }
	}
	var errs []error
	asked := map[string]bool{}
	for again := true; again; { // an approved directory may hold a link to another
		if _, err := c.Refresh(ctx); err != nil {
			return errors.Join(append(errs, err)...)
		}
		again = false
		for _, d := range c.Diagnostics() {
			if d.Code != CodeNeedsApproval || asked[d.Target] || ctx.Err() != nil {
				continue
			}
			if asked[d.Target] = true; ask(d) {
				errs, again = append(errs, record(d.Target)), true
			}
		}
	}
	return errors.Join(append(errs, ctx.Err())...)
}
