package state

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// pending is the counterpart of renameio.PendingFile, which Windows lacks.
type pending struct {
	*os.File
	dir          *os.Root
	staged, name string
}

func stage(dir *os.Root, name string, perm fs.FileMode) (*pending, error) {
	staged := fmt.Sprintf(".%s%019d", name, rand.Int64())
	f, err := dir.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return nil, err
	}
	return &pending{f, dir, staged, name}, nil
}

func (p *pending) Cleanup() error {
	_ = p.Close() // already closed after a replace
	return p.dir.Remove(p.staged)
}

func (p *pending) CloseAtomicallyReplace() error {
	if err := errors.Join(p.Sync(), p.Close()); err != nil {
		return err
	}
	// A reader or a virus scanner that has the target open blocks the rename.
	for deadline := time.Now().Add(2 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		err := p.dir.Rename(p.staged, p.name)
		busy := errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
		if !busy || time.Now().After(deadline) {
			return err
		}
	}
}

// syncDir does nothing: a directory opened for reading cannot be flushed.
func syncDir(*os.Root) error { return nil }
