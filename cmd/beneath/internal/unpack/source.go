package unpack

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/beneath/beneath/archive"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// A source is an open archive.
type source struct {
	name   string
	file   *os.File
	stream *bufio.Reader
	format string

	// whole is all of the archive, if that is a regular file, and so can be read twice.
	whole *io.SectionReader
}

// The formats that are read.
const (
	formatTar   = "tar"
	formatGzip  = "gzip"
	formatBzip2 = "bzip2"
	formatZip   = "zip"
)

var magic = map[string]string{
	"\x1f\x8b": formatGzip, "BZh": formatBzip2, "PK\x03\x04": formatZip, "PK\x05\x06": formatZip, "PK\x07\x08": formatZip,
	"#!": formatZip, "MZ": formatZip, "\x7fELF": formatZip, // a program, which a zip may follow
	"\xcf\xfa\xed\xfe": formatZip, "\xca\xfe\xba\xbe": formatZip, // the same on macOS
	"\xfd7zXZ\x00": "xz", "\x28\xb5\x2f\xfd": "zstd",
}

func open(ctx context.Context, name string) (s *source, err error) {
	s = &source{name: "standard input", file: os.Stdin}
	if name != "-" {
		s.name = name
		if s.file, err = openFile(ctx, name); err != nil {
			return nil, err
		}
	}
	if err := s.identify(ctx); err != nil {
		s.close()
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	return s, nil
}

// openFile stops waiting for the writer of a FIFO when ctx ends.
func openFile(ctx context.Context, name string) (*os.File, error) {
	var f *os.File
	opened := make(chan error, 1)
	go func() {
		var err error
		f, err = os.Open(name)
		opened <- err
	}()
	select {
	case err := <-opened:
		return f, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (s *source) close() { s.file.Close() }

func (s *source) identify(ctx context.Context) error {
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	if start, err := s.file.Seek(0, io.SeekCurrent); err == nil && info.Mode().IsRegular() {
		s.whole = io.NewSectionReader(s.file, start, info.Size()-start)
		s.stream = bufio.NewReaderSize(s.again(), 64<<10)
	} else {
		s.stream = bufio.NewReaderSize(cancellable(ctx, s.file), 64<<10)
	}
	head, err := s.stream.Peek(512)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return paths.Cause(err)
	case len(head) == 0:
		return errors.New("it is empty")
	}
	// A tar starts with a name, which can look like anything.
	s.format = formatTar
	for start, format := range magic {
		if bytes.HasPrefix(head, []byte(start)) && !startsTar(head) {
			s.format = format
		}
	}
	switch s.format {
	case formatTar, formatGzip, formatBzip2:
	case formatZip:
		if s.whole == nil {
			return errors.New("a zip cannot be read from a pipe; save it as a file first")
		}
	default:
		return fmt.Errorf("it is packed with %s; unpack it into a pipe: %[1]s -dc ARCHIVE | beneath extract - DIR", s.format)
	}
	return nil
}

// startsTar reports whether head is a block with a header's checksum.
func startsTar(head []byte) bool {
	_, err := tar.NewReader(bytes.NewReader(head)).Next()
	return len(head) == 512 && !errors.Is(err, tar.ErrHeader)
}

func (s *source) again() io.Reader { return io.NewSectionReader(s.whole, 0, s.whole.Size()) }

// cancellable returns a reader that stops waiting for r when ctx ends.
func cancellable(ctx context.Context, r io.Reader) io.Reader {
	out, in := io.Pipe()
	context.AfterFunc(ctx, func() { in.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(in, r)
		in.CloseWithError(err)
	}()
	return out
}

func (s *source) extract(ctx context.Context, root *securefs.Root, opts archive.Options) (summary archive.Summary, err error) {
	if s.format == formatZip {
		summary, err = archive.ExtractZip(ctx, s.whole, s.whole.Size(), root, opts)
	} else {
		summary, err = s.extractTar(ctx, root, opts)
	}
	switch {
	case err == nil:
		return summary, nil
	case summary.Entries == 0 && (errors.Is(err, tar.ErrHeader) || errors.Is(err, zip.ErrFormat) || s.format == formatTar && errors.Is(err, io.ErrUnexpectedEOF)):
		err = errors.New("it is no tar or zip, or is damaged")
	}
	return summary, fmt.Errorf("%s: %w", s.name, err)
}

func (s *source) extractTar(ctx context.Context, root *securefs.Root, opts archive.Options) (archive.Summary, error) {
	r, err := s.decompress(s.stream)
	if err != nil {
		return archive.Summary{}, err
	}
	// A refusal ends the input and not the extraction, which keeps its safe links as after any error.
	input, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	if s.whole != nil {
		opts = s.withLookAhead(input, opts, refuse)
	}
	summary, err := archive.ExtractTar(ctx, until{input, r}, root, opts)
	if cause := context.Cause(input); err != nil && errors.Is(err, cause) && wrapsOne(err) {
		return summary, cause // the entry at hand is not to blame
	}
	if err != nil || s.format == formatTar && s.whole != nil {
		return summary, err
	}
	return summary, drain(r)
}

// wrapsOne is false of an error that also tells of a failure to clean up.
func wrapsOne(err error) bool {
	_, several := err.(interface{ Unwrap() []error }) //nolint:errorlint // only the outermost is meant
	return !several
}

// An until reads until its context ends.
type until struct {
	ctx context.Context
	r   io.Reader
}

func (u until) Read(p []byte) (int, error) {
	if u.ctx.Err() != nil {
		return 0, context.Cause(u.ctx)
	}
	return u.r.Read(p)
}

// withLookAhead has a second reader run ahead once a part of a limit is used. An archive
// that is too large is then refused long before it has all been written.
func (s *source) withLookAhead(ctx context.Context, opts archive.Options, refuse func(error)) archive.Options {
	const smallEntry = 4096
	limits, checked := opts, make(chan struct{})
	maxEntries, maxSize := cmp.Or(opts.MaxEntries, archive.DefaultMaxEntries), cmp.Or(opts.MaxSize, archive.DefaultMaxSize)
	start := sync.OnceFunc(func() {
		go func() {
			defer close(checked)
			if r, err := s.decompress(bufio.NewReader(s.again())); err == nil {
				if err := archive.CheckTar(ctx, r, limits); errors.Is(err, securefs.ErrTooLarge) {
					refuse(err)
				}
			}
		}()
	})
	opts.Progress = func(done archive.Summary) {
		switch {
		case done.Entries > maxEntries/100 && done.Bytes/int64(done.Entries) < smallEntry:
			start()
			<-checked // such entries are read far faster than they are made and removed again
		case done.Entries > maxEntries/20 || done.Bytes > maxSize/20:
			start()
		}
		if limits.Progress != nil {
			limits.Progress(done)
		}
	}
	return opts
}
