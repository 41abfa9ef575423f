package checkout

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"io"
	"slices"
)

// maxSplit bounds the two bitmaps, which need about a bit for each entry.
const maxSplit = 4 << 20

// A split says how an index file amends a shared one.
type split struct {
	shared            string // the checksum in the shared file's name
	deleted, replaced []byte // the words of a bitmap each, with a bit for each shared entry
}

func (p *parser) readSplit(size int) error {
	if size < p.hashSize || size > maxSplit {
		return errDamaged
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(p.in, data); err != nil {
		return err
	}
	checksum, rest := data[:p.hashSize], data[p.hashSize:]
	if isZero(checksum) { // it needs no shared file
		return nil
	}
	p.split = &split{shared: hex.EncodeToString(checksum)}
	if len(rest) == 0 {
		return nil
	}
	// A bitmap is its number of bits, its number of words, the words, and one more number.
	for _, words := range []*[]byte{&p.split.deleted, &p.split.replaced} {
		if len(rest) < 8 {
			return errDamaged
		}
		end := 8 + 8*int64(binary.BigEndian.Uint32(rest[4:]))
		if end+4 > int64(len(rest)) {
			return errDamaged
		}
		*words, rest = rest[8:end], rest[end+4:]
	}
	return nil
}

// expand returns the first n bits of an EWAH bitmap, and fails if any later one is set. Each marker
// word holds a bit, how many words are all that bit, and how many plain words follow.
func expand(words []byte, n int) ([]bool, error) {
	bits, at := make([]bool, n), int64(0)
	for plain := uint64(0); len(words) > 0; words = words[8:] {
		word := binary.BigEndian.Uint64(words)
		if plain > 0 {
			for i := range int64(64) {
				if word>>i&1 == 0 {
					continue
				}
				if at+i >= int64(n) {
					return nil, errDamaged
				}
				bits[at+i] = true
			}
			at, plain = at+64, plain-1
			continue
		}
		end := at + 64*int64(uint32(word>>1))
		for ; word&1 == 1 && at < end; at++ {
			if at >= int64(n) {
				return nil, errDamaged
			}
			bits[at] = true
		}
		at, plain = end, word>>33
	}
	return bits, nil
}

// merge applies own to shared. The first entries of own replace shared ones in order, and have
// no names. The rest are new.
func (s *split) merge(shared indexFile, own listing) (listing, error) {
	deleted, errDeleted := expand(s.deleted, len(shared.entries))
	replaced, errReplaced := expand(s.replaced, len(shared.entries))
	if errDeleted != nil || errReplaced != nil || shared.split != nil {
		return listing{}, errDamaged
	}
	all := listing{text: shared.text, entries: shared.entries[:0]}
	add := func(name []byte, like entry) {
		e := like
		e.start = uint32(len(all.text))
		e.end = e.start + uint32(len(name))
		all.text = append(append(all.text, name...), own.text[like.end:][:like.commitSize]...)
		all.entries = append(all.entries, e)
	}
	next := 0
	for i, e := range shared.entries {
		switch {
		case replaced[i] && next == len(own.entries):
			return listing{}, errDamaged
		case replaced[i]:
			add(shared.text[e.start:e.end], own.entries[next])
			next++
		case !deleted[i]:
			all.entries = append(all.entries, e)
		}
	}
	for ; next < len(own.entries); next++ {
		add(own.name(next), own.entries[next])
	}
	slices.SortFunc(all.entries, func(a, b entry) int {
		return bytes.Compare(all.text[a.start:a.end], all.text[b.start:b.end])
	})
	return all, nil
}
