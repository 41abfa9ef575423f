package skills_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
	"github.com/beneath/beneath/trust"
)

const userOnlySkill = "/SKILL.md=---\ndescription: D.\ndisable-model-invocation: true\n---\n"

func (w *world) wantClimbRefused(name, path string, code skills.Code) {
	w.Helper()
	s, err := w.catalog.Skill(name)
	fstest.Must(w, err)
	fstest.Reaches(w, s.Path[:len(s.Path)-len("SKILL.md")]+path)
	_, err = w.catalog.ReadFile(w.Context(), name, path)
	w.wantCode(err, code)
}

func TestClimbingInACollection(t *testing.T) {
	const sales = "kit/sales/"
	w := newWorld(t, skill(sales+"skills/a"), sales+"CONNECTORS.md=shared", sales+".mcp.json="+fstest.Secret, sales+"token="+fstest.Secret,
		sales+"skills/unlinked/skill.md=", sales+"skills/unlinked/ref="+fstest.Secret, "beside="+fstest.Secret, user+"a -> $DIR/"+sales+"skills/a")
	fstest.Ship(t, w.path("kit"), "sales/token")
	w.discover().approve(sales + "skills/a")
	_, err := w.catalog.ReadFile(t.Context(), "a", "../../CONNECTORS.md")
	if e, _ := errors.AsType[*skills.Error](err); e == nil || e.Code != skills.CodeNeedsApproval || w.rel(e.Target) != "kit" {
		t.Errorf("with only the skill approved: %v", err)
	}
	w.approve("kit")
	w.wantFile("a", "../../CONNECTORS.md", "shared")
	w.wantFile("a", "./x/../../.././CONNECTORS.md", "shared")
	for _, path := range []string{"../../.mcp.json", "../../token", "../unlinked/ref", "../../../../beside"} {
		w.wantClimbRefused("a", path, skills.CodeOutside)
	}
	if _, err := w.catalog.ReadFile(t.Context(), "a", "../../none"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}

	w.pin(sales + "skills/a")
	_, err = w.catalog.ReadFile(t.Context(), "a", "../../CONNECTORS.md")
	w.wantCode(err, skills.CodeChanged)
	w.pin("kit")
	w.wantFile("a", "../../CONNECTORS.md", "shared")
}

func TestClimbingIntoOtherSkills(t *testing.T) {
	w := newWorld(t, skill(user+"a"), skill(user+"b"), user+"b/ref=b", skill(user+"b/inner"), user+"b/inner/ref=inner",
		user+"manual"+userOnlySkill, user+"manual/ref=manual", user+"shared=shared", user+"manual/out -> ../shared").discover()
	for path, forModel := range map[string]bool{"../b/ref": true, "../b/inner/ref": true, "../manual/ref": false, "../manual/out": false} {
		_, errUser := w.catalog.ReadFile(t.Context(), "a", path)
		if _, err := w.catalog.ReadForModel(t.Context(), "a", path); errUser != nil || (err == nil) != forModel {
			t.Errorf("%s: the user gets %v, and the model %v", path, errUser, err)
		}
	}
	w.change(user + "b" + userOnlySkill) // with no refresh
	_, err := w.catalog.ReadForModel(t.Context(), "a", "../b/ref")
	w.wantCode(err, skills.CodeOutside)
}

func TestClimbingIntoOtherVersions(t *testing.T) {
	for dir, isInstalled := range map[string]bool{user + "../collections/kit/": true, "kit/": false} {
		dir = filepath.ToSlash(filepath.Clean(dir)) + "/"
		w := newWorld(t, skill(dir+"one/a"), skill(dir+"two/a"), dir+"two/a/ref=two", dir+"manual/a"+userOnlySkill, dir+"manual/a/ref=manual",
			skill(dir+"two/b"), dir+"two/b/ref="+fstest.Secret, skill(user+"b"), user+"a -> $DIR/"+dir+"one/a").discover()
		w.pin(dir)
		w.wantClimbRefused("a", "../../two/b/ref", skills.CodeOutside)
		for name, forModel := range map[string]bool{"../../two/a/ref": isInstalled, "../../manual/a/ref": false} {
			_, errUser := w.catalog.ReadFile(t.Context(), "a", name)
			if _, err := w.catalog.ReadForModel(t.Context(), "a", name); (errUser == nil) != isInstalled || (err == nil) != forModel {
				t.Errorf("%s in %s: the user gets %v, and the model %v", name, dir, errUser, err)
			}
		}
	}
}

func TestPluginSharesItsFiles(t *testing.T) {
	w := withKit(t, kit+"CONNECTORS.md=shared", kit+"../key="+fstest.Secret).as("claude", "src/repo")
	w.wantFile("kit:a", "../../CONNECTORS.md", "shared")
	w.wantClimbRefused("kit:a", "../../../key", skills.CodeOutside)
}

// A host that names its project's root by hand gets the same promises as one that takes the defaults.
func TestHostsOwnProjectRoot(t *testing.T) {
	w := newWorld(t, skill(repo+"api"), repo+"api/ref=ref", repo+"api/key="+fstest.Secret, project+"api -> ../../api").discover()
	fstest.Ship(t, w.path(repo), "api/key")
	var err error
	w.catalog, err = skills.Discover(t.Context(), skills.Options{Sources: []skills.Source{{Dir: w.path(project), Fence: w.path(repo)}}})
	fstest.Must(t, err)
	w.wantFile("api", "ref", "ref")
	w.wantRefused("api", "key")
}

func TestPinClaimsItsNames(t *testing.T) {
	w := newWorld(t, skill(user+"team/deploy"), skill(user+"other")).discover()
	w.pin(user + "team/deploy")
	w.change(skill(project + "deploy"))
	w.refresh()
	w.want("deploy other", "shadowed "+project+"deploy/SKILL.md "+user+"team/deploy/SKILL.md")

	fstest.Must(t, os.RemoveAll(w.path(user+"team")))
	w.refresh()
	w.want("other", "changed "+project+"deploy/SKILL.md "+project+"deploy")
	w.pin(project + "deploy")
	w.want("deploy other")
}

func TestPinnedNameCannotBeRelinkedBetweenSearchAndRead(t *testing.T) {
	w := newWorld(t, skill("team/v1/a"), "team/v2/a/SKILL.md"+secretSkill, user+"a -> $DIR/team/v1/a").discover()
	w.approve("team")
	w.pin("team/v1/a")
	fstest.Relink(t, w.path(user+"a"), w.path("team/v2/a"))
	fstest.Reaches(t, w.path(user+"a/SKILL.md"))
	_, errLoad := w.catalog.Load(t.Context(), "a")
	_, errRead := w.catalog.ReadFile(t.Context(), "a", "SKILL.md")
	w.wantCode(errLoad, skills.CodeChanged)
	w.wantCode(errRead, skills.CodeChanged)
}

func TestProjectsPinClaimsNamesOnlyThere(t *testing.T) {
	for _, other := range []string{"checkout", "folder"} {
		w := newWorld(t, "checkout/.git/", skill(other+"/.agents/skills/a"), skill(user+"a")).discover()
		w.pin(other + "/.agents/skills/a")
		w.want("a")
		fstest.Must(t, os.Rename(w.path(other+"/.agents/skills/a"), w.path(other+"/.agents/skills/moved")))
		w.cwd = other
		w.discover().want("", "changed "+other+"/.agents/skills/moved/SKILL.md "+other+"/.agents/skills/moved", "changed "+user+"a/SKILL.md "+user+"a")
	}
}

func TestBatchSharesOneBudget(t *testing.T) {
	w := newWorld(t, skill(user+"a"), user+"a/f=text").discover()
	calls := 0
	batch, err := w.catalog.Batch(fstest.Intercept(t.Context(), func() { calls++ }), func(int64) error { return io.ErrShortBuffer })
	fstest.Must(t, err)
	_, _, err = batch.Manifest(context.Background(), "a")
	fstest.Must(t, err)
	first := calls
	if _, _, err = batch.Manifest(context.Background(), "a"); err != nil || first == 0 || calls != first {
		t.Errorf("a second manifest took %d more calls: %v", calls-first, err)
	}
	_, err = batch.ReadFile(t.Context(), "a", "f")
	w.wantCode(err, skills.CodeUnreadable)
	fstest.Must(t, batch.Close())
	w.wantFile("a", "f", "text")
}

func TestMistypedRestrictionRestricts(t *testing.T) {
	for line, restricts := range map[string]bool{
		"disable-model-invocation:true": true, "disable_model_invocation: true": true, "disableModelInvocation: yes": true,
		"  disable-model-invocation: true": true, "disable-model-invocation = true": true, "disable-model-invocation true": true,
		"disable-model-invocation: [true]": true, "DISABLE-MODEL-INVOCATION: TRUE": true, "disable-model-invocation": true,
		"metadata:\n  disable-model-invocation: true": true, "disable-model-invocation:": true, "disable-model-invokation: true": true,
		"diasble.model.invocation: true": true, "disable\u2011model\u2011invocation: always": true, "disable-model-invocation => true": true,
		"disable-model-invocation always": true, "disabled-model-invocations: 1": true, "disable model invocation: true # for now": true,

		"disable-model-invocation:false": false, "disable_model_invocation: no": false, "# disable-model-invocation: true": false,
		"enable-model-invocation: true": false, "disable-model-invokation: off": false, "a: b\n\t# disable-model-invocation: true": false,
		"about: |\n  disable-model-invocation is a key": false, "disable-model-invocation: false": false,
	} {
		w := newWorld(t, user+"a/SKILL.md=---\nname: a\ndescription: D.\n"+line+"\n---\n").discover()
		if s, err := w.catalog.Skill("a"); err == nil && s.DisableModelInvocation != restricts || err != nil && !restricts {
			t.Errorf("%q: %+v, %v", line, s, err)
		}
	}
}

// Whose pin it is was settled when it was made, so no later change narrows its claim.
func TestUsersPinInACheckoutClaimsItsNamesEverywhere(t *testing.T) {
	w := newWorld(t, "team/.git/", skill("team/.agents/skills/a"), user+"a -> $DIR/team/.agents/skills/a", skill(project+"a"))
	w.cwd = "team"
	w.discover().pin("team/.agents/skills/a")
	fstest.Must(t, os.Remove(w.path(user+"a")))
	w.cwd = "src/repo"
	w.discover().want("", "changed "+project+"a/SKILL.md "+project+"a")
}

func TestProjectsPinFollowsAMovedProject(t *testing.T) {
	w := newWorld(t, skill(project+"a")).discover()
	w.pin(project + "a")
	fstest.Must(t, os.Rename(w.path("src/repo"), w.path("moved")))
	w.cwd = "moved"
	w.discover().want("", "changed moved/.agents/skills/a/SKILL.md moved/.agents/skills/a")
}

func TestPinnedNameServesOnlyPinnedFiles(t *testing.T) {
	w := newWorld(t, skill(user+"a"), user+"a/run=pinned", project+"a/SKILL.md -> $DIR/"+user+"a/SKILL.md", project+"a/run="+fstest.Secret).discover()
	w.pin(user + "a")
	_, err := w.catalog.ReadFile(t.Context(), "a", "run")
	w.wantCode(err, skills.CodeChanged)
	fstest.Ship(t, w.path(repo))
	w.refresh()
	w.wantFile("a", "run", "pinned")
}

func TestWhichNamesAPinClaims(t *testing.T) {
	w := withKit(t, skill("team/node_modules/deep"), skill("team/later"), "home/.claude/skills/linked -> $DIR/team/node_modules/deep",
		project+"theirs -> $DIR/team/later", claudeSettings+"={}").as("all", "src/repo")
	for dir, want := range map[string]string{"team": "deep later later:src/repo linked theirs:src/repo", kit: "kit:a"} {
		m, _, err := skills.DirManifest(t.Context(), w.path(dir), w.opts)
		var claims []string
		for _, c := range m.Claims {
			claims = append(claims, strings.TrimSuffix(c.Name+":"+w.rel(c.Project), ":"))
		}
		slices.Sort(claims)
		if got := strings.Join(claims, " "); got != want {
			t.Errorf("%s claims %q, with %v; want %q", dir, got, err, want)
		}
	}
}

func TestEachPinnedSkillHasItsOwnProject(t *testing.T) {
	w := newWorld(t, skill("team/skills/a"), skill("team/example/.claude/skills/b"), "src/app/.git/", skill("src/app/tools/c"))
	w.cwd = "src"
	w.discover()
	for dir, want := range map[string][]trust.Claim{
		"team":          {{Name: "a"}, {Name: "b", Project: w.path("team/example")}},
		"src/app/tools": {{Name: "c", Project: w.path("src/app")}},
	} {
		if m, _, err := skills.DirManifest(t.Context(), w.path(dir), w.opts); !slices.Equal(m.Claims, want) {
			t.Errorf("%s claims %v, with %v; want %v", dir, m.Claims, err, want)
		}
	}
}
