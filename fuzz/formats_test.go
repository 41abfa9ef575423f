package fuzz_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	stdfstest "testing/fstest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/mcpconfig"
	"github.com/beneath/beneath/skills"
	"github.com/beneath/beneath/trust"
)

// addRecorded seeds f with one field of each recorded case.
func addRecorded(f *testing.F, file, field string) {
	data, err := os.ReadFile(file)
	fstest.Must(f, err)
	var all struct{ Cases []map[string]json.RawMessage }
	fstest.Must(f, json.Unmarshal(data, &all))
	for _, c := range all.Cases {
		var s string
		if json.Unmarshal(c[field], &s) != nil {
			s = `{"a": ` + string(c[field]) + `}`
		}
		f.Add(s)
	}
}

// FuzzFrontmatter holds that the head reads like the whole file, that nothing is dropped silently, and
// that the prompt block is escaped.
func FuzzFrontmatter(f *testing.F) {
	addRecorded(f, "../skills/testdata/frontmatter.json", "skill_md")
	f.Add("---\na: &a [*a]\n<<: {description: !x y #z}\n---")
	f.Fuzz(func(t *testing.T, content string) {
		opts := skills.Options{Sources: []skills.Source{{FS: stdfstest.MapFS{"a/SKILL.md": {Data: []byte(content)}}}}}
		catalog, err := skills.Discover(t.Context(), opts)
		fstest.Must(t, err)
		found := catalog.Skills()
		if len(found) == 0 {
			if len(catalog.Diagnostics()) == 0 {
				t.Error("dropped silently")
			}
			return
		}
		loaded, err := catalog.Load(t.Context(), found[0].Name)
		if diff := cmp.Diff(found[0], loaded.Skill); diff != "" || found[0].Name == "" || found[0].Description == "" {
			t.Errorf("the head and the whole file differ, or a field is empty: %v\n%s", err, diff)
		}
		prompt := catalog.Prompt()
		if tags := strings.Count(prompt, "<"); tags != 2 && tags != 10 || strings.ContainsAny(prompt, "\x1b\r") || text.IndexSmuggled(prompt) >= 0 {
			t.Errorf("unescaped: %q", prompt)
		}
	})
}

// FuzzTrustStore holds that a malformed store grants nothing and is never overwritten, and that edits lose nothing.
func FuzzTrustStore(f *testing.F) {
	addRecorded(f, "../trust/testdata/trust_store.json", "store")
	f.Add(`{"dirs": {"$ROOT/a": {"pin": {"digest": "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855", "files": []}}}}`)
	f.Fuzz(func(t *testing.T, content string) {
		dir := fstest.Tree(t, "a/", "new/")
		content = strings.ReplaceAll(content, "$ROOT", filepath.ToSlash(dir))
		fstest.Build(t, dir, "store="+content)
		store, err := trust.NewStore(trust.Options{Path: filepath.Join(dir, "store")})
		fstest.Must(t, err)
		before, readErr := store.Dirs()
		granted, _ := store.Verified()

		var plain map[string]json.RawMessage
		var dirs map[string]json.RawMessage
		decoded, _ := text.Decode([]byte(content))
		_, _ = json.Unmarshal(decoded, &plain), json.Unmarshal(plain["dirs"], &dirs)
		for _, d := range granted {
			if !slices.ContainsFunc(slices.Collect(maps.Keys(dirs)), func(key string) bool { return filepath.Clean(key) == d }) {
				t.Errorf("granted %s, which a plain parser does not see", d)
			}
		}
		writeErr := store.Trust(filepath.Join(dir, "new"))
		after, _ := store.Dirs()
		now, _ := os.ReadFile(store.Path())
		if readErr != nil && (writeErr == nil || string(now) != content || len(granted) > 0) {
			t.Errorf("an unreadable store granted %v or was overwritten", granted)
		}
		if readErr == nil && (writeErr != nil || slices.ContainsFunc(before, func(d string) bool { return !slices.Contains(after, d) })) {
			t.Errorf("%q became %q: %v", before, after, writeErr)
		}
	})
}

func policyOptions(home string) mcpconfig.Options {
	return mcpconfig.Options{Home: home, ManagedConfig: filepath.Join(home, "managed"), LookupEnv: func(string) (string, bool) { return "", false }}
}

// FuzzPolicy holds the same for the user's lists of servers.
func FuzzPolicy(f *testing.F) {
	addRecorded(f, "../mcpconfig/testdata/trust_lists.json", "user_config")
	f.Fuzz(func(t *testing.T, content string) {
		home := fstest.Tree(t, "p/", ".deepagents/config.toml="+strings.ReplaceAll(content, "$ROOT", "~"))
		opts := policyOptions(home)
		read := func() (mcpconfig.Lists, mcpconfig.Server, []byte) {
			policy, _ := mcpconfig.LoadPolicy(opts)
			s, _ := policy.Decide("~/p", "fresh", []byte(`{"command": "never seen before"}`))
			raw, _ := os.ReadFile(filepath.Join(home, ".deepagents", "config.toml"))
			return policy.Lists(), s, raw
		}
		before, s, original := read()
		if s.Decision == mcpconfig.Allow || before.LoadFailed && len(before.Approvals) > 0 {
			t.Fatalf("granted: %+v", before)
		}
		// An edit may be refused only for a file that is broken in some way.
		editable := !before.LoadFailed && before.MalformedApprovals == 0 && utf8.Valid(original) && s.Decision == mcpconfig.Ask
		_, errDeny := mcpconfig.AddDeny(opts, "other")
		errApprove := mcpconfig.Approve(opts, s)
		middle, approved, raw := read()
		if before.LoadFailed && !bytes.Equal(raw, original) {
			t.Fatal("a broken file was edited")
		}
		if !editable {
			return
		}
		if errDeny != nil || errApprove != nil || approved.Decision != mcpconfig.Allow || !slices.Contains(middle.Disabled, "other") {
			t.Fatalf("%v, %v\n%s", errDeny, errApprove, raw)
		}
		_, errRevoke := mcpconfig.Revoke(opts, filepath.Join(home, "p"), "fresh")
		_, errUndeny := mcpconfig.RemoveDeny(opts, middle.Disabled...)
		if after, s, raw := read(); errRevoke != nil || errUndeny != nil || len(after.Disabled) > 0 || after.LoadFailed || s.Decision != mcpconfig.Ask {
			t.Fatalf("%v, %v\n%s", errRevoke, errUndeny, raw)
		}
	})
}

// FuzzServers holds that nothing is allowed unasked, and that a Go client reads the definition that was fingerprinted.
func FuzzServers(f *testing.F) {
	addRecorded(f, "../mcpconfig/testdata/servers.json", "server")
	addRecorded(f, "../mcpconfig/testdata/fingerprint.json", "json")
	f.Add("\ufeff{/* [ */ \"mcpServers\": {\"a\": {\"url\": \"u\",},} // ]")
	f.Fuzz(func(t *testing.T, content string) {
		if _, err := mcpconfig.Fingerprint([]byte(content)); err == nil && !json.Valid([]byte(content)) {
			t.Error("fingerprinted invalid JSON")
		}
		home := fstest.Tree(t, "p/.mcp.json="+content)
		opts := policyOptions(home)
		config, err := mcpconfig.Load(filepath.Join(home, "p"), opts)
		if err != nil || len(config.Allowed()) > 0 {
			t.Fatalf("allowed %v, %v", config.Allowed(), err)
		}
		opts.TrustProject = true
		config, _ = mcpconfig.Load(filepath.Join(home, "p"), opts)
		config.Expand()
		for _, s := range config.Allowed() {
			if again, err := mcpconfig.Fingerprint(s.Definition); again != s.Fingerprint {
				t.Errorf("%s is not canonical: %v", s.Definition, err)
			}
			// A Go client, which ignores case, must see what an exact reader sees.
			var client struct{ Command, URL string }
			var exact map[string]any
			decoder := json.NewDecoder(bytes.NewReader(s.Definition))
			decoder.UseNumber()
			fstest.Must(t, errors.Join(json.Unmarshal(s.Definition, &client), decoder.Decode(&exact)))
			command, _ := exact["command"].(string)
			if url, _ := exact["url"].(string); client.Command != command || client.URL != url || (s.Transport == "stdio") != (command != "") {
				t.Errorf("%s reads as %+v", s.Definition, client)
			}
		}
	})
}

// FuzzGitPointers holds that no pointer file joins another repository. The attacker writes every
// pointer but the repository's own record, which names another worktree.
func FuzzGitPointers(f *testing.F) {
	f.Add("gitdir: $ROOT/main/.git/worktrees/wt\n", "../..\n", "$ROOT/evil/.git\n")
	f.Add("gitdir: worktrees/x", "$ROOT/main/.git", "../../.git")
	f.Add("gitdir: ../main/.git/worktrees/../../../evil/worktrees/x\r\n", "../../link", "$ROOT/evil/.git")
	f.Fuzz(func(t *testing.T, pointer, common, back string) {
		dir := fstest.Tree(t, "main/.git/HEAD=", "main/.git/config=", "main/.git/objects/", "main/.git/refs/", "main/.git/worktrees/wt/HEAD=",
			"main/.git/worktrees/wt/commondir=../..", "evil/worktrees/x/HEAD=", "evil/HEAD=", "evil/config=", "evil/objects/", "evil/refs/", "evil/link -> ../main/.git")
		for _, entry := range []string{
			"main/.git/worktrees/wt/gitdir=$ROOT/wt/.git", "wt/.git=gitdir: $ROOT/main/.git/worktrees/wt",
			"evil/.git=" + pointer, "evil/worktrees/x/commondir=" + common, "evil/worktrees/x/gitdir=" + back,
		} {
			fstest.Build(t, dir, strings.ReplaceAll(entry, "$ROOT", dir))
		}
		for worktree, shared := range map[string]bool{"wt": true, "evil": false} {
			s, err := new(mcpconfig.Policy).Decide(filepath.Join(dir, worktree), "a", []byte(`{"url": "u"}`))
			if err != nil || s.Approval.GitCommonDir != shared {
				t.Errorf("%s: %+v, %v", worktree, s.Approval, err)
			}
		}
	})
}
