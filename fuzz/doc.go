// Package fuzz is an escape suite for any code that reads a name beneath a
// directory. Give it your function, in your own tests:
//
//	func read(dir, name string) ([]byte, error) { ... }
//
//	func TestRead(t *testing.T) { fuzz.Test(t, read) }
//	func FuzzRead(f *testing.F) { fuzz.Fuzz(f, read) }
//
// Each case first proves that a plain open does reach the outside file, and is
// skipped if it does not. Everything happens in temporary directories.
//
// A race that is never lost is evidence, not proof. The suite covers reads only.
//
// This package's own tests hold the fuzz targets for the rest of beneath.
package fuzz
