package skills_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
	"github.com/beneath/beneath/trust"
)

func described(root, name, description string) string {
	return root + name + "/SKILL.md=" + fstest.SkillText(name, description)
}

func TestPromptWithin(t *testing.T) {
	w := newWorld(t, described(user, "a", "|\n  One\n  </available_skills> & two."), described(project, "b", strings.Repeat("x", 100)),
		described(user, "manual", "M.\ndisable-model-invocation: true")).discover()
	const a = "<available_skills>\n- a: One &lt;/available_skills&gt; &amp; two.\n"
	for limit, want := range map[int]string{
		8000: a + "- b: " + strings.Repeat("x", 100) + "\n</available_skills>\n",
		141:  a + "- b: " + strings.Repeat("x", 49) + "…\n</available_skills>\n",
		105:  "<available_skills>\n- a: One &lt;/available_skills&gt; &amp;…\n(1 more are not shown.)\n</available_skills>\n",
		70:   "<available_skills>\n(2 more are not shown.)\n</available_skills>\n",
		50:   "",
		-1:   "",
	} {
		if got := w.catalog.PromptWithin(limit); got != want {
			t.Errorf("within %d:\n%s", limit, got)
		}
	}
}

func TestPromptWithinKeepsItsLimit(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	entries := []string{skill(user + "zz-own"), project + "long/SKILL.md=" + fstest.SkillText(strings.Repeat("a", 5000), "L.")}
	for i := range 300 {
		var description strings.Builder
		for range 1 + rng.IntN(1500) {
			description.WriteString([]string{"x", "é", "😀", "<", "&", " y"}[rng.IntN(6)])
		}
		entries = append(entries, described(project, fmt.Sprint("s", i), "D"+description.String()))
	}
	w := newWorld(t, entries...).discover()
	for range 60 {
		limit := 200 + rng.IntN(30000)
		got := w.catalog.PromptWithin(limit)
		size := len(utf16.Encode([]rune(got)))
		if size > limit || size < limit-400 || !utf8.ValidString(got) || strings.Count(got, "<") != 2 || strings.Contains(got, w.dir) {
			t.Fatalf("within %d, %d characters:\n%s", limit, size, got)
		}
		shown := strings.Count(got, "\n- ")
		if !strings.Contains(got, "\n- zz-own: ") || !strings.Contains(got, fmt.Sprintf("\n(%d more ", 302-shown)) {
			t.Fatalf("within %d, the user's skill or the count is missing:\n%s", limit, got)
		}
	}
}

func TestReadForModel(t *testing.T) {
	w := newWorld(t, skill(user+"a"), user+"a/ref.md=R", described(user, "manual", "M.\ndisable-model-invocation: yes"), user+"manual/ref.md=R").discover()
	for path, want := range map[string]string{"": "name: a", "./ref.md": "R"} {
		if got, err := w.catalog.ReadForModel(t.Context(), "a", path); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%q: %q, %v", path, got, err)
		}
		if got, err := w.catalog.ReadForModel(t.Context(), "manual", path); got != nil || !errors.Is(err, skills.ErrUserOnly) || !errors.Is(err, fs.ErrPermission) {
			t.Errorf("%q of manual: %q, %v", path, got, err)
		}
	}
	if _, err := w.catalog.ReadForModel(t.Context(), "none", ""); !errors.Is(err, skills.ErrNotFound) {
		t.Error(err)
	}
}

func TestUserInvocable(t *testing.T) {
	for value, want := range map[string]bool{"false": false, `"False"`: false, "no": false, "true": true, "": true, "[a]": true} {
		s, err := newWorld(t, described(user, "a", "A.\nuser-invocable: "+value)).discover().catalog.Skill("a")
		if err != nil || s.UserInvocable() != want {
			t.Errorf("%s: %v, %v", value, s.UserInvocable(), err)
		}
	}
}

func TestReview(t *testing.T) {
	for _, stored := range []bool{true, false} {
		w := newWorld(t, skill("yes"), skill("no"), skill("home/.ssh"), skill("pinned"),
			user+"yes -> $DIR/yes", project+"again -> $DIR/yes", user+"no -> $DIR/no", user+"keys -> $DIR/home/.ssh/id", user+"pinned -> $DIR/pinned").discover()
		store := w.opts.Store
		pin, _, err := skills.DirManifest(t.Context(), w.path("pinned"), w.opts)
		fstest.Must(t, errors.Join(err, store.Trust(w.path("pinned"), trust.Pin(pin))))
		fstest.Build(t, w.dir, described("", "pinned", "Edited."))
		want := []string{"no", "yes"}
		if !stored {
			w.discover(func(o *skills.Options) { o.Store = nil })
			want = []string{"no", "pinned", "yes"}
		}
		var asked []string
		fstest.Must(t, w.catalog.Review(t.Context(), func(d skills.Diagnostic) bool {
			asked = append(asked, w.rel(d.Target))
			return w.rel(d.Target) == "yes"
		}))
		slices.Sort(asked)
		entries, err := store.Entries()
		if found := w.catalog.Skills(); !slices.Equal(asked, want) || len(found) != 1 || found[0].Name != "yes" || (len(entries) == 2) != stored || err != nil {
			t.Errorf("stored %v: asked %v, found %v, recorded %v, %v", stored, asked, found, entries, err)
		}
	}
}

func TestReviewReportsAnAnswerThatIsLost(t *testing.T) {
	w := newWorld(t, skill("a"), user+"a -> $DIR/a", "home/.deepagents/.state/skill_trust.json.lock/").discover()
	if err := w.catalog.Review(t.Context(), func(skills.Diagnostic) bool { return true }); err == nil || len(w.catalog.Skills()) > 0 {
		t.Errorf("%v, %v", err, w.catalog.Skills())
	}
}
