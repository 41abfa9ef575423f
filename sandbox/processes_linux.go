//go:build linux && (amd64 || arm64)

package sandbox

import (
	"fmt"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// processes keeps each running program's folder in /proc open. The kernel would otherwise drop
// that folder when it needs memory, and make it anew without the program's grant.
type processes struct {
	mu      sync.Mutex
	folders []*os.File
}

func (p *processes) keep(pid int) {
	f, err := openPath(fmt.Sprint("/proc/", pid))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.folders = slices.DeleteFunc(p.folders, func(f *os.File) bool {
		ended := unix.Faccessat(int(f.Fd()), "stat", unix.F_OK, 0) != nil
		if ended {
			f.Close()
		}
		return ended
	})
	if err == nil {
		p.folders = append(p.folders, f)
	}
}

func (p *processes) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range p.folders {
		f.Close()
	}
	p.folders = nil
}
