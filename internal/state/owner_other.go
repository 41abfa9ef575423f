//go:build !unix

package state

import "io/fs"

// These platforms have no numeric owners, and os.Geteuid says -1.
func ownerOf(fs.FileInfo) owner { return owner{-1, -1} }

func mayWrite(string) error { return nil }
