package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/beneath/beneath/securefs"
)

// ExtractTar is [Extract] for the uncompressed tar that r holds, with [Options.Overwrite] and
// [Options.KeepGit]. Package unpack also decompresses, and looks at what follows the tar.
//
// It may read past the tar's end block, but not to the end of r, unless that is a [gzip.Reader].
// Any other decompressor verifies its checksum only if you read it to its end, and by then the files
// are in place. A cancel does not interrupt a Read of r.
func ExtractTar(ctx context.Context, r io.Reader, root *securefs.Root, opts Options) (Summary, error) {
	opts.Overwrite, opts.KeepGit = true, true
	return Extract(ctx, sequence(func(yield func(*Entry) bool) error {
		z, isGzip := r.(*gzip.Reader)
		if !isGzip {
			return readTar(ctx, r, opts, yield)
		}
		// With a buffer of one block, it is still within a member when the tar ends.
		if err := readTar(ctx, bufio.NewReaderSize(z, block), opts, yield); err != nil {
			return err
		}
		return verifyGzip(z)
	}), root, opts)
}

// verifyGzip reaches the checksum of the member in which the tar ends.
func verifyGzip(z *gzip.Reader) error {
	z.Multistream(false)
	switch _, err := io.CopyN(io.Discard, z, headerSpare); {
	case err == nil:
		return limit(headerSpare, "bytes after the end block")
	case errors.Is(err, io.EOF):
		return nil
	default:
		return explain(err)
	}
}

// CheckTar reads a tar, writes nothing, and reports whether it is whole, and its entries and files are
// within the limits of opts. A tar has no index, so [ExtractTar] meets a limit only after it has staged
// all that comes before. If you can read the archive twice, this refuses it much sooner.
func CheckTar(ctx context.Context, r io.Reader, opts Options) error {
	return readTar(ctx, r, opts, func(*Entry) bool { return true })
}

// TarEntries returns the entries of an uncompressed tar in the ustar, PAX, GNU or Solaris format. Of
// opts it uses MaxEntries and MaxSize. An error ends the sequence.
//
// If r is a [bufio.Reader], it is left just after the first end block.
// An entry of an unknown type is read as a file.
func TarEntries(ctx context.Context, r io.Reader, opts Options) iter.Seq2[*Entry, error] {
	return sequence(func(yield func(*Entry) bool) error { return readTar(ctx, r, opts, yield) })
}

// errStopped is how a reader ends when its caller wants no more entries.
var errStopped = errors.New("stopped")

func sequence(read func(yield func(*Entry) bool) error) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		err := read(func(e *Entry) bool { return yield(e, nil) })
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

const (
	block = 512

	// Headers are no content, and yet can be made endless. Those of each entry may take
	// headerShare, and all together headerSpare more.
	headerShare = 16 << 10
	headerSpare = 64 << 20
)

func readTar(ctx context.Context, r io.Reader, opts Options, yield func(*Entry) bool) error {
	m, err := newMeter(opts)
	if err != nil {
		return err
	}
	buffered, ok := r.(*bufio.Reader)
	if !ok {
		buffered = bufio.NewReaderSize(r, 64<<10)
	}
	stream := &tarStream{ctx: ctx, r: buffered, meter: &m}
	t := &tarReader{stream: stream, reader: tar.NewReader(stream)}
	for last := ""; ; {
		e, err := t.next()
		switch {
		case err != nil && m.entries > 0:
			return fmt.Errorf("after entry %s: %w", quote(last), err)
		case err != nil || e == nil:
			return err
		}
		last = e.given
		if err := cmp.Or(e.checkLengths(), m.admit(e.content.size)); err != nil {
			return entryError(last, err)
		}
		body := &tarBody{reader: t.reader}
		e.content.open = body.open
		more := yield(e)
		body.reader = nil
		if !more {
			return errStopped
		}
		if _, err := io.Copy(io.Discard, t.reader); err != nil {
			return entryError(last, explain(err))
		}
	}
}

// A tarBody is the content of one entry, and never that of a later one.
type tarBody struct{ reader *tar.Reader }

func (b *tarBody) open() (io.ReadCloser, error) { return io.NopCloser(b), nil }

func (b *tarBody) Read(p []byte) (int, error) {
	if b.reader == nil {
		return 0, errors.New("the tar has moved on to a later entry")
	}
	n, err := b.reader.Read(p)
	return n, explain(err)
}

// A tarReader reads headers through package tar, and adds what that leaves to its caller.
type tarReader struct {
	stream *tarStream
	reader *tar.Reader
	global globalHeader
}

// next returns nil at the end block.
func (t *tarReader) next() (*Entry, error) {
	for {
		first, err := t.stream.lookAhead()
		if err != nil || first == nil {
			return nil, err
		}
		startsGlobal := first[typeOffset] == tar.TypeXGlobalHeader
		h, err := t.reader.Next()
		switch {
		case errors.Is(err, io.EOF): // after a header that describes the next entry
			return nil, errCutShort
		case errors.Is(err, tar.ErrHeader):
			return nil, &kindError{"a header is damaged, or has a field that is not valid", []error{err}}
		case err != nil && !errors.Is(err, tar.ErrInsecurePath): // which a GODEBUG setting adds to a sound header
			return nil, explain(err)
		case h.Typeflag == tar.TypeXGlobalHeader && !startsGlobal:
			return nil, unsupported("a global header stands between an entry's own headers")
		case h.Typeflag == tar.TypeXGlobalHeader:
			err = t.global.update(h.PAXRecords)
		case h.Typeflag == typeLabel, h.Typeflag == typeSolarisACL:
			_, err = io.Copy(io.Discard, t.reader)
		default:
			return fromHeader(h, &t.global)
		}
		if err != nil {
			return nil, explain(err)
		}
	}
}

// A tarStream is what package tar reads. It counts the bytes, and sees each entry's first block
// before package tar does, which takes the end of its input for the end of the archive.
type tarStream struct {
	ctx    context.Context
	r      *bufio.Reader
	meter  *meter
	offset int64

	ahead  []byte // taken from r, and not yet read
	buffer [2 * block]byte
}

func (s *tarStream) Read(p []byte) (n int, err error) {
	switch {
	case s.ctx.Err() != nil:
		return 0, context.Cause(s.ctx)
	case s.offset-s.meter.size-headerShare*int64(s.meter.entries) > headerSpare:
		return 0, limit(headerShare, "bytes of headers for each entry")
	case len(s.ahead) > 0:
		n = copy(p, s.ahead)
		s.ahead = s.ahead[n:]
	default:
		n, err = s.r.Read(p)
	}
	s.offset += int64(n)
	return n, err
}

// lookAhead returns the block after the content that was last read, or nil if that is the end block.
func (s *tarStream) lookAhead() ([]byte, error) {
	padding := int(-s.offset & (block - 1))
	s.ahead = s.buffer[:padding+block]
	header := s.ahead[padding:]
	n, err := readSome(s.r, s.ahead)
	whole := n == len(s.ahead)
	switch {
	case !whole && errors.Is(err, io.EOF) && isZero(header[:max(n-padding, 0)]):
		return nil, ErrNoEndBlock
	case !whole && errors.Is(err, io.EOF):
		return nil, errCutShort
	case err != nil && !errors.Is(err, io.EOF):
		return nil, explain(err)
	case isZero(header):
		return nil, nil
	case header[typeOffset] == typeSolarisExtended:
		retype(header, tar.TypeXHeader)
	}
	return header, nil
}

// Where a header has its checksum and its type.
const sumOffset, typeOffset = 148, 156

// retype changes a header's type, and its checksum by as much. So a wrong sum stays wrong.
func retype(header []byte, flag byte) {
	field := header[sumOffset:typeOffset]
	sum, err := strconv.ParseInt(strings.Trim(string(field), " \x00"), 8, 32)
	if err == nil {
		copy(field, fmt.Sprintf("%07o\x00", sum+int64(flag)-int64(header[typeOffset])))
		header[typeOffset] = flag
	}
}

// hole is a block that a sparse file need not store.
var hole [4096]byte

// isZero takes no more than a hole.
func isZero(p []byte) bool { return bytes.Equal(p, hole[:len(p)]) }
