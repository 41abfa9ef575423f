//go:build !unix

package escape

import "errors"

func mkfifo(string) error { return errors.ErrUnsupported }
