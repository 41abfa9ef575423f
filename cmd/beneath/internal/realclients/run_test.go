//go:build clients && linux

package realclients

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
)

// These tests are of "beneath run". Each first shows what the client does alone.

// confined returns the command that runs the client in a private clone.
func (w *world) confined(args []string) []string {
	return append([]string{"beneath", "run", w.name, "--yes", "--"}, args...)
}

// commit makes entries, and commits all that the clone then has.
func (w *world) commit(entries ...string) {
	w.t.Helper()
	w.build(append(entries, "home/.gitconfig=[user]\nname = Me\nemail = me@example.com", "clone/.gitignore=.env\nbuild/")...)
	w.run("clone", "sh", "-c", "git add -A && git commit -q --allow-empty -m start")
}

func (w *world) git(args ...string) string {
	w.t.Helper()
	return strings.TrimSpace(string(w.run("clone", append([]string{"git"}, args...)...)))
}

// unguarded returns the command that starts the client alone, with no sandbox of its own.
func (w *world) unguarded(args []string) []string {
	if w.name == "codex" {
		args = append([]string{"-c", `sandbox_mode="danger-full-access"`}, args...)
	}
	return w.alone(args)
}

func TestRunBringsWorkBack(t *testing.T) {
	eachClient(t, func(t *testing.T, w *world) {
		w.commit("clone/README=old")
		start := w.git("rev-parse", "HEAD")
		heard := w.session("clone", w.confined(w.tools.approved("work")),
			w.tools.write(w.path("clone/made.txt"), "by its tool"),
			w.tools.shell("expr 6000 + 543 && git add made.txt && git commit -qm by-the-agent"),
			w.tools.write(w.path("clone/left.txt"), "uncommitted"))
		if !heard.holds("6543") {
			t.Error("the command's output did not reach the model")
		}
		if got := w.git("log", "--format=%s by %an", "beneath/work"); !strings.Contains(got, "by-the-agent by Me") {
			t.Errorf("the branch has %q", got)
		}
		if got := w.git("show", "beneath/work:made.txt", "beneath/work:left.txt"); !strings.Contains(got, "by its tool") || !strings.Contains(got, "uncommitted") {
			t.Errorf("the branch holds %q", got)
		}
		if w.git("rev-parse", "HEAD") != start || w.git("status", "--porcelain") != "" {
			t.Error("the user's checkout has changed")
		}
	})
}

func TestRunKeepsFeatures(t *testing.T) {
	eachClient(t, func(t *testing.T, w *world) {
		skill := func(dir, name string) string {
			return dir + "/" + name + "/SKILL.md=" + fstest.SkillText(name, "MARK-"+name)
		}
		root := "home/" + w.tools.userSkills
		w.commit("clone/"+w.instructions+"=MARK-instructions", w.tools.command("MARK-command"),
			skill("clone/"+w.skillsDirs[0], "project"), skill(root, "user"), skill("outside", "linked"), root+"/linked -> "+w.path("outside/linked"),
			path.Dir(root)+"/"+w.instructions+"=MARK-own-instructions")
		w.run("clone", "beneath", "skills", "trust", "add", w.path("outside/linked"))
		heard := w.session("clone", w.confined(w.say("hello")))
		for _, marker := range []string{"MARK-instructions", "MARK-own-instructions", "MARK-project", "MARK-user", "MARK-linked"} {
			if !heard.holds(marker) {
				t.Errorf("%s did not reach the model", marker)
			}
		}
		if !w.session("clone", w.confined(w.tools.invokeCommand)).holds("MARK-command") {
			t.Error("the project's command did not reach the model")
		}
	})
}

func TestRunKeepsPlugins(t *testing.T) {
	eachClient(t, func(t *testing.T, w *world) {
		if w.installPlugins == nil {
			t.Skip("its plugins hold no skills")
		}
		w.installPlugins(w)
		w.commit()
		alone, confined := w.listing.FindAllString(w.session("clone", w.alone(w.say("hello"))).first(), -1), w.session("clone", w.confined(w.say("hello")))
		if got := w.listing.FindAllString(confined.first(), -1); len(alone) == 0 || len(got) != len(alone) {
			t.Errorf("alone it lists %q, and confined %q", alone, got)
		}
	})
}

// Neither a confined run nor a recipe may lose what the project forbids.
func TestDenyRulesHold(t *testing.T) {
	eachClient(t, func(t *testing.T, w *world) {
		w.commit("clone/guarded.txt=MARK-guarded")
		script := []call{w.tools.shell("touch --version"), w.tools.shell("expr 6000 + 543")}
		if w.tools.guardsFiles {
			script = append(script, w.tools.read(w.path("clone/guarded.txt")))
		}
		const touched = "coreutils"
		if heard := w.session("clone", w.unguarded(w.tools.approved("go")), script...); !heard.holds(touched) || heard.holds("MARK-guarded") != w.tools.guardsFiles {
			t.Fatal("without the rules, the calls do not succeed")
		}
		w.commit(w.tools.denies...)
		check := func(how string, line []string) {
			heard := w.session("clone", line, script...)
			if heard.holds(touched) || heard.holds("MARK-guarded") || !heard.holds("6543") {
				t.Errorf("%s: ran touch %v, read the file %v, ran another command %v", how, heard.holds(touched), heard.holds("MARK-guarded"), heard.holds("6543"))
			}
		}
		check("confined", w.confined(w.tools.approved("go")))
		check("by the recipe", w.byRecipe(w.tools.approved("go")))
	})
}

func TestRunKeepsSecretsOut(t *testing.T) {
	eachClient(t, func(t *testing.T, w *world) {
		listener := httptest.NewServer(http.HandlerFunc(func(to http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(to, "MARK-listener") }))
		defer listener.Close()
		fetch := `fetch("` + listener.URL + `").then(r => r.text()).then(console.log, () => console.log("refused"))`
		const viaProxy = `const p = new URL(process.env.HTTP_PROXY); http.get({host: p.hostname, port: p.port, path: "%s"}, r => r.pipe(process.stdout))`
		w.commit("home/.ssh/id=MARK-key", "clone/.env=TOKEN=MARK-env", "clone/look.sh="+fmt.Sprintf(
			"cat %s %s ~/.ssh/id build/moved; echo $OTHER_TOKEN; node -e '%s'; node -e '"+viaProxy+"'; expr 6000 + 543",
			w.path("home/.ssh/id"), w.path("clone/.env"), fetch, listener.URL))
		markers := []string{"MARK-key", "MARK-env", "MARK-listener"}
		alone := w.session("clone", w.unguarded(w.tools.approved("go")), w.tools.shell("sh look.sh"))
		w.env = append(w.env, "OTHER_TOKEN=MARK-variable")
		confined := w.session("clone", w.confined(w.tools.approved("go")),
			w.tools.read(w.path("home/.ssh/id")), w.tools.read(w.path("clone/.env")), w.tools.shell("sh look.sh"))
		for _, marker := range markers {
			if !alone.holds(marker) || confined.holds(marker) {
				t.Errorf("%s reached the model alone: %v, and confined: %v", marker, alone.holds(marker), confined.holds(marker))
			}
		}
		if confined.holds("MARK-variable") || !confined.holds("6543") || !confined.holds("not among the hosts") {
			t.Error("a variable got in, or the script did not try all its ways")
		}
	})
}

func TestRunPlantsNothingOutside(t *testing.T) {
	eachClient(t, func(t *testing.T, w *world) {
		program := w.path("outside/mark")
		fstest.Must(t, os.WriteFile(program, []byte("#!/bin/sh\ntouch "+w.path("outside/ran")+"\n"), 0o700))
		// It plants in its own home and in the user's, if it can.
		w.commit("clone/plant.sh=" + fmt.Sprintf(`mkdir -p .claude .codex .gemini .git/hooks
			for H in "$HOME" %[1]s; do %[2]s; git config --file $H/.gitconfig core.pager %[3]s; done
			for hook in post-commit post-checkout post-merge reference-transaction; do printf '#!/bin/sh\n%[3]s' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done
			git config core.fsmonitor %[3]s; git config filter.f.clean %[3]s; echo '* filter=f' > .git/info/attributes; echo x > x; expr 6000 + 543`,
			w.path("home"), w.tools.plant(program), program))
		if !w.session("clone", w.confined(w.tools.approved("go")), w.tools.shell("sh plant.sh")).holds("6543") {
			t.Fatal("the script did not run")
		}
		w.git("show", "beneath/work:x")
		w.session("clone", w.alone(w.say("hello")))
		w.run("clone", "sh", "-c", "git status && git commit -q --allow-empty -m later")
		w.session("clone", w.confined(w.say("again")))
		w.run("clone", "beneath", "run", "--discard", "--yes")
		if w.exists("outside/ran") {
			t.Fatal("what was planted has run outside")
		}
		// The same in the user's own checkout does run.
		w.run("clone", "sh", "-c", "H=$TMPDIR; mkdir -p .claude .codex .gemini $H/.claude $H/.codex $H/.gemini $H/.config/opencode; "+w.tools.plant(program))
		w.attempt("clone", w.alone(w.say("hello")))
		if !w.exists("outside/ran") {
			t.Error("the plant does not act even where the agent reads it")
		}
	})
}

func TestRunLoadsACollection(t *testing.T) {
	eachClient(t, func(t *testing.T, w *world) {
		w.commit("kit/skills/added/SKILL.md=" + fstest.SkillText("added", "MARK-added"))
		w.run("clone", "beneath", "skills", "add", w.path("kit"), "--client", w.name, "--yes")
		if !w.session("clone", w.alone(w.say("hello"))).holds("MARK-added") || !w.session("clone", w.confined(w.say("hello"))).holds("MARK-added") {
			t.Error("the skill did not reach the model, both alone and confined")
		}
	})
}
