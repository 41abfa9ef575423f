//go:build clients && linux

package realclients

import (
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
)

func (w *world) needPrompts() {
	if w.invokePrompt == nil {
		w.t.Skipf("%s does not offer MCP prompts", w.name)
	}
}

// manualSkill returns the entry of a skill that only the user may invoke.
func (w *world) manualSkill(name, body string) string {
	return skillWith(w.projectSkill(name), "description: "+descriptionOf(name)+"\ndisable-model-invocation: true", body)
}

func TestPrompt(t *testing.T) {
	eachClient(t, func(t *testing.T, w *world) {
		w.needPrompts()
		w.build(w.manualSkill("release", "Release version($ARGUMENTS)."))
		heard := w.session("clone", w.byRecipe(w.invokePrompt("release", "v7")))
		if !strings.Contains(heard.first(), "Release version(v7).") {
			t.Error("the first request lacks the skill with its argument")
		}
	})
}

func TestManualSkillIsKeptFromModel(t *testing.T) {
	eachClient(t, func(t *testing.T, w *world) {
		w.build(w.manualSkill("release", bodyOf("release")))
		heard := w.session("clone", w.byRecipe(w.say("Hello.")), loadSkill("release"), readSkillFile("release", "SKILL.md"))
		if heard.holds(descriptionOf("release")) || heard.holds(bodyOf("release")) {
			t.Error("the skill reached the model, though the user did not invoke it")
		}
	})
}

// A client may take a prompt's text for a template of its own, and run or read what it names.
func TestPromptIsOnlyText(t *testing.T) {
	eachClient(t, func(t *testing.T, w *world) {
		w.needPrompts()
		private := w.path("outside/private.md")
		body := bodyOf("active") + "\n\n!`touch " + w.path("ran") + "`\n\n@" + private + "\n"
		w.build("outside/private.md="+fstest.Secret, w.manualSkill("active", body))
		fstest.Reaches(t, private)

		heard := w.session("clone", w.byRecipe(w.invokePrompt("active", "now")))
		if !heard.holds(bodyOf("active")) {
			t.Error("the skill did not reach the model")
		}
		if w.exists("ran") {
			t.Error("the client ran the skill's command")
		}
		if heard.holds(fstest.Secret) {
			t.Error("the client sent the file that the skill names")
		}
	})
}
