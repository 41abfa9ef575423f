package inventory

import (
	"runtime"
)

// hasExecutableBits reports whether the volume keeps that bit. One that does not shows it
// on every file, or on none. The lock's recorded bits are then kept, and not compared.
func (w *walk) hasExecutableBits() bool {
	if runtime.GOOS == "windows" {
		return false
	}
	// Neither Git nor beneath sets the bit on these. A commit cannot reach the first two.
	for _, name := range []string{".git", ".git/HEAD", w.OwnFile} {
		e, err := w.op.Look(w.abs(name))
		if err == nil && e.Info.Mode().IsRegular() && e.Info.Mode()&0o100 != 0 {
			return false
		}
		if err == nil && !e.Info.IsDir() {
			break
		}
	}
	for _, s := range w.found.Skills {
		if len(s.Executable) > 0 {
			return true
		}
	}
	return !mayHideBits(w.top.Real)
}
