package archive

import (
	"archive/zip"
	"cmp"
	"compress/bzip2"
	"compress/flate"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"iter"
	"strings"
	"time"

	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/securefs"
)

// ExtractZip is [Extract] for the zip of size bytes that r holds, with [Options.Overwrite] and
// [Options.KeepGit]. It calls r.ReadAt from several goroutines at once.
func ExtractZip(ctx context.Context, r io.ReaderAt, size int64, root *securefs.Root, opts Options) (Summary, error) {
	opts.Overwrite, opts.KeepGit = true, true
	return Extract(ctx, ZipEntries(ctx, r, size, opts), root, opts)
}

// ZipEntries returns the entries of a zip. It reads zip64, a zip behind other bytes, and entries that
// are stored, deflated or packed with bzip2. A backslash in a name is a separator. Of opts it uses
// MaxEntries, MaxSize, Encoding and ZipMethods. An error ends the sequence.
//
// The zip's directory is held in memory, and is checked against the limits before the first entry.
//
// A name comes from the entry's Unicode Path field, or else is UTF-8 if it is valid as that. A time
// without a zone is local time. A zip that is cut short can pass for one that is stored within its last
// entry, but that always gives [ErrExtraData].
func ZipEntries(ctx context.Context, r io.ReaderAt, size int64, opts Options) iter.Seq2[*Entry, error] {
	return sequence(func(yield func(*Entry) bool) error {
		m, err := newMeter(opts)
		if err != nil {
			return err
		}
		end := readEnd(r, size)
		if end.split {
			return unsupported("it is the last part of a split zip; join the parts first")
		}
		if isWithinCutZip(r, end.prefix) {
			return errCutShort
		}
		files, err := readDirectory(ctx, io.NewSectionReader(r, end.prefix, size-end.prefix), m)
		if err != nil {
			return err
		}
		prefixed := end.prefix > 0 || !startsWithEntry(r, files)
		if prefixed && len(files) == 0 {
			return zip.ErrFormat // any file can end like an empty zip
		}
		for _, f := range files {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			e, err := fromZip(f, opts)
			if err == nil {
				err = e.checkLengths()
			}
			if err != nil {
				return entryError(f.Name, err)
			}
			if !yield(e) {
				return errStopped
			}
		}
		if prefixed || end.trailing {
			return ErrExtraData
		}
		return nil
	})
}

const (
	methodBzip2   = 12
	flagEncrypted = 1

	creatorUnix  = 3
	creatorMacOS = 19
)

// zipMethods are those that need little memory, so that many entries can be unpacked at once.
var zipMethods = map[uint16]ZipDecoder{
	zip.Store:   func(r io.Reader, _ int64) (io.ReadCloser, error) { return io.NopCloser(r), nil },
	zip.Deflate: func(r io.Reader, _ int64) (io.ReadCloser, error) { return flate.NewReader(r), nil },
	methodBzip2: func(r io.Reader, _ int64) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil },
}

// methodNames are from the zip specification, APPNOTE 4.4.5.
var methodNames = map[uint16]string{
	1: "Shrink", 2: "Reduce", 3: "Reduce", 4: "Reduce", 5: "Reduce", 6: "Implode", 9: "Deflate64", 10: "PKWARE Implode",
	14: "LZMA", 20: "zstd", 93: "zstd", 94: "MP3", 95: "xz", 96: "JPEG", 97: "WavPack", 98: "PPMd",
}

// drive matches a name that is absolute on Windows, where zips with such names come from.
var drive = lazy.Regexp(`^[A-Za-z]:/`)

func fromZip(f *zip.File, opts Options) (*Entry, error) {
	name, recoded, err := zipName(f, opts.Encoding)
	if err != nil {
		return nil, err
	}
	e := &Entry{Name: strings.ReplaceAll(name, `\`, "/"), given: name, Recoded: recoded, ModTime: zipTime(f)}
	if strings.Contains(e.Name, ":") && drive().MatchString(e.Name) {
		e.Name = e.Name[len("C:"):]
	}
	size := int64(f.UncompressedSize64)
	e.Kind, e.Mode = kindOf(f.Mode()), f.Mode()&(fs.ModePerm|fs.ModeSticky) // without an owner, setuid means nothing
	switch {
	case strings.HasSuffix(e.Name, "/"):
		e.Kind = Folder
	case size > 0 && e.Kind != Link: // as when zip has read a FIFO, such as its standard input
		e.Kind = File
	}
	if creator := f.CreatorVersion >> 8; creator != creatorUnix && creator != creatorMacOS || f.ExternalAttrs>>16 == 0 {
		e.guessed = true
		if e.Kind == Folder { // Windows marks folders read-only for other reasons
			e.Mode |= fs.ModePerm
		} else if e.Mode.Perm() == 0 {
			e.Mode |= 0o666
		}
	}
	if e.Kind != File && e.Kind != Link {
		return e, nil
	}
	decode := opts.ZipMethods[f.Method]
	if decode == nil {
		decode = zipMethods[f.Method]
	}
	switch {
	case f.Flags&flagEncrypted != 0:
		e.Unreadable = unsupported("it is encrypted")
	case decode == nil:
		e.Unreadable = unsupported("its compression method %d (%s) is not supported", f.Method, cmp.Or(methodNames[f.Method], "unknown"))
	case e.Kind == Link:
		e.Target, err = zipLinkText(f, decode, opts)
	}
	if e.Kind == File {
		e.Size = size
		e.content = content{size: size, independent: zipMethods[f.Method] != nil}
		e.content.open = func() (io.ReadCloser, error) { return openZipped(f, decode) }
	}
	return e, err
}

func zipLinkText(f *zip.File, decode ZipDecoder, opts Options) (string, error) {
	body, err := openZipped(f, decode)
	if err != nil {
		return "", err
	}
	defer body.Close()
	raw, err := io.ReadAll(io.LimitReader(body, maxName))
	if err != nil {
		return "", err
	}
	text, _, err := decodeName(string(raw), opts.Encoding)
	return text, err
}

func openZipped(f *zip.File, decode ZipDecoder) (io.ReadCloser, error) {
	packed, err := f.OpenRaw()
	if errors.Is(err, zip.ErrFormat) {
		return nil, fmt.Errorf("%w: the entry is not where the directory says", err)
	}
	if err != nil {
		return nil, explainZipped(err)
	}
	size := int64(f.UncompressedSize64)
	if f.CompressedSize64 == 0 { // some programs name a method for an empty file, and write no stream
		decode = zipMethods[zip.Store]
	}
	body, err := decode(packed, size)
	if err != nil {
		return nil, explainZipped(err)
	}
	return &zipBody{ReadCloser: body, left: size, want: f.CRC32}, nil
}

func explainZipped(err error) error {
	if errors.Is(err, io.EOF) {
		return errCutShort
	}
	return explain(err)
}

// A zipBody holds an entry to its size and its checksum. Package zip would take a checksum of 0 for none.
type zipBody struct {
	io.ReadCloser
	left      int64
	sum, want uint32
}

func (z *zipBody) Read(p []byte) (int, error) {
	n, err := z.ReadCloser.Read(p)
	z.left -= int64(n)
	z.sum = crc32.Update(z.sum, crc32.IEEETable, p[:n])
	switch {
	case z.left < 0:
		return 0, fmt.Errorf("%w: the entry holds more than it says", zip.ErrFormat)
	case errors.Is(err, io.EOF) && z.left > 0:
		return n, errCutShort
	case errors.Is(err, io.EOF) && z.sum != z.want:
		return n, zip.ErrChecksum
	}
	return n, explain(err)
}

// zipTime takes a time that has no zone for local time, as the program that wrote it did.
// Package zip gives such a time as UTC.
//
//nolint:staticcheck // only the old field says whether there is such a time
func zipTime(f *zip.File) time.Time {
	t := f.Modified
	switch {
	case t.Location() != time.UTC:
		return t
	case f.ModifiedDate != 0:
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, time.Local)
	case t.Year() == 1979: // what a date of 0 comes to
		return time.Time{}
	}
	return t
}
