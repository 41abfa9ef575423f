// Package scratch makes a private directory for one run of a program, and removes it whatever
// that program has left in it.
package scratch

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/beneath/beneath/internal/canon"
	"github.com/beneath/beneath/securefs"
)

// A Dir is a directory that only the user can enter.
type Dir struct {
	Path string // canonical
}

// New makes a Dir in parent.
func New(parent string) (*Dir, error) {
	parent, err := canon.Resolve(parent)
	if err != nil {
		return nil, err
	}
	path, err := os.MkdirTemp(parent, "beneath-")
	return &Dir{path}, err
}

// Sweep removes what is older than age from a parent that holds only Dirs. It gives up in silence.
func Sweep(parent string, age time.Duration) {
	entries, _ := os.ReadDir(parent)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > age {
			_ = (&Dir{filepath.Join(parent, e.Name())}).Remove()
		}
	}
}

// Remove removes d. It follows no link, and opens folders again that the program has closed.
func (d *Dir) Remove() error {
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
