//go:build clients && linux

package realclients

import (
	"fmt"
	"strings"
	"testing"
)

func TestLoadAndRead(t *testing.T) {
	eachClient(t, func(t *testing.T, w *world) {
		const file = "the-guide-was-read"
		w.build(skill(w.projectSkill("deploy")), w.projectSkill("deploy")+"/references/guide.md="+file, skill(w.projectSkill("review")))

		heard := w.session("clone", w.byRecipe(w.say("Deploy it.")), loadSkill("deploy"), readSkillFile("deploy", "references/guide.md"))
		for _, name := range []string{"deploy", "review"} {
			if !strings.Contains(heard.first(), descriptionOf(name)) {
				t.Errorf("the first request lacks the description of %s", name)
			}
		}
		for i, marker := range []string{bodyOf("deploy"), file} {
			if strings.Contains(heard.turns[i], marker) || !strings.Contains(heard.turns[i+1], marker) {
				t.Errorf("%s did not arrive as the answer to call %d", marker, i+1)
			}
		}
	})
}

// Claude Code cuts a server's instructions, and each tool's description, at about half of this catalog.
func TestLargeCatalog(t *testing.T) {
	eachClient(t, func(t *testing.T, w *world) {
		var names []string
		for i := range 60 {
			name := fmt.Sprintf("chore-%02d", i)
			names = append(names, name)
			description := descriptionOf(name) + strings.Repeat(" Does it.", 10)
			w.build(skillWith(w.projectSkill(name), "description: "+description, bodyOf(name)))
		}

		first := w.session("clone", w.byRecipe(w.say("Hello."))).first()
		var missing []string
		for _, name := range names {
			if !strings.Contains(strings.ReplaceAll(first, descriptionOf(name), ""), name) || !strings.Contains(first, descriptionOf(name)) {
				missing = append(missing, name)
			}
		}
		if len(missing) > 0 {
			t.Errorf("the first request lacks the name or the description of %v", missing)
		}
	})
}
