package audit

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/beneath/beneath/cmd/beneath/internal/inventory"
	"github.com/beneath/beneath/internal/dialect"
	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/text"
)

// A Level ranks a finding. The names are SARIF's.
type Level string

// The levels.
const (
	Error   Level = "error"
	Warning Level = "warning"
	Note    Level = "note"
)

// Levels lists the levels, most severe first.
var Levels = []Level{Error, Warning, Note}

// A Rule is one kind of finding. Its ID is stable. Each of its texts stands on its own,
// since a viewer may show one rule without the others.
//
// To add a rule, add a file that calls register, and a row to docs/audit.md.
type Rule struct {
	ID      string
	Level   Level // of a finding that gives no other
	Summary string
	Why     string
	Remedy  string

	// check is a pure function of the evidence.
	check func(*evidence, reporter)
}

// A reporter takes a finding, whose Rule it fills in.
type reporter func(Finding)

var registered []*Rule

func register(r *Rule) *Rule {
	registered = append(registered, r)
	return r
}

// Rules returns every rule, by level and then by ID. No caller may change the result.
var Rules = sync.OnceValue(func() []*Rule {
	return slices.SortedFunc(slices.Values(registered), func(a, b *Rule) int { return cmp.Or(a.Level.compare(b.Level), strings.Compare(a.ID, b.ID)) })
})

// compare puts the more severe first.
func (l Level) compare(other Level) int { return slices.Index(Levels, l) - slices.Index(Levels, other) }

// A Finding is one breach of a rule.
type Finding struct {
	Rule     *Rule
	Level    Level
	Path     string // for a link, the link's own
	Line     int    // 0 if it has none
	Message  string
	Target   string // a link's text
	Viewable string // Path if that is a regular file and no link, or else one near it, or ""
	Accepted bool   // the lock records it or it is personal, and Options.AcceptLocked is set

	when   dialect.When
	digest string // of what it is about, which its message may only begin to say
}

// evidence is all that the rules may know.
type evidence struct {
	*inventory.Inventory
	acceptLocked bool

	locked      Lock         // its Version is 0 if there is none that can be read
	lockErr     error        // why not
	differences []difference // sorted
}

// weigh gives f its level under --accept-locked. isLocked says that the lock records it.
func (e *evidence) weigh(f Finding, since dialect.Edition, isLocked bool) Finding {
	switch {
	case !e.acceptLocked || e.locked.Version == 0:
	case isLocked, e.Personal[f.Path]: // no commit can have written a personal file
		f.Level, f.Accepted = Note, true
	case since > e.locked.Covers && since != inventory.Unshared && f.Level == Error: // that release could not have locked it
		f.Level = Warning
	}
	return f
}

// maxReported bounds the bytes in the warnings and notes of one rule. No error is ever left out.
const maxReported = 4 << 20

// findings returns what the rules make of the evidence: the most severe first, and of those what acts soonest.
func (e *evidence) findings() (all []Finding) {
	for _, rule := range Rules() {
		all = append(all, e.apply(rule)...)
	}
	slices.SortFunc(all, func(x, y Finding) int {
		return cmp.Or(x.Level.compare(y.Level), int(x.when-y.when), strings.Compare(x.Path, y.Path),
			x.Line-y.Line, strings.Compare(x.Rule.ID, y.Rule.ID), strings.Compare(x.Message, y.Message))
	})
	return all
}

func (e *evidence) apply(rule *Rule) (found []Finding) {
	const frame = 100 // about what the output puts around each
	type place struct {
		path, message string
		line          int
	}
	index, size, dropped := map[place]int{}, 0, map[Level]int{}
	rule.check(e, func(f Finding) {
		f.Rule, f.Level = rule, cmp.Or(f.Level, rule.Level)
		at := place{f.Path, f.Message, f.Line}
		switch i, again := index[at]; {
		case again: // by another route, of which the worst counts
			both := found[i].digest
			if f.digest != both {
				both = digest.Of([]byte(both + f.digest))
			}
			if cmp.Or(f.Level.compare(found[i].Level), int(f.when-found[i].when)) < 0 {
				found[i] = f
			}
			found[i].digest = both
		case f.Level != Error && size > maxReported:
			dropped[f.Level]++
		default:
			index[at], found = len(found), append(found, f)
			size += frame + len(f.Path) + len(f.Message) + len(f.Target)
		}
	})
	for level, n := range dropped {
		found = append(found, Finding{Rule: rule, Level: level, Path: ".", Message: text.Sprintf("%d more findings of this rule are not shown", n)})
	}
	return found
}
