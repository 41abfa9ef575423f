//go:build !wasip1

package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/beneath/beneath/internal/fstest"
)

type (
	request struct {
		mcp.ParamsBase
		URI    string `json:"uri,omitempty"`
		Cursor string `json:"cursor,omitempty"`
	}
	answer struct {
		mcp.ResultBase
		ResultType string         `json:"resultType"`
		CacheScope string         `json:"cacheScope"`
		TTL        *int           `json:"ttlMs"`
		NextCursor string         `json:"nextCursor"`
		Skills     []skillEntry   `json:"skills"`
		Skill      skillEntry     `json:"skill"`
		Resources  []mcp.Resource `json:"resources"`
	}
	skillEntry struct {
		URI         string         `json:"uri"`
		Frontmatter map[string]any `json:"frontmatter"`
		Resources   []struct {
			URI    string `json:"uri"`
			Digest string `json:"digest"`
			Size   int    `json:"size"`
		} `json:"resources"`
	}
)

// A client drives the command, as a process, over its standard streams.
type client struct {
	*testing.T
	*mcp.ClientSession
	process *exec.Cmd
	dir     string
}

func (c *client) command(args ...string) *exec.Cmd {
	cmd := exec.Command("beneath", args...)
	home := filepath.Join(c.dir, "home")
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), "HOME="+home, "USERPROFILE="+home, "WORK="+c.dir)
	return cmd
}

func connect(t *testing.T, dir, root, version string, flags ...string) *client {
	c := &client{T: t, dir: dir}
	sdk := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
	for _, method := range []string{"skills/list", "skills/get", "resources/directory/read"} {
		fstest.Must(t, mcp.AddSendingCustomMethod[*request, *answer](sdk, method))
	}
	c.process = c.command(append([]string{"serve", "--json", "--root", root}, flags...)...)
	var err error
	c.ClientSession, err = sdk.Connect(t.Context(), &mcp.CommandTransport{Command: c.process}, &mcp.ClientSessionOptions{ProtocolVersion: version})
	fstest.Must(t, err)
	t.Cleanup(func() { fstest.Must(t, c.Close()) })
	return c
}

func (c *client) call(method string, r request) (*answer, error) {
	return mcp.CallCustomMethod[*request, *answer](c.Context(), c.ClientSession, method, &r)
}

func (c *client) read(uri string) ([]byte, error) {
	result, err := c.ReadResource(c.Context(), &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return nil, err
	}
	return append(result.Contents[0].Blob, result.Contents[0].Text...), nil
}

// tool returns the first content of a tool's result, and whether it is an error.
func (c *client) tool(tool string, pairs ...string) (string, bool) {
	args := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		args[pairs[i]] = pairs[i+1]
	}
	result, err := c.CallTool(c.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	fstest.Must(c, err)
	if blob, ok := result.Content[0].(*mcp.EmbeddedResource); ok {
		return string(blob.Resource.Blob), result.IsError
	}
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

// verifyAll pages through the skills and checks every digest against a read.
func (c *client) verifyAll() (skills, files int) {
	for cursor := ""; ; {
		list, err := c.call("skills/list", request{Cursor: cursor})
		fstest.Must(c, err)
		if list.ResultType != "complete" || list.CacheScope != "private" || list.TTL == nil {
			c.Errorf("result %+v", list)
		}
		for _, s := range list.Skills {
			one, err := c.call("skills/get", request{URI: s.URI})
			if err != nil || !cmp.Equal(s, one.Skill) || s.URI != fmt.Sprint("skill://", s.Frontmatter["name"], "/SKILL.md") {
				c.Errorf("%s: %v", s.URI, err)
			}
			for _, r := range s.Resources {
				if data, err := c.read(r.URI); fmt.Sprintf("sha256:%x", sha256.Sum256(data)) != r.Digest || len(data) != r.Size || err != nil {
					c.Errorf("%s: %v", r.URI, err)
				}
			}
			skills, files = skills+1, files+len(s.Resources)
		}
		if cursor = list.NextCursor; cursor == "" {
			return skills, files
		}
	}
}

const binary = "\x89PNG\r\n\x00\xff"

func TestServeOnEveryVersion(t *testing.T) {
	dir := fstest.Tree(t, "r/a/SKILL.md=\ufeff"+fstest.SkillText("a", "A.\r\nhooks: {on: true, n: 2, v: '1.10'}"), "r/a/d/x.png="+binary, "r/a/d/e/",
		"r/a/empty=", "r/a/é %41#+.md=odd", "r/lower/skill.md="+fstest.SkillText("lower", "L."), fstest.Skill("r/Not Valid"),
		"r/repaired/SKILL.md="+fstest.SkillText("repaired", "Use when: x"), fstest.Skill("r/huge"), "r/huge/f=")
	fstest.Must(t, os.Truncate(dir+"/r/huge/f", 64<<20))
	plain := 120 // more than a page
	if runtime.GOOS == "windows" && testing.Short() {
		plain = 3 // there each request reads every skill again
	}
	for i := range plain {
		fstest.Build(t, dir, fstest.Skill(fmt.Sprint("r/s", i)))
	}
	for _, version := range mcp.SupportedProtocolVersions() {
		t.Run(version, func(t *testing.T) {
			c := connect(t, dir, "r", version)
			hello := c.InitializeResult()
			if got := fmt.Sprint(hello.Capabilities.Extensions); got != "map[io.modelcontextprotocol/skills:map[directoryRead:true]]" || hello.ProtocolVersion != version {
				t.Errorf("%s with %s", hello.ProtocolVersion, got)
			}
			if skills, files := c.verifyAll(); skills != plain+2 || files != plain+5 {
				t.Errorf("%d skills and %d files", skills, files)
			}
			a, _ := c.call("skills/get", request{URI: "skill://a/SKILL.md"})
			if diff := cmp.Diff(map[string]any{"on": true, "n": 2.0, "v": "1.10"}, a.Skill.Frontmatter["hooks"]); diff != "" {
				t.Error(diff)
			}
			d, err := c.call("resources/directory/read", request{URI: "skill://a/d"})
			want := []mcp.Resource{{URI: "skill://a/d/e", Name: "e", MIMEType: "inode/directory"}, {URI: "skill://a/d/x.png", Name: "x.png", MIMEType: "image/png"}}
			if err != nil || !cmp.Equal(want, d.Resources) {
				t.Errorf("%+v, %v", d, err)
			}
			listed := 0
			for _, err := range c.Resources(t.Context(), nil) {
				fstest.Must(t, err)
				listed++
			}
			png, _ := c.tool("read_skill_file", "name", "a", "path", "d/x.png")
			if _, failed := c.tool("load_skill", "name", "Not Valid"); failed || png != binary || listed != plain+4 {
				t.Errorf("tools: %v, %q; %d resources", failed, png, listed)
			}
		})
	}
}

func TestServeRefusesClimbing(t *testing.T) {
	dir := fstest.Tree(t, fstest.Skill("r/a"), "r/a/d/", "secret="+fstest.Secret, "r/a/key -> ../../secret", "r/a/out -> ../..")
	fstest.Reaches(t, dir+"/r/a/../../secret")
	fstest.Reaches(t, dir+"/r/a/key")
	c := connect(t, dir, "r", "")
	for _, path := range []string{
		"key", "out", "out/secret", "..", "../../secret", "d/../../../secret", "%2e%2e/%2E%2E/secret", "..%2f..%2fsecret", "%252e%252e/secret",
		dir + "/secret", `..\..\secret`, "..%5c..%5csecret", "SKILL.md%00", "SKILL.md?x", "d//", strings.Repeat("x", 300), "../a/SKILL.md",
	} {
		_, errRead := c.read("skill://a/" + path)
		_, errDir := c.call("resources/directory/read", request{URI: "skill://a/" + path})
		_, errGet := c.call("skills/get", request{URI: "skill://" + path + "/SKILL.md"})
		for _, err := range []error{errRead, errDir, errGet} {
			if e, ok := errors.AsType[*jsonrpc.Error](err); !ok || e.Code != jsonrpc.CodeInvalidParams {
				t.Errorf("%s: %v", path, err)
			}
		}
		_, pathRefused := c.tool("read_skill_file", "name", "a", "path", path)
		pathRefused = pathRefused != (path == "../a/SKILL.md") // the tool may climb within the collection
		if _, nameRefused := c.tool("read_skill_file", "name", path, "path", "secret"); !pathRefused || !nameRefused {
			t.Errorf("the tool accepted %s", path)
		}
	}
	_, errCursor := c.call("skills/list", request{Cursor: "junk"})
	if _, errFile := c.call("resources/directory/read", request{URI: "skill://a/SKILL.md"}); errCursor == nil || errFile == nil {
		t.Errorf("%v, %v", errCursor, errFile)
	}
}

func TestServeSeesChanges(t *testing.T) {
	dir := fstest.Tree(t, fstest.Skill("dotfiles/a"), "r/a -> ../dotfiles/a", "home/")
	c := connect(t, dir, "r", "")
	expect := func(part string, refused bool) {
		t.Helper()
		listed, _ := c.tool("list_skills")
		if got, failed := c.tool("load_skill", "name", "a"); failed != refused || !strings.Contains(got, part) || strings.Contains(listed, "trust add") != refused {
			t.Errorf("got %q and %s", got, listed)
		}
	}
	expect("beneath skills trust add ", true)
	fstest.Must(t, c.command("skills", "trust", "add", "dotfiles/a").Run())
	expect("Does it.", false)
	fstest.Build(t, dir, "dotfiles/a/SKILL.md="+fstest.SkillText("a", "Edited."))
	expect("Edited.", false)
	fstest.Must(t, c.command("skills", "trust", "revoke", "dotfiles/a").Run())
	expect("not approved", true)
}

func TestServeStaysFlat(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	c := connect(t, fstest.Tree(t, fstest.Skill("r/a"), "r/a/d/f=f", "r/a/key -> /nowhere"), "r", "")
	measure := func(requests int) (descriptors, kilobytes int) {
		for range requests / 4 {
			_, _ = c.read("skill://a/key")
			_, errList := c.call("skills/list", request{})
			_, errDir := c.call("resources/directory/read", request{URI: "skill://a/d"})
			fstest.Must(t, errors.Join(errList, errDir))
			c.tool("load_skill", "name", "a")
		}
		proc := fmt.Sprint("/proc/", c.process.Process.Pid)
		open, _ := os.ReadDir(proc + "/fd")
		status, _ := os.ReadFile(proc + "/status")
		_, rest, _ := strings.Cut(string(status), "RssAnon:")
		kilobytes, _ = strconv.Atoi(strings.Fields(rest)[0])
		return len(open), kilobytes
	}
	descriptors, kilobytes := measure(fstest.Rounds(1000))
	laterDescriptors, laterKilobytes := measure(fstest.Rounds(10_000))
	t.Logf("descriptors %d to %d, memory %d to %d kB", descriptors, laterDescriptors, kilobytes, laterKilobytes)
	// In a quick run the heap has not yet reached its working size.
	if laterDescriptors != descriptors || fstest.Soak() && laterKilobytes > kilobytes+8000 {
		t.Error("the server grew")
	}
}

func TestServeYourSkills(t *testing.T) {
	root := os.Getenv("BENEATH_SKILLS")
	if root == "" {
		t.Skip("set BENEATH_SKILLS to an absolute folder of skills to verify it through the server")
	}
	skills, files := connect(t, fstest.Dir(t), root, "").verifyAll()
	if t.Logf("%d skills, %d files", skills, files); skills == 0 {
		t.Error("nothing was listed")
	}
}
