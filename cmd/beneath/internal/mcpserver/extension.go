package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/skills"
	"github.com/beneath/beneath/trust"
)

// The messages of the extension io.modelcontextprotocol/skills.
type (
	params struct {
		mcp.ParamsBase
		URI    string `json:"uri,omitempty"`
		Cursor string `json:"cursor,omitempty"`
	}
	result struct {
		mcp.ResultBase
		ResultType string `json:"resultType"`
		NextCursor string `json:"nextCursor,omitempty"`
	}
	listResult struct {
		result
		mcp.Cacheable
		Skills []entry `json:"skills"`
	}
	getResult struct {
		result
		mcp.Cacheable
		Skill entry `json:"skill"`
	}
	directoryResult struct {
		result
		Resources []*mcp.Resource `json:"resources"`
	}
	entry struct {
		URI         string         `json:"uri"`
		Frontmatter map[string]any `json:"frontmatter"`
		Resources   []resource     `json:"resources"`
	}
	resource struct {
		URI    string `json:"uri"`
		Digest string `json:"digest"`
		Size   int64  `json:"size"`
	}
)

func complete(next string) result { return result{ResultType: "complete", NextCursor: next} }

// orEmpty stands in for the parameters that a client may leave out.
func (p *params) orEmpty() *params {
	if p == nil {
		return new(params)
	}
	return p
}

func skillName(s skills.Skill) string { return s.Name }

func (s server) listSkills(ctx context.Context, p *params) (*listResult, error) {
	found, next, err := page(s.Catalog.Skills(), skillName, p.orEmpty().Cursor)
	if err != nil {
		return nil, s.protocolError(err)
	}
	list := &listResult{complete(next), uncached, []entry{}}
	defer s.leftOut.count()
	defer s.oversized.count()
	size := 0
	for i, skill := range found {
		e, err := s.entry(ctx, skill.Name)
		if refusal, ok := errors.AsType[*skills.Error](err); ok {
			if refusal.Code == skills.CodeTooLarge && i > 0 {
				// The skills before it may have spent this request's budget, so it gets its own.
				list.NextCursor = cursorAfter(found[i-1].Name)
				break
			}
			err = errors.New(refusal.Message) // standard error is the user's, so it may quote the project
		}
		if err == nil {
			list.Skills = append(list.Skills, e)
		} else if ctx.Err() == nil {
			s.leftOut.add(skill.Path, err)
		}
		if err := e.beyondSure(); err != nil {
			s.oversized.add(skill.Path, err)
		}
		for _, r := range e.Resources {
			size += len(r.URI) + len(r.Digest)
		}
		if size > fullPage && i+1 < len(found) {
			list.NextCursor = cursorAfter(skill.Name)
			break
		}
	}
	return list, ctx.Err()
}

func (s server) getSkill(ctx context.Context, p *params) (*getResult, error) {
	name, file, err := parseURI(p.orEmpty().URI)
	if err == nil && file != gate.SkillFile {
		err = fmt.Errorf("%q is not a skill's %s: %w", text.Clip(p.URI), gate.SkillFile, fs.ErrInvalid)
	}
	var e entry
	if err == nil {
		e, err = s.entry(ctx, name)
	}
	if err != nil {
		return nil, s.protocolError(err)
	}
	return &getResult{complete(""), uncached, e}, nil
}

func (s server) entry(ctx context.Context, name string) (entry, error) {
	content, err := s.Catalog.Load(ctx, name)
	if err != nil {
		return entry{}, err
	}
	fields, err := verbatim(content)
	if err == nil {
		err = s.checkSize(ctx, name)
	}
	if err != nil {
		return entry{}, err
	}
	manifest, _, err := s.Catalog.Manifest(ctx, name)
	if err != nil {
		return entry{}, err
	}
	// The digest is of the very bytes that the frontmatter came from.
	e := entry{URI: uriOf(name, gate.SkillFile), Frontmatter: fields}
	e.Resources = []resource{{e.URI, digest.Of(content.Raw), int64(len(content.Raw))}}
	// Where the volume ignores case, the file is listed in another spelling than it was opened by.
	respelled := !slices.ContainsFunc(manifest.Files, func(f trust.File) bool { return isOwnFile(content.Skill, f.Path) })
	for _, f := range manifest.Files {
		own := isOwnFile(content.Skill, f.Path) || respelled && strings.EqualFold(f.Path, gate.SkillFile) && f.Digest == e.Resources[0].Digest
		if !own && validPath(f.Path) {
			e.Resources = append(e.Resources, resource{uriOf(name, f.Path), f.Digest, f.Size})
		}
	}
	return e, nil
}

// isOwnFile reports whether file is the skill's SKILL.md, in whatever case.
func isOwnFile(s skills.Skill, file string) bool {
	return file == gate.SkillFile || file == filepath.Base(s.Path) && gate.IsSkillFile(file)
}

func toolsOnly(why string) error {
	return fmt.Errorf("%s, so only the tools offer it: %w", why, fs.ErrInvalid)
}

// checkSize keeps one huge skill from stalling every listing while it is hashed.
func (s server) checkSize(ctx context.Context, name string) error {
	files, _, err := s.Catalog.Files(ctx, name)
	var total int64
	for _, f := range files {
		if total += min(f.Size, maxSkillSize+1); total > maxSkillSize {
			return toolsOnly(fmt.Sprintf("its files hold more than %d bytes", maxSkillSize))
		}
	}
	return err
}

// verbatim is the frontmatter as the host's own YAML parser will read it, with
// booleans and numbers. A host must refuse a skill whose entry says otherwise.
func verbatim(content skills.Content) (map[string]any, error) {
	fields, err := frontmatter.Verbatim(content.Raw, len(content.Text))
	switch name := content.Skill.Name; {
	case !frontmatter.ValidName(name):
		return nil, toolsOnly("the extension does not allow its name")
	case err != nil:
		return nil, toolsOnly(err.Error())
	case fields["name"] != name:
		return nil, toolsOnly("its frontmatter does not give that name")
	}
	return fields, nil
}

// beyondSure says why a host may decline e, or returns nil.
func (e entry) beyondSure() error {
	var size int64
	for _, r := range e.Resources {
		size += r.Size
	}
	if len(e.Resources) <= sureFiles && size <= sureSize {
		return nil
	}
	return fmt.Errorf("it has %d files of %d bytes in all, and the extension's limits are %d files and 16 MiB", len(e.Resources), size, sureFiles)
}

// readFile returns a skill's file, for a client. file is a valid path.
func (s server) readFile(ctx context.Context, name, file string) ([]byte, error) {
	if file == gate.SkillFile { // in whatever case it is spelled on disk
		content, err := s.Catalog.Load(ctx, name)
		return content.Raw, err
	}
	return s.Catalog.ReadFile(ctx, name, file)
}

// contents returns a file as text if that keeps every byte.
func (s server) contents(name, file string, data []byte) *mcp.ResourceContents {
	contents := &mcp.ResourceContents{URI: uriOf(name, file)}
	// The SDK leaves out an empty text, but keeps an empty blob.
	if len(data) == 0 || !utf8.Valid(data) || bytes.ContainsFunc(data, isControl) {
		contents.Blob, contents.MIMEType = s.outbox.blob(data), cmp.Or(mimeType(file), "application/octet-stream")
	} else {
		contents.Text, contents.MIMEType = s.outbox.text(data), cmp.Or(mimeType(file), "text/plain")
	}
	return contents
}

// isControl matches what marks binary data, and would take six bytes in JSON.
func isControl(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\n\f\r\x1b", r) }

func (s server) readResource(ctx context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	name, file, err := parseURI(req.Params.URI)
	var data []byte
	if err == nil {
		data, err = s.readFile(ctx, name, file)
	}
	if err != nil {
		return nil, s.protocolError(err)
	}
	contents := s.contents(name, file, data)
	contents.URI = req.Params.URI
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{contents}}, nil
}

func (s server) readDirectory(_ context.Context, p *params) (*directoryResult, error) {
	children, err := s.children(p.orEmpty().URI)
	var next string
	if err == nil {
		children, next, err = page(children, func(r *mcp.Resource) string { return r.URI }, p.Cursor)
	}
	if err != nil {
		return nil, s.protocolError(err)
	}
	return &directoryResult{complete(next), children}, nil
}

func (s server) children(uri string) ([]*mcp.Resource, error) {
	name, dir, err := parseURI(uri)
	if err != nil {
		return nil, err
	}
	skill, errSkill := s.Catalog.Skill(name)
	files, errFiles := s.Catalog.Resources(name)
	if err := cmp.Or(errSkill, errFiles); err != nil {
		return nil, err
	}
	f, err := files.Open(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	folder, ok := f.(fs.ReadDirFile)
	if !ok {
		return nil, fmt.Errorf("%q is not a directory: %w", text.Clip(uri), fs.ErrInvalid)
	}
	entries, err := folder.ReadDir(-1)
	children := []*mcp.Resource{}
	for _, e := range entries {
		r := &mcp.Resource{Name: e.Name(), URI: uriOf(name, path.Join(dir, e.Name())), MIMEType: mimeType(e.Name())}
		if e.IsDir() {
			r.MIMEType = "inode/directory"
		} else if dir == "." && isOwnFile(skill, e.Name()) {
			r = skillResource(skill)
		}
		if validPath(e.Name()) {
			children = append(children, r)
		}
	}
	slices.SortFunc(children, func(a, b *mcp.Resource) int { return strings.Compare(a.URI, b.URI) })
	return children, err
}

func skillResource(s skills.Skill) *mcp.Resource {
	return &mcp.Resource{URI: uriOf(s.Name, gate.SkillFile), Name: s.Name, Description: s.Description, MIMEType: "text/markdown"}
}

// listResources fills the SDK's empty answer with each skill's SKILL.md. Clients let the
// model list resources, so it leaves out what only the user may invoke.
func (s server) listResources(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		var cursor string
		if p, ok := req.GetParams().(*mcp.ListResourcesParams); ok && p != nil {
			cursor, p.Cursor = p.Cursor, ""
		}
		answer, err := next(ctx, method, req)
		list, ok := answer.(*mcp.ListResourcesResult)
		if !ok || err != nil {
			return answer, err
		}
		var found []skills.Skill
		if found, list.NextCursor, err = page(s.forModel(), skillName, cursor); err != nil {
			return nil, s.protocolError(err)
		}
		for _, skill := range found {
			if frontmatter.ValidName(skill.Name) {
				list.Resources = append(list.Resources, skillResource(skill))
			}
		}
		return list, nil
	}
}
