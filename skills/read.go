package skills

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"sync"
	"time"

	"github.com/beneath/beneath/internal/frontmatter"
	"github.com/beneath/beneath/internal/stamp"
	"github.com/beneath/beneath/securefs"
)

// openRegular opens a regular file of at most limit bytes.
func openRegular(t tree, p place, limit int64) (fs.File, fs.FileInfo, error) {
	f, err := t.open(p.real)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = securefs.ErrNotRegular
	case info.Size() > limit:
		err = tooLarge("the file", limit, "bytes")
	default:
		return f, info, nil
	}
	f.Close()
	return nil, nil, err
}

// readWhole returns a file's bytes, which are the bytes that any pin checked.
func (a *approvals) readWhole(t tree, p place, limit int64) ([]byte, fs.FileInfo, error) {
	claims, refusal := a.claims(p)
	if refusal != nil {
		return nil, nil, refusal
	}
	f, info, err := openRegular(t, p, limit)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	buf := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := buf.ReadFrom(io.LimitReader(f, max(limit+1, limit))); err != nil {
		return nil, nil, err
	}
	if int64(buf.Len()) > limit {
		return nil, nil, tooLarge("the file", limit, "bytes")
	}
	if len(claims) > 0 {
		sum := sha256.Sum256(buf.Bytes())
		if err := verify(claims, p, hasDigest(formatDigest(sum[:]))); err != nil {
			return nil, nil, err
		}
	}
	return buf.Bytes(), info, nil
}

// A head is what discovery keeps of one version of a SKILL.md.
type head struct {
	doc     *frontmatter.Doc
	err     error // why there is no doc
	stamp   stamp.Stamp
	settled bool // the stamp alone will show any later change
}

const headSize = 2048 // holds nearly every real frontmatter

var headBuffers = sync.Pool{New: func() any { return new([headSize]byte) }}

// readHead reads as little of a SKILL.md as it can: nothing if last is still
// current, all of it if it is pinned, and otherwise up to the closing "---".
func (z *zone) readHead(t tree, p place, last *head, now time.Time) (*head, error) {
	limits := z.opts.Limits
	if claims, refusal := z.approvals.claims(p); len(claims) > 0 || refusal != nil {
		raw, info, err := z.approvals.readWhole(t, p, limits.SkillSize)
		if err != nil {
			return nil, err
		}
		h := &head{stamp: stamp.Of(info)}
		h.doc, _, _, h.err = frontmatter.Read(raw, true, limits.FrontmatterSize)
		return h, nil
	}
	// This stat goes by path, and grants nothing: a match only keeps what an
	// earlier confined read of that very file gave.
	if last != nil && last.settled && z.src.FS == nil {
		if info, err := os.Lstat(p.real); err == nil && stamp.Of(info) == last.stamp {
			return last, nil
		}
	}
	pooled := headBuffers.Get().(*[headSize]byte)
	defer headBuffers.Put(pooled)
	// Reading stops asking for more once it has seen past the limit.
	for buf := pooled[:]; ; buf = make([]byte, 8*len(buf)) {
		n, version, err := peek(t, p, buf)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, err
		}
		if version.Size() > limits.SkillSize {
			return nil, tooLarge("the file", limits.SkillSize, "bytes")
		}
		h := &head{stamp: version, settled: version.Settled(now)}
		if h.doc, h.err = frontmatter.ReadHead(buf[:n], n < len(buf), limits.FrontmatterSize); !errors.Is(h.err, frontmatter.ErrShort) {
			return h, nil
		}
	}
}

// A peeker is the file system of a securefs.Root.
type peeker interface {
	Peek(name string, buf []byte) (int, stamp.Stamp, error)
}

// peek is io.ReadFull on a regular file, and stamps the descriptor that it read.
func peek(t tree, p place, buf []byte) (int, stamp.Stamp, error) {
	if held, ok := t.(*heldTree); ok {
		return held.root.FS().(peeker).Peek(relative(held.dir, p.real), buf)
	}
	f, info, err := openRegular(t, p, math.MaxInt64)
	if err != nil {
		return 0, stamp.Stamp{}, err
	}
	defer f.Close()
	n, err := io.ReadFull(f, buf)
	return n, stamp.Of(info), err
}
