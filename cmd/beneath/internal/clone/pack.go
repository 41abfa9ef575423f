package clone

import (
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
)

// A pack is a file of Git's objects on their way in or out. It lies where no program can change it.
type pack struct{ *os.File }

func (p *pack) reader() io.Reader { return io.NewSectionReader(p, 0, math.MaxInt64) }

// withPack calls write and then read with a new pack, and removes that.
func (c *Clone) withPack(write, read func(*pack) error) error {
	dir := filepath.Join(c.folder, "transfer")
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // the next transfer tries again
	f, err := os.Create(filepath.Join(dir, "objects.pack"))
	if err != nil {
		return err
	}
	defer f.Close()
	if err := write(&pack{f}); err != nil {
		return err
	}
	return read(&pack{f})
}
