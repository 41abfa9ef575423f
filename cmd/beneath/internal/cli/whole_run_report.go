package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/clone"
	"github.com/beneath/beneath/internal/text"
)

// All of this goes to standard error, since standard output is the program's.

// maxListed is how many files or findings are printed.
const maxListed = 20

// some names the first of many.
func some(names []string) string {
	shown := names[:min(len(names), maxAlike)]
	list := strings.Join(shown, ", ")
	if more := len(names) - len(shown); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return list
}

// again returns the command for this clone, with more flags.
func (s *wholeRun) again(flags string) string {
	if s.name != clone.DefaultName {
		flags = "--name " + s.name + " " + flags
	}
	if s.dir != "" {
		return "beneath -C " + text.Quote(s.place.Dir) + " run " + flags
	}
	return "beneath run " + flags
}

func (s *wholeRun) sayStart(start clone.Start) {
	if start.GoesOn != "" {
		s.say("Going on with the work on %s, without what you have changed since. To start from your present state, take that branch in or delete it.", start.GoesOn)
	}
	if start.Contested != "" {
		s.say("warning: you have changed the same lines of %q as that work. If you have squashed it, stop, and settle that with: %s", start.Contested, s.again("--take"))
	}
	if start.KeptOn != "" {
		s.say("The last run's work, as it came back, is kept on %s.", start.KeptOn)
	}
	if start.IsCopied {
		s.say("You have the last run's changes under other commits, so this one starts from your present state.")
	}
	if start.Dropped != "" {
		s.say("No branch has the last run's work any more, so this one starts from your present state. To get that work back: git branch NAME %.12s", start.Dropped)
	}
	if start.HasEdits {
		s.say("Your edits to tracked files go in as a commit of their own.")
	}
	if len(start.Withheld) > 0 {
		s.say("note: any edits to %s stay out, since a .env holds keys", some(start.Withheld))
	}
	if len(start.Unstaged) > 0 {
		s.say("note: these submodules go in at the commit that you have staged, and not as they are checked out: %s", some(start.Unstaged))
	}
	if len(start.Stale) > 0 {
		s.say("warning: these submodules are not at your commit, since the clone holds work in them or you lack that commit: %s", some(start.Stale))
	}
	if len(start.SetAside) > 0 {
		s.say("warning: you now track what the clone had as untracked files (%s). Those are kept in %s", some(start.SetAside), start.AsideIn)
	}
}

// bringBack prints nothing until the work is safe, since a closed standard error would end beneath.
func (s *wholeRun) bringBack(ctx context.Context) error {
	if err := s.clone.BringBack(ctx, s.sync); err != nil {
		const format = "the work has not come back: %w. It is kept in the clone, %s. Mend the cause, inside with '%s', and then run '%s'"
		return fmt.Errorf(format, err, s.clone.Path, s.again("-- sh"), s.again("--sync"))
	}
	o, err := s.clone.Outcome(ctx)
	if err != nil && o.Branch == "" {
		return err
	}
	switch {
	case o.Branch != "":
		s.sayChanges(o)
		s.sayFindings(ctx, s.clone.Baseline(), o.Left.Ignored)
	case o.Changed != "":
		s.say("You have changed %s since the work came back. This takes it in as it stands:", o.Changed)
		s.say("  %s", s.again("--take"))
	case s.sync || s.agentName != "":
		s.say("The clone has no commit that you lack.")
	}
	if len(o.Earlier) > 0 {
		s.say("Earlier work that the clone no longer holds stays on %s.", some(o.Earlier))
	}
	if !o.Left.IsEmpty() {
		s.say("Still only in the clone: %s", describeLeft(o.Left))
	}
	switch {
	case err != nil:
		s.say("warning: cannot tell how to take the work in: %v", err)
	case o.Branch != "":
		s.sayTaking(o)
	}
	return nil
}

func (s *wholeRun) listChanges(changes []clone.Change) {
	for _, change := range changes[:min(len(changes), maxListed)] {
		s.say("  %c %s", change.Kind, change.Path)
	}
	if more := len(changes) - maxListed; more > 0 {
		s.say("  ... and %d more", more)
	}
}

func (s *wholeRun) sayChanges(o clone.Outcome) {
	s.say("The work is on the branch %s: %s, %s changed", o.Branch, plural(o.Commits, "commit"), plural(len(o.Changes), "file"))
	s.listChanges(o.Changes)
	if o.IsRewritten {
		s.say("It has rewritten history that it was given. Your own commits are as they were.")
	}
	if len(o.Conflicts) > 0 {
		s.say("warning: these were committed with their conflicts unresolved: %s", some(o.Conflicts))
	}
	if len(o.Unseen) > 0 {
		s.say("warning: these were committed otherwise than they lie in the clone, so the audit has not seen them: %s", some(o.Unseen))
	}
	if len(o.Hooks) > 0 {
		s.say("warning: your git takes its hooks from these, and runs them unconfined once you have taken them in: %s", some(o.Hooks))
	}
}

func describeLeft(left clone.Leftovers) string {
	var parts []string
	add := func(what string, names []string) {
		if len(names) > 0 {
			parts = append(parts, what+" ("+some(names)+")")
		}
	}
	add("other branches", left.Branches)
	if left.Stashes > 0 {
		parts = append(parts, fmt.Sprintf("stashes (%d)", left.Stashes))
	}
	add("nested repositories", left.Nested)
	add("files that Git is told to overlook", left.Overlooked)
	parts = append(parts, left.Other...)
	add("ignored files", left.Ignored)
	return strings.Join(parts, "; ")
}

func (s *wholeRun) sayTaking(o clone.Outcome) {
	if len(o.InTheWay) > 0 {
		s.say("warning: the work would replace your untracked or ignored %s, so move that aside first", some(o.InTheWay))
	}
	if len(o.Granted) > 0 {
		s.say("warning: its commits write %s, which may be what you have granted", some(o.Granted))
	}
	if o.BuildsOn != "" {
		s.say("It builds on %s, and leaves out what that holds. Merge or delete that branch first.", o.BuildsOn)
	}
	if o.Doubt != nil {
		s.say("You and the work have changed the same lines of %q, so taking it in will ask about that.", o.Doubt.File)
	}
	s.say("Review it first. This takes it in:")
	s.say("  %s", s.again("--take"))
}

func (s *wholeRun) sayQuestion(q *clone.Question) {
	for _, caution := range q.Cautions {
		s.say("%s", caution)
	}
	if q.Doubt != nil {
		s.sayDoubt(q.Doubt)
		return
	}
	s.say("To take it in all the same, add --yes.")
}

func (s *wholeRun) sayDoubt(d *clone.Doubt) {
	s.say("You and the work have changed the same lines of %q, and history cannot tell what should come of them.", d.File)
	list := func(title string, commits []string) {
		if len(commits) > 0 {
			s.say("%s", title)
		}
		for _, commit := range commits[:min(len(commits), maxListed)] {
			s.say("  %s", text.Shorten(commit, 100))
		}
		if more := len(commits) - maxListed; more > 0 {
			s.say("  ... and %d older", more)
		}
	}
	list("The work as it is now, newest first:", d.Commits)
	s.say("If you have taken in one of these and all before it, this brings the rest:")
	s.say("  %s", s.again("--take --after COMMIT"))
	list("The work no longer holds these, which you or an earlier run have made:", d.Rewritten)
	if len(d.Rewritten) > 0 {
		s.say("If you have one and all before it, and the work is to replace those, name it with --after. That UNDOES what the work lacks of them.")
	}
	s.say("If you have none of the work as it is now, this merges it and undoes nothing of yours:")
	s.say("  %s", s.again("--take --yes"))
	s.say("If you have only picked here and there, pick the rest with git.")
}

func (s *wholeRun) takeWork(ctx context.Context) error {
	t, err := s.clone.Take(ctx, clone.Answer{After: s.after, IsSure: s.yes})
	if q, ok := errors.AsType[*clone.Question](err); ok {
		s.sayQuestion(q)
	}
	if t.CommittedEdits {
		s.say("Your own edits are now a commit.")
	}
	if err == nil && t.HadAll {
		s.say("You have all the work of %s, so the next run starts from your present state.", t.Branch)
	} else if err == nil {
		s.say("Took in the work of %s.", t.Branch)
		s.listChanges(t.Changes)
	}
	return err
}

func (s *wholeRun) sayRefused(hosts []string) {
	if len(hosts) == 0 {
		return
	}
	s.say("These hosts were refused. Agents try some that they do not need. To allow one, add its flag, and --save to keep that:")
	for _, host := range hosts {
		s.say("  --host %s", text.Quote(host))
	}
}
