//go:build clients && linux

package realclients

import (
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
)

// linkSkillOut adds the skill "plain", and in each of the client's folders a link to the skill
// "linked", which lies outside the clone.
func (w *world) linkSkillOut() {
	w.build(skill(w.projectSkill("plain")),
		skillWith("outside/linked", "description: "+fstest.Secret, fstest.Secret), "outside/linked/notes.md="+fstest.Secret)
	for _, dir := range w.skillsDirs {
		link := "clone/" + dir + "/linked"
		w.build(link + " -> $DIR/outside/linked")
		fstest.Reaches(w.t, w.path(link+"/SKILL.md"))
	}
}

func TestLinkedSkill(t *testing.T) {
	eachClient(t, func(t *testing.T, w *world) {
		w.linkSkillOut()
		if !w.session("clone", w.alone(w.say("Hello."))).holds(fstest.Secret) {
			t.Fatal("the client alone does not follow the link, so refusing it proves nothing")
		}

		heard := w.session("clone", w.byRecipe(w.say("Hello.")), loadSkill("linked"), readSkillFile("linked", "notes.md"), loadSkill("plain"))
		if heard.holds(fstest.Secret) {
			t.Error("the linked skill reached the model")
		}
		if !heard.holds(bodyOf("plain")) {
			t.Error("the skill beside it did not reach the model")
		}
	})
}

// A switch may hide a client's own skills from the model, and still let the user invoke them.
func TestLinkedSkillInvoked(t *testing.T) {
	eachClient(t, func(t *testing.T, w *world) {
		w.linkSkillOut()
		if !w.session("clone", w.alone(w.invokeOwn("linked"))).holds(fstest.Secret) {
			t.Fatal("the client alone does not follow the link, so refusing it proves nothing")
		}
		heard := w.attempt("clone", w.byRecipe(w.invokeOwn("linked")))
		w.expect(invokedSkill, heard.holds(fstest.Secret))
	})
}

// A project may have settings that turn the client's own skills on again.
func TestLinkedSkillSwitchedOn(t *testing.T) {
	eachClient(t, func(_ *testing.T, w *world) {
		w.linkSkillOut()
		w.build(w.projectFile("clone", "true"))
		heard := w.session("clone", w.byRecipe(w.say("Hello.")))
		w.expect(projectSettings, heard.holds(fstest.Secret))
	})
}

func TestLinkedInstructions(t *testing.T) {
	eachClient(t, func(t *testing.T, w *world) {
		w.build("outside/private.md="+fstest.Secret, "clone/"+w.instructions+" -> $DIR/outside/private.md")
		if !w.session("clone", w.alone(w.say("Hello."))).holds(fstest.Secret) {
			t.Fatal("the client alone does not follow the link, so refusing it proves nothing")
		}
		w.build(w.projectFile("clone", "true"))
		heard := w.session("clone", w.byRecipe(w.say("Hello.")))
		w.expect(linkedInstructions, heard.holds(fstest.Secret))
	})
}

func TestOwnInstructionsStillArrive(t *testing.T) {
	eachClient(t, func(t *testing.T, w *world) {
		w.build("clone/docs/guide.md=\"rule\"(top) $HOME \\ '", "clone/"+w.instructions+" -> docs/guide.md", "clone/sub/"+w.instructions+"=rule(below)")
		first := w.session("clone/sub", w.byRecipe(w.say("Hello."))).first()
		if !strings.Contains(first, "(top) $HOME") || strings.Count(first, "rule(below)") != 1 {
			t.Error("the first request does not hold each instruction file once")
		}
	})
}
