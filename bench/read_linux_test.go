package bench

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	securejoin "github.com/cyphar/filepath-securejoin"
	pathrs "github.com/cyphar/filepath-securejoin/pathrs-lite"
	"golang.org/x/sys/unix"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
)

const fileSize = 4096

type reader struct {
	name string
	read func() ([]byte, error)
}

func measure(b *testing.B, readers ...reader) {
	for _, r := range readers {
		b.Run("by="+r.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if data, err := r.read(); len(data) != fileSize {
					b.Fatal(len(data), err)
				}
			}
		})
	}
}

// floor is the least that a confined read can do: openat2, fstat, read, close.
func floor(dir int, name string) ([]byte, error) {
	fd, err := unix.Openat2(dir, name, &unix.OpenHow{Flags: unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH})
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return nil, err
	}
	data := make([]byte, st.Size)
	n, err := unix.Read(fd, data)
	return data[:max(n, 0)], err
}

func viaPathrs(dir *os.File, name string) ([]byte, error) {
	handle, err := pathrs.OpenatInRoot(dir, name)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	f, err := pathrs.Reopen(handle, unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := make([]byte, fileSize)
	n, err := io.ReadFull(f, data)
	return data[:n], err
}

func BenchmarkRead(b *testing.B) {
	for _, depth := range []int{2, 8} {
		b.Run(fmt.Sprint("depth=", depth), func(b *testing.B) {
			name := strings.Repeat("dir/", depth-1) + "file"
			dir := fstest.Tree(b, name+"="+strings.Repeat("x", fileSize))
			file, errFile := os.Open(dir)
			osRoot, errOS := os.OpenRoot(dir)
			root, errRoot := securefs.OpenRoot(dir, securefs.RequireOpenat2())
			portable, errPortable := securefs.OpenRoot(dir, securefs.Portable())
			fstest.Must(b, errors.Join(errFile, errOS, errRoot, errPortable))
			defer func() { fstest.Must(b, errors.Join(file.Close(), osRoot.Close(), root.Close(), portable.Close())) }()
			fd, path := int(file.Fd()), filepath.Join(dir, name)
			set := func(members int) func() ([]byte, error) {
				dirs := []string{dir}
				for i := 1; i < members; i++ {
					dirs = append(dirs, fmt.Sprint(dir, "-", i))
					fstest.Must(b, os.Mkdir(dirs[i], 0o755))
				}
				s, err := securefs.NewSet(dirs)
				fstest.Must(b, err)
				return func() ([]byte, error) { data, _, err := s.ReadFile(path); return data, err }
			}
			measure(b,
				reader{"floor", func() ([]byte, error) { return floor(fd, name) }},
				reader{"Root", func() ([]byte, error) { return root.ReadFile(name) }},
				reader{"Set1", set(1)},
				reader{"Set1000", set(1000)},
				reader{"portable", func() ([]byte, error) { return portable.ReadFile(name) }},
				reader{"os.ReadFile", func() ([]byte, error) { return os.ReadFile(path) }},
				reader{"os.Root", func() ([]byte, error) { return osRoot.ReadFile(name) }},
				reader{"SecureJoin", func() ([]byte, error) {
					joined, _ := securejoin.SecureJoin(dir, name)
					return os.ReadFile(joined)
				}},
				reader{"pathrs-lite", func() ([]byte, error) { return viaPathrs(file, name) }},
			)
		})
	}
}
