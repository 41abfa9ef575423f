package skills

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/installed"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
)

// An Instruction is a file that an agent reads unasked, such as AGENTS.md.
type Instruction struct {
	Path string // as found, links unresolved
	Name string // the same from the project's top, with forward slashes
	Text string // as UTF-8, with Unix line endings and no hidden characters
}

// String returns the text under a line that names the file, for a system prompt.
func (i Instruction) String() string {
	return "Instructions from " + text.Escape(i.Name) + ":\n\n" + strings.TrimRight(i.Text, "\n") + "\n"
}

// Instructions reads the instruction files from the project's top down to the working
// directory. opts must come from [DefaultOptions]. The files are those of [Host].Clients, or
// without that of every client, with those that their settings name and their rules. One that has several names is returned once.
//
// A link, or an import such as @docs/style.md for a client that follows those, must lead to a file
// that the project ships. If the link or the importing file is untracked, it may also lead to other
// Markdown in the project, and a link to Markdown in the allowlist. Anything else is left out with a
// diagnostic, and is never offered for approval. Pins and GateProject hold as for skills. Together
// the files may be as large as one SKILL.md.
func Instructions(ctx context.Context, opts Options) (files []Instruction, notes []Diagnostic, err error) {
	if opts.dir == "" {
		return nil, nil, fmt.Errorf("the options are not from DefaultOptions, so they name no working directory: %w", fs.ErrInvalid)
	}
	p, err := newPlan(opts)
	if err != nil {
		return nil, nil, err
	}
	op, err := gate.Begin(ctx, p.settings)
	if err != nil {
		return nil, nil, err
	}
	defer op.End()
	choices := p.choices
	approved := readApprovals(p.Store, nil, noApprovals())
	notes = slices.Concat(p.notes, p.storeNotes(approved))
	if approved.Damaged {
		return nil, notes, ctx.Err()
	}
	choices.Approvals = approved.Approvals
	r := &instructionReader{
		op: op, root: op.InstructionRoot(choices), room: op.SkillSize, notes: notes,
		ends: map[wanted]string{}, followed: map[string]bool{}, texts: map[string]string{},
	}

	folders, chosen := opts.folders(), opts.clients
	if len(folders) == 0 {
		return nil, notes, ctx.Err()
	}
	if len(chosen) == 0 {
		chosen = clients.All()
	}
	byLevel := make([][]Instruction, len(folders))
	for _, c := range chosen {
		had := make([]bool, len(folders))
		tiers, patterns := r.namesOf(c, opts)
		for _, tier := range tiers {
			if !c.FallsBackPerFolder && slices.Contains(had, true) {
				break
			}
			for level, folder := range folders {
				had[level] = had[level] || r.readAll(c, folder, tier, &byLevel[level])
			}
		}
		for level, folder := range folders {
			for _, pattern := range patterns {
				r.readMatches(c, folder, pattern, &byLevel[level])
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	return slices.Concat(byLevel...), tidy(r.notes), nil
}

// A wanted file has a path, and the real path of the file that imports it, if one does.
type wanted struct{ path, importer string }

type instructionReader struct {
	op       *gate.Op
	root     *gate.Root
	room     int64
	ends     map[wanted]string // the real path for each that was tried, or "" if it gave no text
	texts    map[string]string // by real path
	followed map[string]bool   // the real paths whose imports have been read
	imports  int
	matched  int
	notes    []Diagnostic
}

func (r *instructionReader) note(code Code, path, format string, args ...any) {
	d := diagnostic(code, path, "", format, args...)
	d.Gated = r.root.Gated()
	r.notes = append(r.notes, d)
}

func (r *instructionReader) routeTo(path string) (paths.Route, error) {
	rel, _ := paths.Rel(r.root.Real, path)
	return r.op.Follow(r.root, r.root.Route, rel)
}

// mayName returns the real path of a file of settings, or "" if it could not be read as an instruction
// file. So a project that waits for approval chooses nothing.
func (r *instructionReader) mayName(settings string) string {
	route, err := r.routeTo(settings)
	var it gate.Item
	if err == nil {
		it, err = r.op.Instruction(r.root, route, "")
	}
	if err == nil && it.Pinned() {
		_, _, err = r.op.ReadAll(it, r.op.SkillSize)
	}
	if e := r.root.Explain(route, err); e != nil {
		r.notes = append(r.notes, refused(e))
	}
	if err != nil {
		return ""
	}
	return route.Real
}

// readAll appends the named files of a folder, and reports whether it has any that can be read.
func (r *instructionReader) readAll(c clients.Client, folder string, names []installed.Name, into *[]Instruction) (has bool) {
	for _, name := range names {
		has = r.readOne(c, wanted{filepath.Join(folder, filepath.FromSlash(name.Path)), name.By}, into) || has
	}
	return has
}

func (r *instructionReader) readOne(c clients.Client, file wanted, into *[]Instruction) bool {
	has := r.once(file, into)
	if c.Imports {
		r.follow(r.ends[file], into)
	}
	return has
}

// once reads a path unless it has been tried, and reports whether it gives a text.
func (r *instructionReader) once(file wanted, into *[]Instruction) bool {
	if _, tried := r.ends[file]; !tried {
		r.ends[file] = r.read(file, into)
	}
	return r.ends[file] != ""
}

func (r *instructionReader) read(file wanted, into *[]Instruction) (end string) {
	rel, _ := paths.Rel(r.root.Real, file.path)
	route, err := r.op.Follow(r.root, r.root.Route, rel)
	var it gate.Item
	if err == nil {
		it, err = r.op.Instruction(r.root, route, file.importer)
	}
	if _, again := r.texts[route.Real]; err == nil && !again {
		var content string
		if content, err = r.text(it); err == nil {
			r.texts[route.Real] = content
			*into = append(*into, Instruction{Path: file.path, Name: filepath.ToSlash(rel), Text: content})
		}
	}
	if e := r.root.Explain(route, err); e != nil {
		r.notes = append(r.notes, refused(e))
	}
	if err != nil {
		return ""
	}
	return route.Real
}

func (r *instructionReader) text(it gate.Item) (string, error) {
	raw, _, err := r.op.ReadAll(it, max(r.room, 1))
	if errors.Is(err, securefs.ErrTooLarge) || int64(len(raw)) > r.room {
		return "", budget.Exceeded("with those before it, the file", r.op.SkillSize, "bytes")
	}
	r.room -= int64(len(raw))
	decoded, errDecode := text.Decode(raw)
	content, isText := mended(string(decoded))
	switch {
	case err != nil:
		return "", err
	case errDecode != nil || !isText:
		return "", problem.Unparsed(errors.New("is not UTF-8 text, nor UTF-16 with a byte-order mark"))
	case content != string(decoded):
		r.note(CodeRepaired, it.Found, mendedNote)
	}
	if hides(content) {
		r.note(CodeHiddenText, it.Found, "invisible characters were dropped from it")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text.DropHidden(content)), nil
}
