//go:build !unix && !windows

package securefs

import (
	"errors"
	"io/fs"
	"os"
)

const countsLinks = false

func linkCount(*os.File, fs.FileInfo) (uint64, error) { return 0, errors.ErrUnsupported }
