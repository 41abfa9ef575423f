package files

import (
	"errors"
	"io"
	"sync"

	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/cache"
	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/frontmatter"

	"github.com/beneath/beneath/securefs"
)

// A Head is the frontmatter of one version of a SKILL.md.
type Head struct {
	*frontmatter.Doc
	Invalid error  // why there is no Doc
	Digest  string // of the bytes that were parsed, if it was asked for
	Stamp   cache.Stamp

	settled bool // the stamp alone will show any later change
}

// Heads holds what one operation has parsed, for the next to reuse.
type Heads = cache.Map[HeadOf, *Head]

// HeadOf asks for a Head.
type HeadOf struct {
	Spot
	WithDigest bool
}

var headBuffers = sync.Pool{New: func() any { return new([budget.SmallHead]byte) }}

// Head reads as little of a SKILL.md as it can: all of it for a digest, nothing if
// it is unchanged, and otherwise up to the closing "---".
func (o *Op) Head(of HeadOf) (*Head, error) {
	return o.Heads.Do(of, func() (*Head, error) {
		if of.WithDigest {
			raw, info, err := o.Read(of.Spot, o.SkillSize)
			if err != nil {
				return nil, err
			}
			h := &Head{Stamp: cache.StampOf(info), Digest: digest.Of(raw)}
			return h, o.parse(h, raw, true)
		}
		// This look goes by path, and grants nothing: a match only keeps what an
		// earlier confined read of that very file gave.
		if last := o.Last.Peek(of); last != nil && last.settled {
			if now, err := o.fs(of.Host).look(of.Path); err == nil && cache.StampOf(now.Info) == last.Stamp {
				return last, o.SpendFrontmatter(last.Footprint())
			}
		}
		return o.peekHead(of.Spot)
	})
}

func (o *Op) peekHead(at Spot) (*Head, error) {
	f, info, err := o.open(at, o.SkillSize)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	version := cache.StampOf(info)
	pooled := headBuffers.Get().(*[budget.SmallHead]byte)
	defer headBuffers.Put(pooled)
	// The parser stops asking for more once it has seen past the limit.
	for buf, n := pooled[:], 0; ; buf = append(buf, make([]byte, 7*len(buf))...) {
		more, err := io.ReadFull(f, buf[n:])
		if n += more; err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, err
		}
		h := &Head{Stamp: version, settled: version.Settled(o.start)}
		if err := o.parse(h, buf[:n], n < len(buf)); !errors.Is(h.Invalid, frontmatter.ErrShort) {
			return h, err
		}
	}
}

// parse fills in h from raw, which is all of the file or its start. Its error is
// the budget's. Work on a file that proves invalid is paid for too.
func (o *Op) parse(h *Head, raw []byte, whole bool) error {
	limit, lowered := o.FrontmatterLimit()
	h.Doc, h.Invalid = frontmatter.ReadHead(raw, whole, limit)
	switch {
	case errors.Is(h.Invalid, securefs.ErrTooLarge) && lowered != nil:
		return lowered
	case h.Invalid != nil:
		_ = o.SpendFrontmatter(min(len(raw), limit)) // the file's own fault is the better answer
		return nil
	}
	err := o.SpendFrontmatter(h.Footprint())
	if err != nil {
		h.Doc = nil
	}
	return err
}
