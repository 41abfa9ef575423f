//go:build !linux

package fstest

import "errors"

// Exchange swaps two paths.
func Exchange(a, b string) { exchangeByRenames(a, b) }

// FilterOpenat2 needs Linux.
func FilterOpenat2(string) error { return errors.ErrUnsupported }
