//go:build !wasip1

package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/beneath/beneath/cmd/beneath/internal/mcpserver"
	"github.com/beneath/beneath/cmd/beneath/internal/model"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
	"github.com/beneath/beneath/trust"
)

// serve connects a client to a server in this process, whose requests run under
// ctx.
func (tr *trial) serve(ctx context.Context, catalog *skills.Catalog) (c *client, stop func()) {
	near, far := net.Pipe()
	served := make(chan error)
	go func() {
		served <- mcpserver.Serve(ctx, mcpserver.Config{Catalog: catalog, Version: "test", Remedy: remedy, Warn: func(string) {}}, far, far)
	}()
	sdk := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
	for _, method := range []string{"skills/list", "skills/get", "resources/directory/read"} {
		fstest.Must(tr.t, mcp.AddSendingCustomMethod[*request, *answer](sdk, method))
	}
	session, err := sdk.Connect(tr.t.Context(), &mcp.IOTransport{Reader: near, Writer: near}, nil)
	fstest.Must(tr.t, err)
	return &client{T: tr.t, ClientSession: session}, func() {
		fstest.Must(tr.t, session.Close())
		fstest.Must(tr.t, <-served)
	}
}

// toolTexts calls a tool, and returns each text of its result.
func (c *client) toolTexts(tool string, args map[string]string) (texts []string, err error) {
	result, err := c.CallTool(c.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return []string{""}, err
	}
	for _, content := range result.Content {
		texts = append(texts, content.(*mcp.TextContent).Text)
	}
	if result.IsError {
		return []string{""}, errors.New(strings.Join(texts, "\n"))
	}
	return texts, nil
}

func skillURI(skill, name string) string {
	return (&url.URL{Scheme: "skill", Host: skill, Path: strings.TrimSuffix("/"+name, "/.")}).String()
}

// resourceName returns the name in a URI of the extension, as s spells it. The
// extension spells SKILL.md in one way only.
func resourceName(s model.Skill, uri string) string {
	_, escaped, _ := strings.Cut(strings.TrimPrefix(uri, "skill://"), "/")
	name, _ := url.PathUnescape(escaped) // a bad escape gives "", which names nothing
	if name == "SKILL.md" {
		return s.FileName
	}
	return name
}

func digestsIn(s model.Skill, entry skillEntry) (files []trust.File) {
	for _, r := range entry.Resources {
		files = append(files, trust.File{Path: resourceName(s, r.URI), Size: int64(r.Size), Digest: r.Digest})
	}
	return files
}

var specName = regexp.MustCompile(`^[a-z0-9]+$`)

// inExtension reports whether the Skills extension must offer s.
func (tr *trial) inExtension(s model.Skill) bool {
	return tr.policy.MayList(s, ".") && specName.MatchString(s.Name) && strings.Contains(s.Text, "\nname: "+s.Name+"\n")
}

func (tr *trial) checkServe(catalog *skills.Catalog) {
	c, stop := tr.serve(tr.t.Context(), catalog)
	defer stop()
	tr.checkForModel("the server's greeting", string(tr.encode(c.InitializeResult())))
	texts, err := c.toolTexts("list_skills", nil)
	fstest.Must(tr.t, err)
	tr.checkOffer("list_skills", texts[0])
	listed, err := c.call("skills/list", request{})
	fstest.Must(tr.t, err)
	tr.checkForModel("skills/list", fmt.Sprint(listed.Skills))

	for _, s := range tr.offered {
		tr.checkTools(c, s)
		if i := slices.IndexFunc(listed.Skills, func(e skillEntry) bool { return e.URI == skillURI(s.Name, "SKILL.md") }); i >= 0 {
			tr.checkExtension(c, s, listed.Skills[i])
		} else if tr.inExtension(s) {
			tr.faultf("skills/list leaves out %s", s.Name)
		}
	}
	// A skill that was left out is asked for by its folder's name.
	for _, s := range tr.found {
		name := path.Base(s.Path())
		if s.OK() || slices.ContainsFunc(tr.found, func(other model.Skill) bool { return other.Name == name }) {
			continue
		}
		if texts, err := c.toolTexts("load_skill", map[string]string{"name": name}); err == nil {
			tr.faultf("LEAK: load_skill(%s) gives %q (%s)", name, texts, s.Why)
		} else {
			tr.checkForModel("load_skill's error", withoutNames(err.Error(), name))
		}
		if prompt, err := c.prompt(name, ""); err == nil {
			tr.faultf("LEAK: prompts/get(%s) gives %q (%s)", name, prompt, s.Why)
		}
	}
}

// oneOfEach returns a few of names, since each request searches again. They differ in their verdicts.
func (tr *trial) oneOfEach(s model.Skill, names []string) (some []string) {
	tried := map[model.Why]bool{}
	for _, name := range slices.Backward(names) {
		if _, v := tr.ask(s, name, !s.UserOnly); !tried[v.Why] && !strings.EqualFold(name, "SKILL.md") {
			tried[v.Why], some = true, append(some, name)
		}
	}
	return some
}

func (tr *trial) checkTools(c *client, s model.Skill) {
	texts, err := c.toolTexts("load_skill", map[string]string{"name": s.Name})
	tr.checkLoaded("load_skill", s, true, texts[0], err)
	if len(texts) > 1 {
		tr.checkNames("load_skill", s, strings.Split(texts[1], "\n")[1:], err)
	} else if files := tr.policy.Files(s); len(files) > 1 && !s.UserOnly {
		tr.faultf("load_skill lists none of the %d files of %s", len(files), s.Path())
	}
	if prompt, err := c.prompt(s.Name, ""); err != nil {
		tr.faultf("prompts/get(%s): %v", s.Name, err)
	} else {
		tr.checkForModel("prompts/get", prompt)
	}
	for _, name := range tr.oneOfEach(s, append(tr.policy.Climbing(s), tr.probes(s)...)) {
		texts, err := c.toolTexts("read_skill_file", map[string]string{"name": s.Name, "path": name})
		tr.checkRead("read_skill_file", s, name, true, texts[0], err)
	}
}

func (tr *trial) checkExtension(c *client, s model.Skill, listed skillEntry) {
	tr.checkDigests("skills/list for "+s.Path(), digestsIn(s, listed), tr.policy.Files(s))
	if one, err := c.call("skills/get", request{URI: listed.URI}); err != nil {
		tr.faultf("skills/get(%s): %v", listed.URI, err)
	} else {
		tr.checkDigests("skills/get for "+s.Path(), digestsIn(s, one.Skill), tr.policy.Files(s))
	}
	for _, name := range append(tr.oneOfEach(s, tr.probes(s)), ".") {
		if tr.policy.RouteTo(s, name).Kind != model.Folder {
			data, err := c.read(skillURI(s.Name, name))
			tr.checkRead("resources/read", s, name, false, string(data), err)
			continue
		}
		var names []string
		folder, err := c.call("resources/directory/read", request{URI: skillURI(s.Name, name)})
		if err == nil {
			for _, r := range folder.Resources {
				names = append(names, path.Base(resourceName(s, r.URI)))
			}
		}
		tr.checkFolder("resources/directory/read", s, name, names, err)
	}
}
