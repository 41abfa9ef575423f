package canon

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// OneSpelling is whether a clean path with no links is already canonical.
// Here letter case, short names and trailing dots all give other spellings.
const OneSpelling = false

var errRemote = errors.New("link leads to a network or device path")

// MaybeLink reports whether a file of this mode can be a link. Go reports a
// junction as irregular and not as a directory.
func MaybeLink(mode fs.FileMode) bool {
	return mode&(fs.ModeSymlink|fs.ModeIrregular) != 0 && !mode.IsDir()
}

// Abs makes path absolute. Windows removes ".." before it follows links, so
// cleaning keeps the meaning.
func Abs(path string) (string, error) { return filepath.Abs(path) }

// trace needs no budget: each link is cleaned before anything is looked up.
func trace(abs string, _ int) (string, []string, error) {
	var links []string
	for {
		link, rest, err := firstLink(abs)
		if err != nil {
			return link, links, err
		}
		if link == "" {
			// No link is left, so this only settles the spelling.
			resolved, err := filepath.EvalSymlinks(abs)
			return resolved, links, err
		}
		parent, err := filepath.EvalSymlinks(filepath.Dir(link))
		if err != nil {
			return link, links, err
		}
		if links = append(links, filepath.Join(parent, filepath.Base(link))); len(links) > maxLinks {
			return link, links, syscall.ELOOP
		}
		target, err := os.Readlink(link)
		if err == nil {
			target, err = linkTarget(parent, target)
		}
		if err != nil {
			return link, links, err
		}
		abs = filepath.Join(target, rest)
	}
}

// firstLink splits abs after its first link. On failure link is the path that
// could not be examined.
func firstLink(abs string) (link, rest string, err error) {
	volume := filepath.VolumeName(abs)
	link, rest = volume+sep, strings.TrimPrefix(abs[len(volume):], sep)
	for rest != "" {
		var part string
		part, rest, _ = strings.Cut(rest, sep)
		link = Join(link, part)
		info, err := os.Lstat(link)
		if err != nil || MaybeLink(info.Mode()) {
			return link, rest, err
		}
	}
	return "", "", nil
}

// linkTarget makes the target of a link in dir absolute. Merely looking at
// another host's share would contact that host, so it is refused unread.
func linkTarget(dir, target string) (string, error) {
	here, volume := filepath.VolumeName(dir), filepath.VolumeName(target)
	switch {
	case volume == "" && rooted(target):
		return here + filepath.Clean(target), nil
	case volume == "":
		return filepath.Join(dir, target), nil
	case filepath.IsAbs(target) && (len(volume) == len("C:") || strings.EqualFold(volume, here)):
		return filepath.Clean(target), nil
	}
	return "", errRemote
}
