//go:build !unix

package securefs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

const (
	separators = "/" + string(filepath.Separator)
	mustBeDir  = ""
	oNoWait    = 0
	oNoFollow  = 0
	oDirectory = 0
)

var errTwoDirs = fmt.Errorf("two directories under NoSymlinks on this platform: %w", errors.ErrUnsupported)

func openBelowUnreadable(string) (*os.Root, error) { return nil, syscall.EACCES }

func renameAt(*os.Root, string, *os.Root, string) error { return errTwoDirs }
func linkAt(*os.Root, string, *os.Root, string) error   { return errTwoDirs }
