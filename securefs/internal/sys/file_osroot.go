//go:build !(linux || darwin || freebsd || netbsd || openbsd) || osroot

package sys

import (
	"io/fs"
	"os"
)

// OPath is missing here.
var OPath = 0

// A File is an open file.
type File struct {
	Status
	file *os.File
	info fs.FileInfo
}

func (d Dir) adopt(file *os.File, err error) (File, error) {
	if err != nil {
		return File{}, d.explain(err)
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return File{}, err
	}
	return File{Status{info.Mode().Type(), info.Size(), linkCount(file, info)}, file, info}, nil
}

// Is reports whether info describes f.
func (f File) Is(info fs.FileInfo) bool { return os.SameFile(f.info, info) }

// Same reports whether f and other are one file.
func (f File) Same(other File) bool { return f.Is(other.info) }

// Path is like [Dir.Path].
func (File) Path() (string, bool) { return "", false }

// Close releases f.
func (f File) Close() error { return f.file.Close() }

func (f File) Read(p []byte) (int, error) { return f.file.Read(p) }

// WriteAll writes all of p.
func (f File) WriteAll(p []byte) error {
	_, err := f.file.Write(p)
	return err
}

// Truncate empties a file that is open for writing.
func (f File) Truncate() error { return f.file.Truncate(0) }

// Export hands f over. It has the name that package os gave it.
func (f File) Export(string, int) *os.File { return f.file }

// Info describes f as it was when it was opened.
func (f File) Info(string) fs.FileInfo { return f.info }

// Listing is Export. A directory from an os.Root describes its entries by handle.
func (f File) Listing(string) *os.File { return f.file }
