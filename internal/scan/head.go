package scan

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/cache"
	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/securefs"
)

// An Op is an operation of the gate, which also parses each file once.
type Op struct {
	*gate.Op
	start       time.Time
	heads, last *Heads
	servers     cache.Map[gate.Key, ServerFile]
}

// Begin starts an operation, which the caller must End.
func Begin(ctx context.Context, s gate.Settings) (*Op, error) {
	op, err := gate.Begin(ctx, s)
	if err != nil {
		return nil, err
	}
	return &Op{Op: op, start: time.Now(), heads: new(Heads)}, nil
}

// A Head is the frontmatter of one version of a SKILL.md.
type Head struct {
	*frontmatter.Doc
	Stamp cache.Stamp

	invalid error // why there is no Doc
	settled bool  // the stamp alone will show any later change
}

// Heads holds what one operation has parsed, for the next to reuse.
type Heads = cache.Map[gate.Key, *Head]

// Resume reuses the heads of unchanged files, and returns this operation's own.
func (o *Op) Resume(last *Heads) *Heads {
	o.last = last
	o.heads.SizeLike(last)
	return o.heads
}

// A Skill is a SKILL.md that has been read.
type Skill struct {
	gate.Skill
	Head *Head // nil unless the file was granted and is a valid skill
}

// Skill reads the frontmatter of the file fileName in the folder entry. With an error it still
// returns the routes, as far as they go.
func (o *Op) Skill(root *gate.Root, entry paths.Route, fileName string) (s Skill, err error) {
	s.Skill, err = o.Op.Skill(root, entry, fileName, func(it gate.Item) error {
		h, err := o.heads.Do(it.Key(), func() (*Head, error) { return o.readHead(it) })
		if refused := problem.As(err); refused != nil { // perhaps by another route to the file
			own := *refused
			own.Path = it.Found
			return &own
		}
		if err == nil {
			err = problem.Unparsed(h.invalid)
		}
		if err == nil {
			s.Head = h
		}
		return err
	})
	return s, err
}

// Content is a whole SKILL.md.
type Content struct {
	Raw        []byte
	Text, Body string
}

// Load is [Op.Skill] for the whole file. It returns no byte unless that is a valid skill.
func (o *Op) Load(root *gate.Root, entry paths.Route, fileName string) (s Skill, content Content, err error) {
	s.Skill, err = o.Op.Skill(root, entry, fileName, func(it gate.Item) error {
		raw, _, err := o.ReadAll(it, o.SkillSize)
		if err != nil {
			return err
		}
		doc, text, body, err := frontmatter.Read(raw, true, o.FrontmatterSize)
		if err != nil {
			return problem.Unparsed(err)
		}
		s.Head, content = &Head{Doc: doc}, Content{raw, text, body}
		return nil
	})
	return s, content, err
}

// readHead reads as little of a SKILL.md as it can: all of it under a pin, nothing if it is
// unchanged, and otherwise up to the closing "---".
func (o *Op) readHead(it gate.Item) (*Head, error) {
	if it.Pinned() {
		raw, info, err := o.ReadAll(it, o.SkillSize)
		if err != nil {
			return nil, err
		}
		h := &Head{Stamp: cache.StampOf(info)}
		return h, o.parse(h, raw, true)
	}
	if last := o.last.Peek(it.Key()); last != nil && last.settled && o.Unchanged(it, last.Stamp) {
		return last, o.SpendFrontmatter(last.Footprint())
	}
	return o.readStart(it)
}

var headBuffers = sync.Pool{New: func() any { return new([budget.SmallHead]byte) }}

func (o *Op) readStart(it gate.Item) (*Head, error) {
	pooled := headBuffers.Get().(*[budget.SmallHead]byte)
	defer headBuffers.Put(pooled)
	// The parser stops asking for more once it has seen past the limit.
	for buf := pooled[:]; ; buf = make([]byte, 8*len(buf)) {
		n, info, err := o.ReadHead(it, buf)
		if err != nil {
			return nil, err
		}
		if info.Size() > o.SkillSize {
			return nil, budget.Exceeded("the file", o.SkillSize, "bytes")
		}
		version := cache.StampOf(info)
		h := &Head{Stamp: version, settled: version.Settled(o.start)}
		err = o.parse(h, buf[:n], n < len(buf))
		if !errors.Is(h.invalid, frontmatter.ErrShort) {
			return h, err
		}
	}
}

// parse fills in h from raw, which is all of the file or its start. Its error is
// the budget's. Work on a file that proves invalid is paid for too.
func (o *Op) parse(h *Head, raw []byte, whole bool) error {
	limit, lowered := o.FrontmatterLimit()
	h.Doc, h.invalid = frontmatter.ReadHead(raw, whole, limit)
	switch {
	case errors.Is(h.invalid, securefs.ErrTooLarge) && lowered != nil:
		return lowered
	case h.invalid != nil:
		_ = o.SpendFrontmatter(frontmatter.Effort(raw[:min(len(raw), limit)])) // the file's own fault is the better answer
		return nil
	}
	err := o.SpendFrontmatter(h.Footprint())
	if err != nil {
		h.Doc = nil
	}
	return err
}
