package skills_test

import (
	"os"
	"runtime"
	"testing"
	stdfstest "testing/fstest"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
)

var topSkill = repo + "SKILL.md=" + fstest.SkillText("top", "T.")

// What a project holds beside its skills stays private, in every spelling.
var privateLayouts = map[string]layout{
	"a repository that is one skill": {
		tree(topSkill, repo+"scripts/a.sh=script", repo+"notes=notes", repo+".env.example=sample", repo+".env.local="+fstest.Secret,
			repo+".env.d/x="+fstest.Secret, repo+"conf/prod="+fstest.Secret, repo+".env.prod -> conf/prod", repo+"out -> $DIR/home/.ssh/id", project+"top -> ../.."),
		func(w *world) {
			for _, approved := range []string{"", "src"} {
				if approved != "" {
					w.approve(approved)
				}
				for path, code := range map[string]skills.Code{"scripts/a.sh": "needs-approval", "notes": "needs-approval", "out": "outside"} {
					_, err := w.catalog.ReadFile(w.Context(), "top", path)
					w.wantCode(err, code)
				}
			}
			check := func() {
				w.wantFile("top", "scripts/a.sh", "script")
				w.wantFile("top", "notes", "notes")
				w.wantFile("top", ".env.example", "sample")
				for _, name := range []string{".env", ".env.local", ".env.d/x", ".env.prod"} {
					w.wantRefused("top", name)
				}
			}
			w.approve("src/repo")
			check()
			_, err := w.opts.Store.Clear()
			fstest.Must(w, err)
			fstest.Ship(w, w.path(repo))
			w.refresh()
			check()
		},
	},
	"a real folder above the project": {
		tree("src/SKILL.md="+fstest.SkillText("up", "U."), "src/ref=ref", repo+"notes="+fstest.Secret, project+"up/SKILL.md -> $DIR/src/SKILL.md",
			project+"up/ref -> $DIR/src/ref", project+"up/notes -> ../../../notes", project+"up/top -> ../../.."),
		func(w *world) {
			w.approve("src")
			w.wantFile("up", "ref", "ref")
			w.wantRefused("up", "notes")
			w.wantRefused("up", "top/notes")
		},
	},
	"a .env at any depth": {
		tree(skill("src/other"), "src/other/.git=gitdir: x", "src/other/.env="+fstest.Secret, "src/other/sub/.env="+fstest.Secret,
			project+"other -> ../../../other", skill(user+"a"), user+"a/.envrc="+fstest.Secret, user+"a/key -> $DIR/src/other/.env"),
		func(w *world) {
			w.approve("src/other")
			w.wantRefused("other", ".env")
			w.wantRefused("a", "key")
			w.wantRefused("other", "sub/.env")
			w.wantRefused("a", ".envrc")
		},
	},
	"a project that is no checkout": {
		tree(topSkill),
		func(w *world) {
			fstest.Must(w, os.RemoveAll(w.path(repo+".git")))
			w.discover(w.named("src/repo")).wantRefused("top", ".env")
		},
	},
	"a .env that is a valid skill": {
		tree(repo+".env.x"+secretSkill, project+"a/SKILL.md -> ../../../.env.x"),
		func(w *world) {
			fstest.Reaches(w, w.path(project+"a/SKILL.md"))
			w.want("", "outside "+project+"a/SKILL.md "+repo+".env.x")
		},
	},
	"a folder relinked to a file": {
		tree(skill(repo+"real"), project+"real -> ../../real", repo+"notes"+secretSkill, skill(repo+"b"), project+"b -> ../../b/SKILL.md"),
		func(w *world) {
			for _, target := range []string{"../../.env", "../../notes"} {
				for _, name := range []string{"real", "b"} {
					fstest.Relink(w, w.path(project+name), target)
					fstest.Reaches(w, w.path(project+name))
					data, errRead := w.catalog.ReadFile(w.Context(), name, ".")
					if content, err := w.catalog.Load(w.Context(), name); err == nil || errRead == nil {
						w.Errorf("%s at %s gave %q and %q", name, target, content.Raw, data)
					}
				}
			}
		},
	},
	"the host's own files": {
		nil,
		func(w *world) {
			w.host.Builtin = stdfstest.MapFS{
				"a/SKILL.md": {Data: []byte(fstest.SkillText("a", "A."))}, "a/.env": {}, "shared": {Data: []byte("own")}, "a/.git/x": {}, "a/GIT~1/x": {},
			}
			w.discover().wantFile("a", "../shared", "own")
			files, notes, err := w.catalog.Files(w.Context(), "a")
			if len(files) != 1 || len(notes) != 2 || err != nil {
				w.Errorf("got %v, %v, %v", files, notes, err)
			}
		},
	},
}

func TestPrivateFiles(t *testing.T) { testLayouts(t, privateLayouts) }

// On a volume that takes these for the real names, they are the real files. Here
// they are twins, which the rules cannot tell from that.
func TestOtherSpellings(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs a volume that tells the spellings apart")
	}
	for _, git := range []string{".GIT", "GIT~1", ".git\u00ad", ".git.", ".git::$INDEX_ALLOCATION"} {
		w := newWorld(t, skill(project+"a"), project+"a/"+git+"/config="+fstest.Secret, project+git+"/b/SKILL.md"+secretSkill).discover()
		w.want("a", "outside "+project+git+" "+project+git)
		w.wantRefused("a", git+"/config")
	}
	for _, top := range []string{"src/REPO", "src/repo.", "src/re\u200dpo", "SRC/repo"} {
		w := newWorld(t, top+"/SKILL.md="+fstest.SkillText("top", "T."), top+"/.ENV="+fstest.Secret, top+"/notes="+fstest.Secret, project+"top -> $DIR/"+top).discover()
		w.approve(top[:3])
		for name, code := range map[string]skills.Code{".ENV": skills.CodeOutside, "notes": skills.CodeNeedsApproval} {
			fstest.Reaches(t, w.path(project+"top/"+name))
			_, err := w.catalog.ReadFile(t.Context(), "top", name)
			w.wantCode(err, code)
		}
	}
	w := newWorld(t, "HOME/SKILL.md"+secretSkill, user+"a -> $DIR/HOME", "home/.claude/skills -> $DIR/HOME").discover()
	w.want("", "outside "+user+"a HOME", "outside home/.claude/skills HOME")

	w = newWorld(t, skill("dot/a"), "DOT/a/SKILL.md"+secretSkill, user+"a -> $DIR/DOT/a").discover()
	w.approve("dot/a")
	w.want("", "needs-approval "+user+"a DOT/a")
}
