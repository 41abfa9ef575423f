package securefs

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/beneath/beneath/internal/stamp"
)

// This file picks the back end for each primitive and holds the checks that
// both share. The only answer of the kernel that leads to the portable back
// end is errNoOpenat2.

// A handle is an open file and what fstat said of it. The openat2 back end
// leaves file nil and uses fd, which spares ReadFile the cost of an os.File.
type handle struct {
	file  *os.File
	fd    int
	mode  fs.FileMode
	stamp stamp.Stamp // holds the size
	links uint64
}

func (r *Root) open(name string, flag int, perm fs.FileMode) (handle, error) {
	h, err := r.fd.open(r.cfg, name, flag, perm)
	if r.fallBack(&err) {
		h, err = r.portableOpen(name, flag, perm)
	}
	if err != nil {
		return handle{}, err
	}
	switch {
	case h.mode.IsDir():
		return h, nil
	case !h.mode.IsRegular():
		err = ErrNotRegular
	case r.cfg.noHardLinks && h.links > 1:
		err = ErrHardLink
	default:
		return h, nil
	}
	h.close()
	return handle{}, err
}

func (r *Root) stat(name string, follow bool) (fs.FileInfo, error) {
	info, err := r.fd.stat(r.cfg, name, follow)
	if r.fallBack(&err) {
		return r.portableStat(name, follow)
	}
	return info, err
}

// openDir returns a new os.Root for a directory beneath r.
func (r *Root) openDir(name string) (*os.Root, error) {
	h, err := r.fd.open(r.cfg, name, oDirectory, 0)
	if r.fallBack(&err) {
		return r.portableOpenDir(name)
	}
	if err != nil {
		return nil, err
	}
	return r.sameDir(name, h)
}

// fallBack reports whether *err asks for the portable back end and that is
// permitted and ready. If not, *err holds the outcome.
func (r *Root) fallBack(err *error) bool {
	if *err != errNoOpenat2 || r.cfg.requireOpenat2 { //nolint:errorlint // never wrapped
		return false
	}
	*err = r.needOS()
	return *err == nil
}

// needOS gives a Set's member, which starts with only a descriptor, an os.Root
// for the same directory.
func (r *Root) needOS() error {
	if r.os != nil {
		return nil
	}
	dir, err := openOSRoot(r.name)
	if err != nil {
		return err
	}
	if err := sameAs(dir, r.fd.is); err != nil {
		return err
	}
	r.os = dir
	return nil
}

// sameDir opens, through os.Root, the directory that the kernel opened as h.
// It closes h.
func (r *Root) sameDir(name string, h handle) (*os.Root, error) {
	defer h.close()
	if err := r.needOS(); err != nil {
		return nil, err
	}
	dir, err := r.portableOpenDir(name)
	if err != nil {
		return nil, err
	}
	return dir, sameAs(dir, h.is)
}

// sameDirFile is sameDir for a file. Only a directory that os.Root opened stats
// its entries by descriptor.
func (r *Root) sameDirFile(name string, h handle) (*os.File, error) {
	defer h.close()
	if err := r.needOS(); err != nil {
		return nil, err
	}
	again, err := r.portableOpen(name, os.O_RDONLY|oDirectory, 0)
	if err != nil {
		return nil, err
	}
	if info, err := again.file.Stat(); err != nil || !h.is(info) {
		again.close()
		return nil, errSwapped
	}
	return again.file, nil
}

// sameAs closes dir and fails unless is recognises it.
func sameAs(dir *os.Root, is func(fs.FileInfo) bool) error {
	info, err := dir.Stat(".")
	if err == nil && !is(info) {
		err = errSwapped
	}
	if err != nil {
		dir.Close()
	}
	return err
}

// readAll reads h to its end. The limit holds for a growing file too.
func (h handle) readAll(limit int64) ([]byte, error) {
	limit = min(limit, math.MaxInt-1)
	if h.mode.IsDir() {
		return nil, errIsDir
	}
	if h.size() > limit {
		return nil, tooLarge(limit, "bytes")
	}
	// The spare byte lets one short read prove the end of the file.
	data := make([]byte, 0, h.size()+1)
	for {
		n, err := h.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		switch size := int64(len(data)); {
		case size > limit:
			return nil, tooLarge(limit, "bytes")
		case errors.Is(err, io.EOF), err == nil && size == h.size():
			return data, nil
		case err != nil:
			return nil, err
		case len(data) == cap(data):
			data = slices.Grow(data, 512)
		}
	}
}

func (h handle) size() int64 { return h.stamp.Size() }

func (h handle) Read(p []byte) (int, error) {
	if h.file != nil {
		return h.file.Read(p)
	}
	return h.rawRead(p)
}

func (h handle) close() {
	if h.file != nil {
		h.file.Close()
	} else {
		h.rawClose()
	}
}

// toFile hands the descriptor over to an os.File.
func (h handle) toFile(name string, flag int) *os.File {
	if h.file != nil {
		return h.file
	}
	return h.rawToFile(name, flag)
}
