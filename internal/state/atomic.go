package state

import (
	"io/fs"
	"os"
	"strings"
)

// writeAtomically leaves the whole old content or the whole new one, whenever it crashes.
// It stages data in dir with the mode perm, syncs it, renames it over name
// (one component) and syncs dir. prepare is given the staged file. check runs
// just before the rename, and its error abandons the write.
func writeAtomically(dir *os.Root, name string, data []byte, perm fs.FileMode, prepare func(*os.File), check func() error) error {
	staged, err := stage(dir, name, perm)
	if err != nil {
		return err
	}
	defer staged.Cleanup() //nolint:errcheck // the error that matters is returned below

	// The file was made with perm less the umask, so this only widens it to perm. A volume
	// that keeps no modes, such as CIFS or exFAT, refuses.
	_ = staged.Chmod(perm)
	prepare(staged.File)
	if _, err := staged.Write(data); err != nil {
		return err
	}
	// The slow sync goes first, to keep the check close to the rename.
	if err := staged.Sync(); err != nil {
		return err
	}
	if err := check(); err != nil {
		return err
	}
	if err := staged.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return syncDir(dir)
}

// isLeftover reports whether entry looks like a staged copy of name that a
// killed writer left behind: a dot, the name, and a random 63-bit number.
func isLeftover(name, entry string) bool {
	number, ok := strings.CutPrefix(entry, "."+name)
	return ok && len(number) >= 15 && strings.Trim(number, "0123456789") == ""
}
