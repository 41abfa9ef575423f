package agent

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/confined"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/settings"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/securefs"
)

// All in a private home is the agent's, and so a stranger's.
//
// Invariant: this process reaches it only through a Root that follows no link, and replaces there only
// links and the files that the user's settings stand for.

const maxHomeFile = 64 << 20

func openHome(profile state.Profile, t state.Tenant) (*securefs.Root, error) {
	dir, _, err := profile.KeptHome(t, "") // no pin changes, so there is no former one to name
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(dir, 0o700); err != nil { // the program may have closed it
		return nil, err
	}
	return securefs.OpenRoot(dir, securefs.NoSymlinks(), securefs.MaxFileSize(maxHomeFile))
}

// placedFile lists what was put in the home last time, so that what the user has removed goes too.
const placedFile = ".beneath-placed.json"

// Furnish fills the home. It also links each of the absolute paths that lies in the user's home, so that "~" finds it.
func (s *Stay) Furnish(gitSettings string, visible []string) error {
	s.Files[".config/git/config"] = []byte(gitSettings)
	for _, abs := range visible {
		if rel, inHome := paths.Rel(s.Home, abs); inHome && filepath.IsLocal(rel) && rel != "." {
			s.Links[filepath.ToSlash(rel)] = abs
		}
	}
	if err := s.collectSignIns(); err != nil {
		return err
	}
	own := slices.Concat(slices.Collect(maps.Keys(s.Files)), slices.Collect(maps.Keys(s.SignIns)))
	links := s.linksBeside(own)
	for at, file := range s.SignIns {
		links[at] = filepath.Join(s.SignInDir, file.Name)
	}
	placed := slices.Concat(slices.Sorted(maps.Keys(s.Files)), slices.Sorted(maps.Keys(links)))
	var before []string
	if raw, _ := s.home.ReadFile(placedFile); json.Unmarshal(raw, &before) == nil {
		for _, name := range before {
			if !slices.Contains(placed, name) {
				_ = s.home.Remove(name) // it may have gone
			}
		}
	}
	var errs []error
	for name, content := range s.Files {
		errs = append(errs, s.putFile(name, content))
	}
	for name, target := range links {
		errs = append(errs, s.putLink(name, target))
	}
	list, err := json.Marshal(placed)
	if err = errors.Join(append(errs, err, s.putFile(placedFile, list))...); err != nil {
		return fmt.Errorf("cannot fill the private home %q: %w", s.home.Name(), err)
	}
	s.isFurnished = true
	return nil
}

// linksBeside returns the links that hide none of the home's own files, and lie beneath no other link.
func (s *Stay) linksBeside(own []string) map[string]string {
	links := maps.Clone(s.Links)
	maps.DeleteFunc(links, func(at, _ string) bool {
		return !filepath.IsLocal(at) || slices.ContainsFunc(own, func(name string) bool { return strings.HasPrefix(name+"/", at+"/") })
	})
	outer := maps.Clone(links)
	maps.DeleteFunc(links, func(at, _ string) bool {
		for dir := path.Dir(at); dir != "."; dir = path.Dir(dir) {
			if outer[dir] != "" {
				return true
			}
		}
		return false
	})
	return links
}

// clear frees a name, unless what is there is of a kind that may stay.
func (s *Stay) clear(name string, stays func(fs.FileMode) bool) error {
	info, err := s.home.Lstat(name)
	switch {
	case paths.Absent(err):
		return nil
	case err != nil:
		return err
	case stays(info.Mode()):
		return nil
	case info.Mode().Type() == fs.ModeSymlink:
		return ignoreAbsent(s.home.Remove(name))
	}
	return ignoreAbsent(s.home.RenameNoReplace(name, name+".kept-"+strings.ToLower(rand.Text()[:6])))
}

// ignoreAbsent is for what another run in the same home has just done.
func ignoreAbsent(err error) error {
	if paths.Absent(err) {
		return nil
	}
	return err
}

func (s *Stay) makeWayTo(name string) error {
	dir := path.Dir(name)
	if dir == "." {
		return nil
	}
	if err := errors.Join(s.makeWayTo(dir), s.clear(dir, fs.FileMode.IsDir)); err != nil {
		return err
	}
	if err := s.home.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return s.home.Chmod(dir, 0o700)
}

func (s *Stay) putFile(name string, content []byte) error {
	if now, err := s.home.ReadFile(name); err == nil && bytes.Equal(now, content) {
		return nil
	}
	if err := errors.Join(s.makeWayTo(name), s.clear(name, fs.FileMode.IsRegular)); err != nil {
		return err
	}
	return s.home.WriteFileAtomic(name, content, 0o600)
}

func (s *Stay) putLink(name, target string) error {
	isThere := func() bool {
		now, err := s.home.Readlink(name)
		return err == nil && now == target
	}
	if isThere() {
		return nil
	}
	if err := errors.Join(s.makeWayTo(name), s.clear(name, func(fs.FileMode) bool { return false })); err != nil {
		return err
	}
	if err := s.home.Symlink(target, name); err != nil && !isThere() {
		return err
	}
	return nil
}

// collectSignIns moves each sign-in that the agent has saved over its link to the shared folder, and sifts what is there.
func (s *Stay) collectSignIns() error {
	var errs []error
	for at, file := range s.SignIns {
		errs = append(errs, s.collect(at, file.Name), s.sift(file))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("cannot share the agent's sign-in: %w", err)
	}
	return nil
}

// signOut removes each shared file whose link the agent has removed.
func (s *Stay) signOut() error {
	var errs []error
	for at, file := range s.SignIns {
		if _, err := s.home.Lstat(at); s.isFurnished && errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, ignoreAbsent(s.signIn.Remove(file.Name)))
		}
	}
	return errors.Join(errs...)
}

func (s *Stay) collect(at, name string) error {
	inside, err := s.home.Lstat(at)
	if err != nil || !inside.Mode().IsRegular() {
		return nil //nolint:nilerr // it is still the link, or the agent has signed out
	}
	if shared, err := s.signIn.Lstat(name); err != nil || !shared.ModTime().After(inside.ModTime()) {
		raw, err := s.home.ReadFile(at)
		if err == nil {
			err = s.signIn.WriteFileAtomic(name, raw, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return ignoreAbsent(s.home.Remove(at))
}

// sift keeps one project's agent from steering another's by more than the account.
func (s *Stay) sift(file confined.SignIn) error {
	info, err := s.signIn.Lstat(file.Name)
	switch {
	case err != nil:
		return ignoreAbsent(err)
	case !info.Mode().IsRegular():
		return s.signIn.ForceRemoveAll(file.Name)
	case file.Sift == nil:
		return nil
	}
	raw, err := s.signIn.ReadFile(file.Name)
	if err != nil {
		return err
	}
	all, err := settings.Parse(file.Name, raw)
	kept := file.Sift(maps.Clone(all))
	if err == nil && len(kept) == len(all) {
		return nil
	}
	if len(kept) == 0 {
		return s.signIn.Remove(file.Name)
	}
	return s.signIn.WriteFileAtomic(file.Name, mcpjson.Canonical(kept), 0o600)
}
