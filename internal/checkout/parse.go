package checkout

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"

	"github.com/beneath/beneath/securefs"
)

// This file reads the format that gitformat-index(5) describes, and keeps only the names.

const (
	maxIndex = 512 << 20 // bytes in the file: about four million entries
	maxText  = 256 << 20 // bytes in all its names, which version 4 compresses
	maxName  = 64 << 10

	headerSize = 12
	statSize   = 40 // of an entry's times, mode, owner and size
	modeOffset = 24

	typeMask      = 0o170000
	typeSubmodule = 0o160000

	flagExtended     = 0x4000
	flagNameLength   = 0x0fff // all ones for any longer name
	flagSkipWorktree = 0x4000 // among the extended flags
)

var (
	errDamaged  = errors.New("it is damaged")
	errTooLarge = fmt.Errorf("it is %w: the limit is %d MiB, and %d MiB of names", securefs.ErrTooLarge, maxIndex>>20, maxText>>20)
)

// A listing is entries, with their names in one block so that each costs little memory.
type listing struct {
	text    []byte
	entries []entry
}

// An entry's name is text[start:end]. For a submodule, its commit follows.
type entry struct {
	start, end uint32
	commitSize uint8
	skipped    bool // Git leaves the working tree alone there
}

func (l *listing) name(i int) []byte { return l.text[l.entries[i].start:l.entries[i].end] }

// check refuses entries that a binary search would misread. A conflict repeats a name.
func (l *listing) check() error {
	for i := range l.entries {
		if len(l.name(i)) == 0 || i > 0 && bytes.Compare(l.name(i-1), l.name(i)) > 0 {
			return errDamaged
		}
	}
	return nil
}

// An indexFile is one file: a whole index, or either part of a split one.
type indexFile struct {
	listing
	split *split // nil unless it only amends a shared index
}

// parse reads an index of either hash. The file does not say which, but only one gives a checksum
// that matches. A file without a checksum ends in as many zeros as its hash has bytes.
func parse(file io.ReaderAt, size int64) (indexFile, error) {
	if size > maxIndex {
		return indexFile{}, errTooLarge
	}
	var end [sha256.Size]byte
	if _, err := file.ReadAt(end[:], size-sha256.Size); err != nil {
		return indexFile{}, errDamaged
	}
	hashes := []hash.Hash{sha1.New(), sha256.New()}
	if isZero(end[:]) {
		slices.Reverse(hashes)
	}
	var parsed indexFile
	err := errDamaged
	for _, h := range hashes {
		if errors.Is(err, errDamaged) {
			parsed, err = parseWith(h, io.NewSectionReader(file, 0, size-int64(h.Size())), end[len(end)-h.Size():])
		}
	}
	return parsed, err
}

func isZero(b []byte) bool { return bytes.Count(b, []byte{0}) == len(b) }

func parseWith(h hash.Hash, content *io.SectionReader, checksum []byte) (indexFile, error) {
	var source io.Reader = content
	if !isZero(checksum) {
		source = io.TeeReader(content, h)
	}
	p := &parser{in: bufio.NewReaderSize(source, maxName), hashSize: h.Size()}
	err := p.readEntries(content.Size())
	if err == nil {
		err = p.readExtensions()
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, bufio.ErrBufferFull):
		return indexFile{}, errDamaged
	case err != nil:
		return indexFile{}, err
	case !isZero(checksum) && !bytes.Equal(h.Sum(nil), checksum):
		return indexFile{}, errDamaged
	}
	return p.indexFile, nil
}

type parser struct {
	indexFile
	in       *bufio.Reader
	hashSize int
	version  uint32
}

// take returns the next n bytes, which last until the next read.
func (p *parser) take(n int) ([]byte, error) {
	b, err := p.in.Peek(n)
	if err == nil {
		_, err = p.in.Discard(n)
	}
	return b, err
}

func (p *parser) readEntries(size int64) error {
	header, err := p.take(headerSize)
	if err != nil {
		return err
	}
	p.version = binary.BigEndian.Uint32(header[4:])
	count := int64(binary.BigEndian.Uint32(header[8:]))
	room := size - count*int64(statSize+p.hashSize+2)
	switch {
	case string(header[:4]) != "DIRC" || room < 0:
		return errDamaged
	case p.version < 2 || p.version > 4:
		return fmt.Errorf("it has version %d, and this release reads 2 to 4", p.version)
	}
	p.entries = make([]entry, 0, count)
	p.text = make([]byte, 0, min(room, count*256, maxText))
	for range count {
		if err := p.readEntry(); err != nil {
			return err
		}
		if len(p.text) > maxText {
			return errTooLarge
		}
	}
	return nil
}

func (p *parser) readEntry() error {
	size := statSize + p.hashSize + 2
	fixed, err := p.take(size)
	if err != nil {
		return err
	}
	mode := binary.BigEndian.Uint32(fixed[modeOffset:])
	flags := binary.BigEndian.Uint16(fixed[size-2:])
	e := entry{start: uint32(len(p.text))}
	var commit []byte
	switch mode & typeMask {
	case 0:
		return errDamaged
	case typeSubmodule:
		commit = slices.Clone(fixed[statSize : size-2])
	}
	if flags&flagExtended != 0 {
		extended, err := p.take(2)
		if err != nil {
			return err
		}
		size += 2
		e.skipped = binary.BigEndian.Uint16(extended)&flagSkipWorktree != 0
	}
	if err := p.readName(size); err != nil {
		return err
	}
	e.end, e.commitSize = uint32(len(p.text)), uint8(len(commit))
	if length := e.end - e.start; length > maxName || min(length, flagNameLength) != uint32(flags&flagNameLength) {
		return errDamaged
	}
	p.text = append(p.text, commit...)
	p.entries = append(p.entries, e)
	return nil
}

// readName appends to text the name of an entry whose other fields took size bytes.
func (p *parser) readName(size int) error {
	if p.version == 4 {
		if err := p.repeatStart(); err != nil {
			return err
		}
	}
	rest, err := p.in.ReadSlice(0)
	if err != nil {
		return err
	}
	p.text = append(p.text, rest[:len(rest)-1]...)
	if p.version < 4 {
		padding := -(size + len(rest)) & 7
		_, err = p.in.Discard(padding)
	}
	return err
}

// repeatStart appends the previous name, less as many bytes as the entry says.
func (p *parser) repeatStart() error {
	var previous []byte
	if len(p.entries) > 0 {
		previous = p.name(len(p.entries) - 1)
	}
	for drop := 0; ; drop = (drop + 1) << 7 {
		b, err := p.in.ReadByte()
		if err != nil {
			return err
		}
		drop += int(b & 0x7f)
		if drop > len(previous) {
			return errDamaged
		}
		if b < 0x80 {
			p.text = append(p.text, previous[:len(previous)-drop]...)
			return nil
		}
	}
}

// readExtensions reads up to the checksum. An extension whose name starts with a capital may be
// passed over. Any other changes what the entries mean.
func (p *parser) readExtensions() error {
	for {
		header, err := p.take(8)
		if len(header) == 0 && errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		name, size := string(header[:4]), binary.BigEndian.Uint32(header[4:])
		switch {
		case size > maxIndex:
			err = errDamaged
		case name == "link":
			err = p.readSplit(int(size))
		case name == "sdir", 'A' <= name[0] && name[0] <= 'Z':
			_, err = p.in.Discard(int(size))
		default:
			err = fmt.Errorf("%w, or has an extension that this release does not know", errDamaged)
		}
		if err != nil {
			return err
		}
	}
}
