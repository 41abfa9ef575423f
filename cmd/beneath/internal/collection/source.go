package collection

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/beneath/beneath/archive"
	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/unpack"
)

// A Source is where a collection comes from.
type Source struct {
	Kind Kind   `json:"kind"`
	At   string `json:"at"` // an absolute path, or a URL
	Ref  string `json:"ref,omitempty"`
}

// A Kind is a way to get a collection.
type Kind string

// The kinds.
const (
	FromFolder  Kind = "folder"
	FromArchive Kind = "archive"
	FromGit     Kind = "git"
)

var (
	gitURL        = lazy.Regexp(`^((https?|ssh|git|file)://|\w[\w.-]*@\w[\w.-]*:)[^\s-]\S*$`)
	ownerAndRepo  = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9-]*/\w[\w.-]*$`)
	refName       = lazy.Regexp(`^\w[\w./@+-]*$`)
	archiveEnding = lazy.Regexp(`(?i)\.(zip|skill|tgz|tar(\.\w+)?)$`)
	password      = lazy.Regexp(`^(https?://)[^/]*@`)
)

// ParseSource tells what the user means. A path that exists comes first.
func (s *Shelf) ParseSource(typed, ref string) (Source, error) {
	if ref != "" && !refName().MatchString(ref) {
		return Source{}, text.Errorf("--ref %q is no branch, tag or commit: %w", ref, fs.ErrInvalid)
	}
	at := paths.ExpandHome(typed, s.Home)
	info, err := os.Stat(at)
	switch {
	case err == nil:
	case gitURL().MatchString(typed) && archiveEnding().MatchString(typed):
		return Source{}, errors.New("beneath fetches only with Git; download the archive, and add that file")
	case gitURL().MatchString(typed):
		return Source{FromGit, typed, ref}, nil
	case ownerAndRepo().MatchString(typed) && paths.Absent(lookAt(path.Dir(typed))):
		return Source{FromGit, "https://github.com/" + typed, ref}, nil
	default:
		return Source{}, text.Errorf("%q is no folder, archive, Git URL or owner/repo: %w", Source{At: typed}.String(), paths.Cause(err))
	}
	abs, err := paths.FromHere(at)
	if strings.Contains(abs, "..") && err == nil { // which cleaning could take past a link
		abs, err = s.resolve(abs)
	}
	src := Source{FromFolder, filepath.Clean(abs), ref}
	switch {
	case !info.IsDir() && ref != "":
		return src, fmt.Errorf("an archive has no --ref: %w", fs.ErrInvalid)
	case !info.IsDir():
		src.Kind = FromArchive
	case ref != "" && !isBare(abs) && lookAt(filepath.Join(abs, ".git")) != nil:
		return src, text.Errorf("--ref needs the top of a repository, and %q is none; name the top, and choose with --skill: %w", typed, fs.ErrInvalid)
	case ref != "" || isBare(abs):
		src.Kind = FromGit
	}
	return src, err
}

func lookAt(path string) error {
	_, err := os.Lstat(path)
	return err
}

func isBare(dir string) bool {
	return paths.IsRepository(func(name string) (exists, isFolder bool) {
		info, err := os.Lstat(filepath.Join(dir, name))
		return err == nil, err == nil && info.IsDir()
	})
}

// String returns the source without any token in its URL.
func (src Source) String() string { return password().ReplaceAllString(src.At, "$1") }

// name returns what a collection from the source is called.
func (src Source) name() string {
	parts := strings.FieldsFunc(src.At, func(r rune) bool { return r == '/' || r == ':' || r == filepath.Separator })
	for i := len(parts) - 1; i >= 0; i-- {
		name := strings.TrimSuffix(parts[i], ".git")
		if src.Kind == FromArchive {
			name = archiveEnding().ReplaceAllString(name, "")
		}
		if name = slug(name); name != "" {
			return name
		}
	}
	return ""
}

var unplain = lazy.Regexp(`[^\pL\pN._-]+`)

// slug returns a plain name that is like s, or "".
func slug(s string) string {
	if s = strings.Trim(unplain().ReplaceAllString(s, "-"), "._-"); plainName().MatchString(s) {
		return s
	}
	return ""
}

// resolve returns where a path of the user's leads.
//
// Invariant: no link that a checkout ships takes it out of that checkout.
func (s *Shelf) resolve(abs string) (string, error) {
	route, err := paths.Trace(abs)
	if err != nil {
		return "", err
	}
	if link := (&checkout.Finder{Home: s.Home}).Leaving(route); link != "" {
		return "", text.Errorf("%q is a link that leaves the checkout which ships it; name its target, if you mean that: %w", link, securefs.ErrEscape)
	}
	return route.Real, nil
}

// fetch copies a source with the builder, and returns its commit if it has one. scratch is a private folder.
func (s *Shelf) fetch(ctx context.Context, src Source, b *builder, scratch string) (commit string, err error) {
	at := src.At
	if filepath.IsAbs(at) {
		if at, err = s.resolve(at); err != nil {
			return "", err
		}
		if s.isShut(at) {
			if err := b.root.Chmod(".", 0o700); err != nil {
				return "", err
			}
		}
	}
	switch src.Kind {
	case FromGit:
		return fetchGit(ctx, at, src.Ref, b, filepath.Join(scratch, "git"))
	case FromArchive:
		return "", s.fetchArchive(ctx, at, b, filepath.Join(scratch, "unpacked"))
	case FromFolder:
		if state.ExposesHome(at, s.Home) || paths.Within(at, scratch) || paths.Within(filepath.Dir(s.dirOf("any")), at) {
			return "", text.Errorf("%q holds your home or your collections, or is one of those; name a folder of its own", at)
		}
		return "", b.copyFolder(ctx, at, newGitRules(s.Home, at))
	}
	return "", text.Errorf("its source is of the unknown kind %q", src.Kind)
}

// isShut reports whether other users cannot reach a canonical path, though they may reach the shelf.
func (s *Shelf) isShut(at string) bool {
	for ; !paths.Within(at, s.dirOf("any")) && at != filepath.Dir(at); at = filepath.Dir(at) {
		if info, err := os.Stat(at); err != nil || info.Mode()&0o005 == 0 {
			return true
		}
	}
	return false
}

func (s *Shelf) fetchArchive(ctx context.Context, file string, b *builder, dir string) error {
	set, err := securefs.NewCanonicalSet([]string{filepath.Dir(file)}, securefs.MaxFileSize(maxSize))
	if err != nil {
		return err
	}
	f, _, err := set.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	summary, err := unpack.Extract(ctx, f, dir, archive.Options{
		SkipUnsafe: true, MaxEntries: 4 * maxFiles, MaxSize: maxSize,
		Progress: func(so archive.Summary) { s.Progress(fmt.Sprint("Entries unpacked: ", so.Entries)) },
		Hook: func(e *archive.Entry) error {
			if strings.HasPrefix(path.Clean(e.Name)+"/", "__MACOSX/") || strings.HasPrefix(path.Base(e.Name), "._") || isLitter(path.Base(e.Name)) {
				return archive.SkipEntry
			}
			return nil
		},
	})
	if err != nil {
		return text.Errorf("%q: %w", file, err)
	}
	for _, skipped := range summary.Skipped {
		b.leaveOut(skipped.Name, skipped.Err.Error())
	}
	// A folder around all else has a name that changes with each release.
	if entries, _ := os.ReadDir(dir); len(entries) == 1 && entries[0].IsDir() {
		dir, b.top = filepath.Join(dir, entries[0].Name()), entries[0].Name()
	}
	return b.copyFolder(ctx, dir, nil)
}
