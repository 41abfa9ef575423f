//go:build !windows && (!unix || aix)

package state

import (
	"errors"
	"os"
)

func tryLock(*os.File) (bool, error) { return false, errors.ErrUnsupported }
func release(*os.File)               {}
func busy(error) bool                { return false }
