// Package state knows where the user's home and profile are, and keeps the files there: it reads
// them, and rewrites them atomically under a lock. They live where the user chose, so links are
// followed.
package state

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/beneath/beneath/internal/paths"

	"github.com/beneath/beneath/securefs"
)

// MaxSize is the largest state file that is read or written.
const MaxSize = 16 << 20

const maxAttempts = 5

// ErrNewer reports a state file of a format that this release does not know.
var ErrNewer = errors.New("use a later release")

var (
	errDangling = errors.New("is or lies behind a link whose target is missing")
	errConflict = errors.New("another program keeps changing it")
	errReadOnly = errors.New("is read-only")
)

// Read returns the content of a regular file, or nil if there is none. A
// dangling link is an error, since the file that was meant cannot be read.
func Read(path string) ([]byte, error) {
	data, err := read(path)
	if err != nil {
		return nil, failure(path, err)
	}
	return data, nil
}

func read(path string) ([]byte, error) {
	for attempt := 1; ; attempt++ {
		target, err := locate(path)
		if target == "" {
			return nil, err
		}
		set, err := securefs.NewCanonicalSet([]string{filepath.Dir(target)}, securefs.MaxFileSize(MaxSize))
		if err != nil {
			return nil, err
		}
		data, _, err := set.ReadFile(target)
		if !busy(err) || attempt == 100 {
			return data, err
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// Absent reports whether there is simply no file at path. One behind a broken link is not absent.
func Absent(path string) bool {
	target, err := locate(path)
	return target == "" && err == nil
}

// locate returns where path leads, or "" if it is simply absent.
func locate(path string) (string, error) {
	target, err := paths.Resolve(path)
	if !errors.Is(err, fs.ErrNotExist) {
		if err != nil {
			return "", err
		}
		return target, nil
	}
	// The nearest name that exists must be a directory that can be reached.
	for near := filepath.Clean(path); near != ""; near = paths.Parent(near) {
		if _, err := os.Lstat(near); err == nil {
			if _, err := paths.Resolve(near); err != nil {
				return "", errDangling
			}
			break
		}
	}
	return "", nil
}

// A Change maps the file's content (nil if absent), or the error that reading
// it gave, to the new content. It returns nil to leave the file alone, and may
// be called again if another program got in between.
type Change func(old []byte, readErr error) ([]byte, error)

// Update applies change under a lock that holds across processes. If path is a
// link its target is written. A new file gets mode 0600; so does an existing
// one if private is set.
func Update(path string, private bool, change Change) error {
	// A change that does nothing must not need a directory or a lock.
	old, unreadable := Read(path)
	if old == nil && unreadable == nil {
		if data, err := change(nil, nil); data == nil {
			return err
		}
		if err := MkdirAll(filepath.Dir(path)); err != nil {
			return err
		}
	}
	unlock, err := lock(LockFile(path), lockTimeout)
	if err != nil {
		return cmp.Or(unreadable, fmt.Errorf("lock %w", err))
	}
	defer unlock()
	for attempt := 1; ; attempt++ {
		old, readErr := Read(path)
		data, err := change(old, readErr)
		if err != nil || data == nil {
			return err
		}
		err = replace(path, data, private, func() error {
			// deepagents-code and editors take no lock.
			now, err := Read(path)
			if (err == nil) != (readErr == nil) || !bytes.Equal(now, old) {
				return errConflict
			}
			return nil
		})
		if err == nil {
			return nil
		}
		if !errors.Is(err, errConflict) || attempt == maxAttempts {
			return fmt.Errorf("write %w", failure(path, err))
		}
	}
}

// mkdirDurable is os.MkdirAll, and syncs the parent of each directory it makes.
func mkdirDurable(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || paths.Parent(dir) == "" {
		return err
	}
	if err := mkdirDurable(filepath.Dir(dir)); err != nil {
		return err
	}
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer parent.Close()
	if err = parent.Mkdir(filepath.Base(dir), 0o700); err == nil {
		err = handOverDir(filepath.Dir(dir), filepath.Base(dir))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(parent)
}

// handOverDir gives a new directory to its parent's owner, and follows no link to it.
func handOverDir(parent, name string) error {
	root, err := securefs.OpenRoot(parent, securefs.NoSymlinks())
	if err != nil {
		return err
	}
	defer root.Close()
	like, err := root.Stat(".")
	if err != nil {
		return err
	}
	made, err := root.Open(name + "/")
	if err != nil {
		return err
	}
	handOver(made, like)
	return made.Close()
}

// Replaceable reports whether an [Update] that ignores the content of path could succeed.
func Replaceable(path string) bool {
	target, err := locate(path)
	info, errStat := os.Stat(target)
	return cmp.Or(err, errStat, CheckLock(path), mayWrite(filepath.Dir(target))) == nil && info.Mode().IsRegular() && info.Mode()&0o200 != 0
}

func replace(path string, data []byte, private bool, unchanged func() error) error {
	if len(data) > MaxSize {
		return fmt.Errorf("%w: the limit is %d bytes", securefs.ErrTooLarge, MaxSize)
	}
	target, err := locate(path)
	if err != nil {
		return err
	}
	if target == "" {
		target = path
	}
	dir, err := os.OpenRoot(filepath.Dir(target))
	if err != nil {
		return err
	}
	defer dir.Close()
	name, perm := filepath.Base(target), fs.FileMode(0o600)
	heir, err := dir.Stat(".") // whose the new file is to be
	if err != nil {
		return err
	}
	if info, err := dir.Lstat(name); err == nil {
		if ownerOf(info).uid != 0 {
			heir = info
		}
		switch {
		case !info.Mode().IsRegular():
			return securefs.ErrNotRegular
		case info.Mode()&0o200 == 0:
			return fmt.Errorf("%s %w", target, errReadOnly)
		case !private:
			perm = info.Mode().Perm()
		}
	}
	sweep(dir, name)
	return writeAtomically(dir, name, data, perm, func(staged *os.File) { handOver(staged, heir) }, unchanged)
}

// sweep removes what killed writers staged. The lock shows that none is alive.
func sweep(dir *os.Root, name string) {
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for _, e := range entries {
		if isLeftover(name, e.Name()) {
			_ = dir.Remove(e.Name()) // litter is no reason to fail a write
		}
	}
}

// MkdirAll makes a private folder of the user's, with its parents.
func MkdirAll(dir string) error {
	if err := mkdirDurable(dir); err != nil {
		return fmt.Errorf("make %w", failure(dir, err))
	}
	return nil
}
