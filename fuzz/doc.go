// Package fuzz tests whether your code can be led out of a directory. It is for any function that
// reads, lists, writes, removes or extracts files. Call it from your own tests:
//
//	func TestRead(t *testing.T)   { fuzz.TestRead(t, read) }
//	func TestList(t *testing.T)   { fuzz.TestList(t, list) }
//	func TestWrite(t *testing.T)  { fuzz.TestWrite(t, write) }
//	func TestRemove(t *testing.T) { fuzz.TestRemove(t, remove) }
//	func TestUntar(t *testing.T)  { fuzz.TestTar(t, untar) }
//	func TestUnzip(t *testing.T)  { fuzz.TestZip(t, unzip) }
//	func FuzzRead(f *testing.F)   { fuzz.Fuzz(f, read) }
//
// Each case gives the function a hostile name, tree or archive in a temporary directory. The case
// fails if anything outside that directory is created, changed or removed, or is quoted in the
// result or the error. To refuse, return an error. That passes every case but the two harmless
// ones, which must succeed.
//
// # Limits
//
// Your function is not confined. The names are safe only relative to the directory that it is given.
// So a function that changes files must pass a harmless case before it gets a hostile one.
//
// A case is skipped if even a naive function cannot escape through it, as on a system without links.
// Passing a race is evidence, not proof.
//
// The command "beneath probe" runs the same cases on a program in any language.
package fuzz
