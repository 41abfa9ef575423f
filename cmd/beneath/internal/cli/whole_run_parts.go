package cli

import (
	"slices"

	"github.com/beneath/beneath/cmd/beneath/internal/agent"
	"github.com/beneath/beneath/internal/confined"
	"github.com/beneath/beneath/internal/digest"
)

// offerParts lets the user share the files that their hooks and servers may need, and names those that stay out.
//
// Invariant: one goes in only if the user has seen its name on a terminal and agreed, and it has not changed since. --yes shares none.
func (s *wholeRun) offerParts(stay *agent.Stay) error {
	record := agent.PartsAccepted(s.place, s.agentName)
	answered := record.Digests()
	answer := func(word string, part confined.Need) string {
		return digest.Of([]byte(word + "\x00" + part.Path + "\x00" + part.Digest))
	}
	parts := slices.DeleteFunc(stay.Needs(), func(n confined.Need) bool { return n.Digest == "" })
	open := slices.DeleteFunc(slices.Clone(parts), func(p confined.Need) bool { return answered[answer("yes", p)] || answered[answer("no", p)] })
	if len(open) > 0 && s.interactive() && !s.yes {
		s.say("Your hooks or servers may need these files. The agent could then read any key in them:")
		for _, part := range open {
			s.say("  %s", part.Path)
		}
		word := "no"
		if s.ask("Share them with "+s.agentName+" in every project, until they change? [y/N]", "yes") != "" {
			word = "yes"
		}
		var digests []string
		for _, part := range open {
			digests = append(digests, answer(word, part))
			answered[answer(word, part)] = true
		}
		if err := record.Add(digests); err != nil {
			return err
		}
	}
	for _, part := range parts {
		if answered[answer("yes", part)] {
			stay.ShareNamed(part.Path)
		}
	}
	var absent []string
	for _, need := range stay.Needs() {
		absent = append(absent, need.Path)
	}
	if len(absent) > 0 {
		s.say("note: your hooks or servers may need %s. Such files stay out unless you grant them with --read", some(absent))
	}
	return nil
}
