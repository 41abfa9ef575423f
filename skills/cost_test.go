package skills_test

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
)

// cost returns the calls of the file system and the bytes allocated in run.
func cost(t *testing.T, run func(context.Context)) (calls int64, allocated uint64) {
	var count atomic.Int64
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run(fstest.Intercept(t.Context(), func() { count.Add(1) }))
	runtime.ReadMemStats(&after)
	return count.Load(), after.TotalAlloc - before.TotalAlloc
}

// values returns a skill whose frontmatter has n values, most of them maps.
func values(name string, n int) string {
	return fstest.SkillText(name, "D.\nk: ["+strings.Repeat("{? },", (n-3)/2)+strings.Repeat("x", (n-3)%2)+"]")
}

func TestFrontmatterValues(t *testing.T) {
	aliased := fstest.SkillText("c", "D.\na: &a ["+strings.Repeat("x,", 100)+"]\nb: ["+strings.Repeat("*a,", 20)+"]\n#"+strings.Repeat("#", 5000))
	w := newWorld(t, user+"a/SKILL.md="+values("a", 2000), user+"b/SKILL.md="+values("b", 2001), user+"c/SKILL.md="+aliased).discover()
	w.want("a", "too-large "+user+"b/SKILL.md", "too-large "+user+"c/SKILL.md")
}

func TestNotesOnOneFileAreBounded(t *testing.T) {
	var keys strings.Builder
	for i := range 60 {
		fmt.Fprintf(&keys, "\nk%d: v", i)
	}
	w := newWorld(t, user+"a/SKILL.md="+fstest.SkillText("a", "D."+keys.String())).discover()
	if _, findings, err := skills.Validate(t.Context(), w.opts); len(findings) != 51 || findings[50].Message != "and 10 more" {
		t.Errorf("%d findings, %v", len(findings), err)
	}
}

func TestOneFileIsParsedOnce(t *testing.T) {
	w := newWorld(t, repo+"big/SKILL.md="+values("big", 2000)).discover()
	discover := func(ctx context.Context) { _, err := skills.Discover(ctx, w.opts); fstest.Must(t, err) }
	link := func(from, to int) {
		for i := from; i < to; i++ {
			fstest.Build(t, w.dir, fmt.Sprint(project, "s", i, "/SKILL.md -> ../../../big/SKILL.md"))
		}
	}
	link(0, 1)
	callsOne, bytesOne := cost(t, discover)
	link(1, 41)
	// Each further link is opened once, refused as a link, and looked at once.
	if calls, bytes := cost(t, discover); calls != callsOne+2*40 || bytes > 2*bytesOne {
		t.Errorf("1 link costs %d calls and %d bytes, and 41 cost %d and %d", callsOne, bytesOne, calls, bytes)
	}
}

func TestLargeFrontmattersShareOneBudget(t *testing.T) {
	w := newWorld(t, skill(user+"mine"), skill(project+"z"))
	for i := range 100 {
		fstest.Build(t, w.dir, fmt.Sprint(project, "s", i, "/SKILL.md=", values(fmt.Sprint("s", i), 2000)))
	}
	w.discover()
	for range 3 { // what a Refresh keeps is counted again
		loaded := len(w.catalog.Skills())
		_, errMine := w.catalog.Skill("mine")
		_, errLast := w.catalog.Skill("z")
		if notes := w.catalog.Diagnostics(); loaded < 10 || loaded > 20 || len(notes) != 102-loaded || !strings.Contains(notes[0].Message, "in one operation") {
			t.Fatalf("%d skills and %d diagnostics", loaded, len(notes))
		}
		if errMine != nil || errLast != nil {
			t.Fatalf("an ordinary skill is hidden: %v, %v", errMine, errLast)
		}
		w.refresh()
	}
}

func TestPathLimits(t *testing.T) {
	levels := strings.Repeat("d/", 63)
	w := newWorld(t, skill(user+"a"), user+"a/"+levels+"f=f", user+"a/"+levels+"d/f=", skill(user+"b"), user+"b/x -> ../node_modules/0")
	long := strings.Repeat("n", 250)
	for i := range 20 {
		fstest.Build(t, w.dir, fmt.Sprint(user, "node_modules/", i, "/f="), fmt.Sprint(user, "node_modules/", i, "/", long, " -> ../", i+1))
	}
	w.discover().wantFile("a", levels+"f", "f")
	for name, c := range map[string]struct {
		past, limit string
		files       int
	}{"a": {levels + "d/f", "64 levels", 2}, "b": {"x/" + strings.Repeat(long+"/", 17) + "f", "4096 bytes", 18}} {
		_, err := w.catalog.ReadFile(t.Context(), name, c.past)
		w.wantCode(err, skills.CodeTooLarge)
		if files, notes, err := w.catalog.Files(t.Context(), name); len(files) != c.files || len(notes) != 1 || !strings.Contains(notes[0].Message, c.limit) {
			t.Errorf("%s has %d files, %v, %v", name, len(files), notes, err)
		}
	}
}

func TestPathNamesOfOneSkill(t *testing.T) {
	w := newWorld(t, skill(user+"a"), user+"a/x -> ../node_modules/0", user+"node_modules/14/f=")
	for i := range 14 {
		for _, letter := range []string{"a", "b"} {
			fstest.Build(t, w.dir, fmt.Sprint(user, "node_modules/", i, "/", strings.Repeat(letter, 250), " -> ../", i+1))
		}
	}
	w.discover()
	calls, _ := cost(t, func(ctx context.Context) {
		if _, _, err := w.catalog.Files(ctx, "a"); !strings.Contains(fmt.Sprint(err), "4194304 bytes of path names") {
			t.Errorf("got %v", err)
		}
	})
	if calls > 100 {
		t.Errorf("44 entries cost %d calls", calls)
	}
}

func TestFloodOfNamesHidesNoOtherRoot(t *testing.T) {
	w := newWorld(t, skill(user+"mine"))
	for i := range 20 {
		fstest.Build(t, w.dir, skill(fmt.Sprint(project, i, strings.Repeat("n", 50))))
	}
	w.discover(func(o *skills.Options) { o.Limits.PathNames = 20 })
	if _, err := w.catalog.Skill("mine"); err != nil || len(w.catalog.Skills()) > 10 || !strings.Contains(fmt.Sprint(w.catalog.Diagnostics()), "320 bytes of path names") {
		t.Errorf("%v, with %d skills and %v", err, len(w.catalog.Skills()), w.catalog.Diagnostics())
	}
}

// Whatever makes a route slow to follow or to judge is counted, however it is spelled.
func TestCostlyRoutes(t *testing.T) {
	w := newWorld(t, skill(repo+"end"), repo+"l -> ."+strings.Repeat("/", 1000)+"end", project+"near -> ../../l", project+"far -> ../../l5")
	for i := range 5 {
		fstest.Build(t, w.dir, fmt.Sprint(repo, "l", i+1, " -> .", strings.Repeat("/", 1000), strings.TrimSuffix(fmt.Sprint("l", i), "0")))
	}
	w.discover().want("end", "too-large "+project+"far")

	wide := repo + strings.Repeat(strings.Repeat("\ufdfa", 80)+"/", 2)
	w = newWorld(t, project+"g -> $DIR/"+wide)
	for i := range 20 {
		fstest.Build(t, w.dir, skill(fmt.Sprint(wide, "s", i)))
	}
	if found := len(w.discover().catalog.Skills()); found != 20 {
		t.Errorf("found %d skills", found)
	}
	w.discover(func(o *skills.Options) { o.Limits.PathNames = 1000 })
	if notes := w.catalog.Diagnostics(); !strings.Contains(fmt.Sprint(notes), "16000 bytes of path names") {
		t.Errorf("got %v", notes)
	}
}

func TestHashingIsJudgedBeforeReading(t *testing.T) {
	w := newWorld(t, skill(user+"a"), user+"a/f=12345", user+"a/again -> f")
	with := func(limit int64) *world { return w.discover(func(o *skills.Options) { o.Limits.HashedSize = limit }) }
	if m, _, err := with(52).catalog.Manifest(t.Context(), "a"); len(m.Files) != 3 {
		t.Errorf("a file behind two names counts once: %v", err)
	}
	_, _, err := with(51).catalog.Manifest(t.Context(), "a")
	w.wantCode(err, skills.CodeTooLarge)
	w.discover().pin(user + "a")
	if m, _, err := with(1).catalog.Manifest(t.Context(), "a"); len(m.Files) != 3 {
		t.Errorf("a stored pin is checked whatever its size: %v", err)
	}

	fstest.Must(t, os.Truncate(w.path(user+"a/f"), 1<<30))
	_, _, err = skills.DirManifest(t.Context(), w.path(user+"a"), skills.Options{})
	w.wantCode(err, skills.CodeTooLarge)
	if files, _, err := w.catalog.Files(t.Context(), "a"); len(files) != 1 {
		t.Errorf("got %v, %v", files, err)
	}
}

func TestMessagesAreClipped(t *testing.T) {
	long := strings.Repeat("é", 300)
	target := strings.Repeat(strings.Repeat("d", 100)+"/", 3) + "x"
	w := newWorld(t, user+"a/SKILL.md="+fstest.SkillText(long, "D."), target+"/", user+"b -> $DIR/"+target).discover()
	_, err := w.catalog.Skill(long + "x")
	messages := []string{err.Error()}
	for _, d := range w.catalog.Diagnostics() {
		if messages = append(messages, d.Message); d.Code == skills.CodeOutside && d.Target != w.path(target) {
			t.Errorf("the target is not whole: %s", d.Target)
		}
	}
	all := strings.Join(messages, "\n")
	if strings.Count(all, "…") != 3 || !strings.Contains(all, long[:400]+"…") || strings.Contains(all, long[:402]) {
		t.Errorf("got %s", all)
	}
}
