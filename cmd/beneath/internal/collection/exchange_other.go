//go:build !linux

package collection

import "errors"

func exchange(_, _ string) error { return errors.ErrUnsupported }
