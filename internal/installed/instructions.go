package installed

import (
	"path/filepath"
	"slices"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
)

// Instructions are the instruction files that a client's settings name, or that it finds by a pattern.
type Instructions struct {
	First     []Name // in each folder, before the client's usual names
	Replaces  bool   // or in their place
	Fallbacks []Name // in each folder that has none of those
	Patterns  []Name // from each folder; "*" stands for part of a name, and "**" for any folders

	Problems []problem.Error
}

// A Name is a path with forward slashes. The gate decides what it may lead to.
type Name struct {
	Path string
	By   string // the project's file that gives it, or "" for the user or the client
}

// Names returns each path as given by one file.
func Names(by string, given []string) (names []Name) {
	for _, path := range given {
		if path != "" {
			names = append(names, Name{filepath.ToSlash(path), by})
		}
	}
	return names
}

// ReadInstructions returns what a client's own function finds. That may be nil.
func ReadInstructions(read func(*Reader) Instructions, at Place) (found Instructions) {
	r := &Reader{at, new(Setup)}
	if read != nil {
		found = read(r)
	}
	found.Problems = r.Problems
	return found
}

// CheckNames notes the error of a file that may name instructions, if there is one.
func (r *Reader) CheckNames(path string, err error) {
	if err != nil {
		r.Note(path, err, "any instruction files that it names are left out")
	}
}

// UsersNaming decodes a file in the client's own folder, for the names in it.
func UsersNaming[T any](r *Reader, name string) (value T) {
	if r.Own == "" {
		return value
	}
	path := filepath.Join(r.Own, name)
	value, err := ReadOwn[T](path)
	r.CheckNames(path, err)
	return value
}

// ProjectsNaming is UsersNaming for a file in a folder of the project. It also returns the file's path.
func ProjectsNaming[T any](r *Reader, dir, name string) (value T, path string) {
	path = filepath.Join(dir, filepath.FromSlash(name))
	value, _, err := ReadFenced[T](r, r.Project, path)
	r.CheckNames(path, err)
	return value, path
}

// Folders returns the project's top and each folder below it, down to the working directory.
func (p Place) Folders() (dirs []string) {
	for dir := p.Dir; p.Project != "" && paths.Within(p.Project, dir); dir = paths.Parent(dir) {
		dirs = append(dirs, dir)
	}
	slices.Reverse(dirs)
	return dirs
}
