package mcpconfig_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/mcpconfig"
)

func TestMain(m *testing.M) { os.Exit(fstest.Main(m)) }

const userConfig = ".deepagents/config.toml="

func options(home string, env map[string]string) mcpconfig.Options {
	return mcpconfig.Options{Home: home, ManagedConfig: filepath.Join(home, "managed.toml"), LookupEnv: func(name string) (string, bool) {
		value, ok := env[name]
		return value, ok
	}}
}

func TestRecordedFingerprints(t *testing.T) {
	type recorded struct {
		JSON string
		Want struct {
			Fingerprint, Canonical string
			Error                  bool
		}
	}
	fstest.Cases(t, "testdata/fingerprint.json", false, func(t *testing.T, c recorded, _ string) {
		got, err := mcpconfig.Fingerprint([]byte(c.JSON))
		s, _ := new(mcpconfig.Policy).Decide(".", "a", []byte(c.JSON))
		if got != c.Want.Fingerprint || (err != nil) != c.Want.Error || string(s.Definition) != c.Want.Canonical {
			t.Errorf("got %s of %s, %v; want %+v", got, s.Definition, err, c.Want)
		}
	})
}

func TestRecordedLists(t *testing.T) {
	type recorded struct {
		User       *string `json:"user_config"`
		Managed    *string `json:"managed_config"`
		UserHex    string  `json:"user_config_hex"`
		ManagedHex string  `json:"managed_config_hex"`
		UserDir    bool    `json:"user_config_is_dir"`
		ManagedDir bool    `json:"managed_config_is_dir"`
		Env        map[string]string
		Want       map[string]any
	}
	fstest.Cases(t, "testdata/trust_lists.json", true, func(t *testing.T, c recorded, home string) {
		place := func(entry string, text *string, hexed string, dir bool) {
			switch raw, _ := hex.DecodeString(hexed); {
			case dir:
				fstest.Build(t, home, strings.TrimSuffix(entry, "=")+"/")
			case len(raw) > 0:
				fstest.Build(t, home, entry+string(raw))
			case text != nil:
				fstest.Build(t, home, entry+*text)
			}
		}
		place(userConfig, c.User, c.UserHex, c.UserDir)
		place("managed.toml=", c.Managed, c.ManagedHex, c.ManagedDir)
		policy, err := mcpconfig.LoadPolicy(options(home, c.Env))
		lists := policy.Lists()
		if lists.LoadFailed != (err != nil) || err != nil && len(lists.Enabled)+len(lists.Approvals) > 0 {
			t.Errorf("error %v with %+v", err, lists)
		}
		var got map[string]any
		encoded, _ := json.Marshal(lists)
		fstest.Must(t, json.Unmarshal(encoded, &got))
		for key, want := range c.Want {
			if key == "approvals" {
				for _, rows := range []any{want, got[key]} {
					slices.SortFunc(rows.([]any), func(a, b any) int { return bytes.Compare(mustJSON(a), mustJSON(b)) })
				}
			}
			if diff := cmp.Diff(want, got[key]); diff != "" {
				t.Errorf("%s (%v):\n%s", key, err, diff)
			}
		}
	})
}

func mustJSON(v any) []byte {
	data, _ := json.Marshal(v)
	return data
}

func TestRecordedScopes(t *testing.T) {
	type recorded struct {
		Op     string
		Root   string `json:"project_root"`
		Name   string `json:"server_name"`
		User   string `json:"user_config"`
		Env    map[string]string
		Server json.RawMessage
		Want   any
	}
	fstest.Cases(t, "testdata/scope.json", true, func(t *testing.T, c recorded, home string) {
		fstest.Build(t, home, userConfig+c.User)
		policy, err := mcpconfig.LoadPolicy(options(home, c.Env))
		fstest.Must(t, err)
		var got any
		if c.Op == "is_enabled" {
			s, _ := policy.Decide(c.Root, c.Name, c.Server)
			got = s.Decision == mcpconfig.Allow
		} else if s, err := policy.Decide(c.Root, "atlas", c.Server); err == nil {
			got = map[string]any{"project_root": s.Approval.ProjectRoot, "git_common_dir": s.Approval.GitCommonDir}
		}
		if diff := cmp.Diff(c.Want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestRecordedServers(t *testing.T) {
	type recorded struct {
		Name   string `json:"server_name"`
		Server json.RawMessage
		Env    map[string]string
		Want   struct {
			Valid     bool
			Transport string
			Expanded  any
			Error     *struct{ Kind, Field string } `json:"expand_error"`
		}
	}
	fstest.Cases(t, "testdata/servers.json", false, func(t *testing.T, c recorded, _ string) {
		home := fstest.Tree(t, ".deepagents/.mcp.json="+string(mustJSON(map[string]any{"mcpServers": map[string]any{c.Name: c.Server}})))
		config, err := mcpconfig.Load(home, options(home, c.Env))
		fstest.Must(t, err)
		if s := config.Servers[0]; (s.Decision == mcpconfig.Allow) != c.Want.Valid || s.Transport != c.Want.Transport {
			t.Fatalf("got %+v", s)
		}
		expanded, notes := config.Expand()
		if want := c.Want.Error; want != nil && (len(notes) != 1 || !strings.Contains(notes[0].Message, want.Kind) || !strings.Contains(notes[0].Message, want.Field)) {
			t.Errorf("got %v, want %+v", notes, want)
		}
		var got any
		for _, s := range expanded {
			fstest.Must(t, json.Unmarshal(s.Definition, &got))
		}
		if diff := cmp.Diff(c.Want.Expanded, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestOpensWhatDeepagentsWrote(t *testing.T) {
	written, err := os.ReadFile("testdata/config.toml")
	fstest.Must(t, err)
	w := newWorld(t, "repo/.mcp.json="+`{"atlas": {"url": "https://atlas.example/mcp"}, "ledger": {"command": "./serve", "args": ["-q"]},
		"tin": {"command": "x"}, "zinc": {"command": "x"}, "copper": {"command": "x"}}`)
	w.build("home/" + userConfig + strings.ReplaceAll(string(written), "/home/user/src/atlas", filepath.ToSlash(w.repo)))
	w.want("atlas:approved copper:denied ledger:approved tin:unapproved zinc:denied")
}
