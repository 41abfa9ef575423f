package spelling

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSame(t *testing.T) {
	for want, pairs := range map[bool][][2]string{
		true: {
			{"app", "APP"}, {"caf\u00e9", "cafe\u0301"}, {"CAF\u00c9", "cafe\u0301"}, {"stra\u00dfe", "STRASSE"}, {"g\u0131t", "git"},
			{"\u212a", "k"}, {"\uff41", "a"}, {"a\u00adb", "ab"}, {"a\u200cb", "ab"}, {"a\ufe0f", "a"}, {"a\u034f", "a"},
			{"a. .", "a"}, {"a::$INDEX_ALLOCATION", "a"}, {"a.:x", "a"},
			{"MYPROJ~1", "my project"}, {"MYPRO~12", "myproject"}, {"MY1A2B~1", "myproject"}, {"ARCHIV~1.TAR", "archive.v2.tarball"},
			{"A_B~1", "a+b"}, {"CAFE~1", "caf\u00e9"}, {"CAF_~1", "caf\u00e9"}, {"AB~1", ".ab"},
		},
		false: {
			{"app", "apps"}, {"a.b", "a"}, {" a", "a"}, {"caf\u00e9", "cafe"}, {"MYPROJ~1", "myprogram"}, {"MYPROJ~1", "myproj~2"},
			{"MY~1", "myproject"}, {"XY1A2B~1", "myproject"}, {"MYPROJ~1.TXT", "myproject"}, {"MYPROJ~1", "myproject.txt"},
			{"myproj~x", "myproject"}, {"XBC_~1", "abc+d"}, {"AB~1", "ab~12"},
		},
	} {
		for _, pair := range pairs {
			a, b := filepath.FromSlash("/x/"+pair[0]+"/y"), filepath.FromSlash("/X/"+pair[1]+"/y")
			if Same(a, b) != want || Same(b, a) != want {
				t.Errorf("%q and %q: want %v both ways", pair[0], pair[1], want)
			}
		}
	}
}

func TestGitAndEnv(t *testing.T) {
	check := func(is func(string) bool, want bool, names ...string) {
		t.Helper()
		for _, name := range names {
			if is(name) != want {
				t.Errorf("%q: want %v", name, want)
			}
		}
	}
	check(IsGit, true, ".git", ".GIT", ".git\u00ad", "\u200c.git", ".git.", ".git ", ".git::$INDEX_ALLOCATION", "GIT~1", "git~2", "GI7EBA~1", "\uff0egit")
	check(IsGit, false, "", "git", ".github", ".gitignore", ".git.bak", "GITHUB~1", "git~1.txt", "xgit~1", "a.git")
	check(IsEnv, true, ".env", ".ENV", ".env.", ".env.local", ".Env.Production ", "\u200b.env", ".env:x", "ENV~1", "env~1.loc", "ENV~1.EXA",
		"EN12AB~1", ".env.example.bak", ".envrc", ".env-prod", ".envexample")
	check(IsEnv, false, "", "env", ".env-example", ".env_sample", "a.env", ".env.example", ".ENV.Sample", ".env.local.template", "ENTRY~1", "EX12AB~1")
	check(IsHidden, true, ".netrc", "...", "\u200c.netrc", "NETRC~1")
	check(IsHidden, false, "a.md", "a~", "")
}

func TestHolding(t *testing.T) {
	var x Index
	if matches, holds := x.Holding(filepath.FromSlash("/")); matches != nil || holds {
		t.Errorf("an empty index gives %v, %v", matches, holds)
	}
	for _, dir := range []string{"/a/b", "/a/B", "/a/b/c/d", "/LONGNA~1"} {
		x.Add(filepath.FromSlash(dir))
	}
	for path, want := range map[string]string{
		"/": "holds", "/a": "holds", "/A/b": "/A/b=/a/b,/a/B holds", "/a/b/C": "/a/b=/a/b,/a/B holds", "/a/bc": "", "/z": "",
		"/a/b/c/D/e": "/a/b=/a/b,/a/B /a/b/c/D=/a/b/c/d", "/longname/x": "/longname=/LONGNA~1",
	} {
		matches, holds := x.Holding(filepath.FromSlash(path))
		var got []string
		for _, m := range matches {
			got = append(got, filepath.ToSlash(m.Start+"="+strings.Join(m.Dirs, ",")))
		}
		if holds {
			got = append(got, "holds")
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
	top, deep := filepath.FromSlash("/"), filepath.FromSlash("/a/b")
	if !Within(top, deep) || Within(deep, top) || !Same(top, top) || Same(top, deep) || Same(filepath.Dir(deep), deep) {
		t.Error("a folder holds what is beneath it, and is the same only as itself")
	}
}

func TestShapeOfAShortName(t *testing.T) {
	for want, names := range map[bool][]string{
		true:  {"a~1", "abcdef~123456.xyz", "a~b~1", "\u4e00\u4e00\u4e00~1.\u4e00\u4e00"},
		false: {"a", "~1", "a~", "a~1x", "a~1234567", "abcdefg~1", "a~1.wxyz", "a~1.b.c", "a.b~1"},
	} {
		for _, name := range names {
			if _, got := shortName(name); got != want {
				t.Errorf("%q: want %v", name, want)
			}
		}
	}
}

// Every name of every route comes through here, so the usual ones must be cheap.
func TestUsualNamesAreCheap(t *testing.T) {
	if n := testing.AllocsPerRun(10, func() { _, _, _ = Fold("scripts"), IsGit("README.md"), IsEnv("README.md") }); n > 0 {
		t.Errorf("plain names take %v allocations", n)
	}
	if n := testing.AllocsPerRun(10, func() { foldRune('\ufdfa') }); n > 1 {
		t.Errorf("a known character takes %v allocations", n)
	}
	var x Index
	for _, name := range []string{"a", "b", "c~1"} {
		x.Add(name)
	}
	if long, short := x.Comparisons("d"), x.Comparisons("D~1"); long != 1 || short != 2 {
		t.Errorf("a long name takes %d comparisons and a short one %d", long, short)
	}
}

func FuzzSame(f *testing.F) {
	f.Add("a~123456.\u2100", "x.c++")
	f.Add("MYPROJ~1", "my project")
	f.Fuzz(func(t *testing.T, a, b string) {
		a, b = string(filepath.Separator)+a, string(filepath.Separator)+b
		if a != filepath.Clean(a) || b != filepath.Clean(b) {
			t.Skip("an index holds clean paths")
		}
		if !Same(a, a) || Same(a, b) != Same(b, a) {
			t.Errorf("%q and %q: the relation is not reflexive and symmetric", a, b)
		}
	})
}
