package cli

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/agent"
	"github.com/beneath/beneath/cmd/beneath/internal/audit"
	"github.com/beneath/beneath/internal/confined"
	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/settings"
)

// check audits what the program is about to find. An agent's sign-in is within reach inside, so for
// an agent an error stops the run, or is asked about.
func (s *wholeRun) check(ctx context.Context, stay *agent.Stay) error {
	if s.agentName == "" && !s.inPlace && s.clone.Baseline() != nil {
		return nil
	}
	report, err := runAudit(ctx, s.place.Work, audit.Options{})
	if err != nil {
		return fmt.Errorf("cannot check the project: %w", err)
	}
	for _, f := range report.Findings {
		s.before = append(s.before, report.Identity(f))
	}
	if !s.inPlace && !s.clone.IsUnsettled() {
		s.clone.SetBaseline(s.before)
	}
	if s.agentName == "" {
		return nil
	}
	if leaving := slices.DeleteFunc(slices.Clone(report.Findings), func(f audit.Finding) bool { return !f.Leaves() }); len(leaving) > 0 {
		s.listFindings(leaving)
		const mend = "Remove it from the project. If an earlier run has made it, mend the clone with: beneath run -- sh"
		return fmt.Errorf("a link or an import leaves the project, and could hand the agent's sign-in to the model. %s", mend)
	}
	for _, n := range stay.Notes {
		s.say("note: %s: %s", n.Path, n.Message)
	}
	if err := s.offerParts(stay); err != nil {
		return err
	}
	if err := s.askAbout(report, stay); err != nil {
		return err
	}
	s.noteSkills(stay.Skills)
	if stay.NeedsSignIn() {
		s.say("note: your own sign-in stays outside. Sign in once, for all projects: %s", stay.SignInHint)
	}
	return nil
}

// askAbout asks about the errors, the guards and the lost restrictions, unless the user has accepted them as they are.
func (s *wholeRun) askAbout(report audit.Report, stay *agent.Stay) error {
	record := agent.AcceptedAt(s.place, s.agentName)
	accepted := record.Digests()
	var open []string
	isOpen := func(identity string) bool {
		if !accepted[identity] {
			open = append(open, identity)
		}
		return !accepted[identity]
	}
	isGuard := func(f audit.Finding) bool { return f.HookEvent() != "" && !stay.Reports.Has(f.HookEvent()) }
	mayGuard := func(f audit.Finding) bool { return f.RunsCommand() && !stay.Reports.Has(f.HookEvent()) }
	if len(s.place.Behind) > 0 && (stay.HasGuard() || slices.ContainsFunc(report.Findings, mayGuard)) { // nothing tells which files a guard reads
		what := some(s.place.Behind) + " " + confined.Mark(s.lagStamp)
		stay.Lose(settings.File{Path: s.place.Project}, "the clone", "lacks your version of "+what+", which a guard may read")
	}
	s.listFindings(slices.DeleteFunc(slices.Clone(report.Findings), func(f audit.Finding) bool {
		return f.Level != audit.Error && !isGuard(f) || !isOpen(report.Identity(f))
	}))
	for _, l := range stay.Lost {
		if isOpen(digest.Of([]byte(l.Path + "\x00" + l.Message))) {
			s.say("  %s: %s [restriction-lost]", l.Path, l.Message)
		} else {
			s.say("note: %s: %s", l.Path, l.Message)
		}
	}
	switch {
	case len(open) == 0:
		return nil
	case s.yes:
	case !s.interactive():
		return fmt.Errorf("the check has found %s that you have not accepted. To accept and start, add --yes", plural(len(open), "thing"))
	case s.ask("This acts inside, where the agent's sign-in is. Start "+s.agentName+"? [y/N]", "yes") == "":
		return errors.New("not started")
	}
	return record.Add(open)
}

func (s *wholeRun) listFindings(findings []audit.Finding) {
	for _, f := range findings {
		if f.Line > 0 {
			f.Path += ":" + strconv.Itoa(f.Line)
		}
		s.say("  %s: %s: %s [%s]", f.Level, f.Path, f.Message, f.Rule.ID)
	}
}

// sayFindings audits the program's work, and prints the errors and warnings that were not there before.
// Those in files that have not come back are left for the next check.
func (s *wholeRun) sayFindings(ctx context.Context, before, leftBehind []string) {
	report, err := runAudit(ctx, s.place.Work, audit.Options{})
	if err != nil {
		s.say("warning: the work could not be audited: %v", err)
		return
	}
	known := map[string]bool{}
	for _, identity := range before {
		known[identity] = true
	}
	for _, name := range leftBehind {
		known[strings.TrimSuffix(name, "/")] = true
	}
	isLeft := func(name string) bool {
		for ; name != "." && name != "/"; name = path.Dir(name) {
			if known[name] {
				return true
			}
		}
		return false
	}
	var shown []audit.Finding
	warnings := 0
	for _, f := range report.Findings {
		isServer := f.Rule.ID == "server-command" // which is a note only since the user is asked
		isIncomplete := f.Rule.ID == "incomplete"
		if f.Level == audit.Note && !isServer || known[report.Identity(f)] || isLeft(f.Path) && !isIncomplete {
			continue
		}
		if f.Level != audit.Error {
			warnings++
		}
		if f.Level == audit.Error || warnings <= maxListed {
			shown = append(shown, f)
		}
	}
	if len(shown) > 0 {
		s.say("New in it, and for an agent that you run unconfined to act on:")
		s.listFindings(shown)
	}
	if warnings > maxListed {
		s.say("  ... and %d more", warnings-maxListed)
	}
}
