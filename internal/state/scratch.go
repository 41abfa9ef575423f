package state

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/securefs"
)

// A Scratch is a private directory for one run of a program.
type Scratch struct {
	Path string // canonical
}

// NewScratch makes a Scratch in parent.
func NewScratch(parent string) (*Scratch, error) {
	parent, err := paths.Resolve(parent)
	if err != nil {
		return nil, err
	}
	path, err := os.MkdirTemp(parent, "beneath-")
	return &Scratch{path}, err
}

// SweepScratch removes what is older than age from a parent that holds only Scratch directories. It gives up in silence.
func SweepScratch(parent string, age time.Duration) {
	entries, _ := os.ReadDir(parent)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > age {
			_ = (&Scratch{filepath.Join(parent, e.Name())}).Remove()
		}
	}
}

// Remove removes d. It follows no link, and opens folders again that the program has closed.
func (d *Scratch) Remove() error {
	if os.RemoveAll(d.Path) == nil {
		return nil
	}
	parent, err := securefs.OpenRoot(filepath.Dir(d.Path), securefs.NoSymlinks())
	if err != nil {
		return err
	}
	defer parent.Close()
	// A walk visits a folder before it lists it. Whatever still fails shows in the removal.
	_ = fs.WalkDir(parent.FS(), filepath.Base(d.Path), func(name string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() {
			_ = parent.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(d.Path)
}
