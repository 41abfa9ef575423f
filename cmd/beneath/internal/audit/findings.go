package audit

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/text"
)

// maxReported bounds the bytes in the findings of one rule. Each rule has its own
// share, so that no flood of notes can push an error out.
const maxReported = 4 << 20

// A Finding is one breach of a rule.
type Finding struct {
	Rule     *Rule
	Path     string // for a link, the link's own
	Line     int    // 0 if it has none
	Message  string
	Target   string // a link's text
	Near     string // for a link: a regular file close to it, which a viewer can show; or ""
	Accepted bool   // the lock records it, and Options.AcceptLocked is set
}

// Level is that of the finding's rule, unless it is accepted.
func (f Finding) Level() Level {
	if f.Accepted {
		return Note
	}
	return f.Rule.Level
}

func (a *auditor) add(f Finding) {
	const frame = 100 // about what the output puts around each
	f.Path = a.rel(f.Path)
	if _, again := a.findings[f]; again {
		return
	}
	if a.reported[f.Rule] > maxReported {
		a.dropped[f.Rule]++
		return
	}
	a.reported[f.Rule] += frame + len(f.Path) + len(f.Message) + len(f.Target)
	a.findings[f] = struct{}{}
}

func (a *auditor) report(rule *Rule, path, format string, args ...any) {
	a.add(Finding{Rule: rule, Path: path, Message: text.Sprintf(format, args...)})
}

func (a *auditor) reportLink(rule *Rule, path, problem string) {
	link, _ := a.op.Look(path) // the finding stands without its text
	target := filepath.ToSlash(link.Target)
	a.add(Finding{Rule: rule, Path: path, Target: target, Near: a.landmark(paths.Parent(path)), Message: text.Sprintf("the link to %q %s", target, problem)})
}

// landmark returns the nearest regular file, from dir upwards, that people would know.
func (a *auditor) landmark(dir string) string {
	file, _ := a.landmarks.Do(dir, func() (string, error) {
		best := ""
		for _, e := range a.list(dir) {
			switch name := e.Name(); {
			case !e.Type().IsRegular() || spelling.IsEnv(name) || spelling.IsGit(name):
			case gate.IsSkillFile(name):
				return a.rel(paths.Join(dir, name)), nil
			case best == "" || strings.HasPrefix(name, "README"):
				best = a.rel(paths.Join(dir, name))
			}
		}
		if best == "" && dir != a.top.Real {
			best = a.landmark(paths.Parent(dir))
		}
		return best, nil
	})
	return file
}

// unexamined reports what the audit had to leave out. A limit of the whole
// operation ends the audit.
func (a *auditor) unexamined(path string, err error) {
	if errors.Is(err, budget.ErrSpent) && !a.spent {
		a.spent = true
		a.report(incomplete, path, "was not examined, and the audit stopped here: %v", paths.Cause(err))
	} else if !errors.Is(err, budget.ErrSpent) {
		a.report(incomplete, path, "was not examined: %v", paths.Cause(err))
	}
}
