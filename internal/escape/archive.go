package escape

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"
)

// Time is the time of each entry of an archive.
var Time = time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)

// Mode returns the mode that an archive gives e. It differs from what [Make] gives, so that a
// change of mode shows.
func (e Entry) Mode() fs.FileMode {
	return map[Type]fs.FileMode{Dir: fs.ModeDir | 0o700, File: 0o600, SoftLink: fs.ModeSymlink | 0o777, HardLink: 0o600, FIFO: fs.ModeNamedPipe | 0o600}[e.Type]
}

// MakeTar returns a tar of the entries, in their order and with their names as they are.
func MakeTar(entries ...string) ([]byte, error) {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, entry := range entries {
		e := Parse(entry)
		h := &tar.Header{Name: e.Name, Linkname: e.Text, Mode: int64(e.Mode().Perm()), ModTime: Time}
		h.Typeflag = map[Type]byte{Dir: tar.TypeDir, File: tar.TypeReg, SoftLink: tar.TypeSymlink, HardLink: tar.TypeLink, FIFO: tar.TypeFifo}[e.Type]
		if e.Type == File {
			h.Linkname, h.Size = "", int64(len(e.Text))
		}
		if err := w.WriteHeader(h); err != nil {
			return nil, err
		}
		if _, err := io.WriteString(w, e.Text[:h.Size]); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return b.Bytes(), err
}

// MakeZip is like [MakeTar].
func MakeZip(entries ...string) ([]byte, error) {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, entry := range entries {
		e := Parse(entry)
		if e.Type == HardLink {
			return nil, fmt.Errorf("a zip holds no hard links: %w", errors.ErrUnsupported)
		}
		h := &zip.FileHeader{Name: e.Name, Modified: Time}
		h.SetMode(e.Mode())
		body, err := w.CreateHeader(h)
		if err != nil {
			return nil, err
		}
		if _, err := io.WriteString(body, e.Text); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return b.Bytes(), err
}
