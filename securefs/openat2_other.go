//go:build !linux || android

package securefs

import (
	"io/fs"
	"os"
)

const hasOpenat2 = false

// descriptor sends every call to the portable back end.
type descriptor struct{}

func (*descriptor) adopt(*os.Root) error                { return nil }
func (*descriptor) openCanonical(*config, string) error { return errNoOpenat2 }
func (*descriptor) close()                              {}
func (*descriptor) is(fs.FileInfo) bool                 { return false }

func (*descriptor) open(*config, string, int, fs.FileMode) (handle, error) {
	return handle{}, errNoOpenat2
}

func (*descriptor) stat(*config, string, bool) (fs.FileInfo, error) { return nil, errNoOpenat2 }

func (*config) probe() bool { return false }

// A handle always has a file here.
func (handle) is(fs.FileInfo) bool            { return false }
func (handle) rawRead([]byte) (int, error)    { return 0, errNoOpenat2 }
func (handle) rawClose()                      {}
func (handle) rawToFile(string, int) *os.File { return nil }
