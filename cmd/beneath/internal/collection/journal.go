package collection

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/beneath/beneath/cmd/beneath/internal/review"
	"github.com/beneath/beneath/cmd/beneath/internal/run"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/trust"
)

// A journal is a change that the user has accepted. Until it is saved nothing has changed. Once it is, each
// step can be done again, so whoever finds it after a kill does them all.
type journal struct {
	Version int     `json:"version"`
	Next    *Record `json:"next"` // nil removes the collection

	// The sums of the copy that waits beside the installed one, and of that. Incoming is "" if the files stay.
	Incoming string `json:"incoming,omitempty"`
	Outgoing string `json:"outgoing,omitempty"`

	Pin    *trust.Manifest `json:"pin,omitempty"`
	Moved  string          `json:"moved,omitempty"` // where the collection was pinned, which counts if that is elsewhere
	Unlink []link          `json:"unlink,omitempty"`
	Link   []link          `json:"link,omitempty"`
}

// The endings of the folders beside a collection's, during a change.
const (
	incoming = ".incoming"
	outgoing = ".outgoing"
)

func (s *Shelf) beside(name, ending string) string { return s.dirOf("." + name + ending) }

// Recover finishes each change that a kill has cut short.
func (s *Shelf) Recover(ctx context.Context) error {
	if names, _ := s.namesWith(journalEnding); len(names) == 0 { // a change reports a folder that cannot be read
		return nil
	}
	return s.locked(ctx, func() error { return nil })
}

// locked runs change alone, once all earlier ones are finished.
func (s *Shelf) locked(ctx context.Context, change func() error) error {
	if err := state.MkdirAll(s.Profile.Collections()); err != nil {
		return err
	}
	release, err := state.Await(filepath.Join(s.Profile.Collections(), ".lock"))
	if err != nil {
		return err
	}
	defer release()
	names, err := s.namesWith(journalEnding)
	if err != nil {
		return err
	}
	for _, name := range names {
		path := s.stateFile(name, journalEnding)
		j, err := load[journal](path)
		if err == nil && j != nil && j.Next != nil && (j.Next.Name != name || !j.Next.isSound()) {
			err = problem.InFile(path, errDamaged)
		}
		if err == nil && j != nil {
			err = s.finish(context.WithoutCancel(ctx), name, j)
		}
		if err != nil {
			return fmt.Errorf("cannot finish an earlier change to the collection %s: %w", name, err)
		}
	}
	return change()
}

func (s *Shelf) carryOut(ctx context.Context, name string, j *journal) error {
	s.step()
	j.Version = formatVersion
	if err := save(s.stateFile(name, journalEnding), j); err != nil {
		return err
	}
	return s.finish(context.WithoutCancel(ctx), name, j)
}

func (s *Shelf) step() {
	if s.afterStep != nil {
		s.afterStep()
	}
}

func (s *Shelf) finish(ctx context.Context, name string, j *journal) error {
	dir, record := s.dirOf(name), s.stateFile(name, recordEnding)
	var linkErr error // which must not leave the change open for ever
	relink := func() error { linkErr = s.relink(j); return nil }
	revokeMoved := func() error {
		if j.Moved == dir || filepath.Base(j.Moved) != name {
			return nil
		}
		return s.revoke(j.Moved)
	}
	steps := []func() error{
		func() error { return s.swap(ctx, name, j) },
		revokeMoved, // before the pin, since a revoke also takes where a path leads
		func() error { return s.pin(dir, j) },
		relink,
		func() error { return s.retire(ctx, name, incoming, j) },
		func() error { return s.retire(ctx, name, outgoing, j) },
		func() error { return save(record, j.Next) },
	}
	if j.Next == nil {
		steps = []func() error{
			relink,
			func() error { return s.removeCopy(ctx, name) },
			func() error { return s.revoke(dir) },
			revokeMoved,
			func() error { return removeState(record) },
		}
	}
	for _, do := range steps {
		s.step()
		if err := do(); err != nil {
			return err
		}
	}
	s.step()
	return errors.Join(linkErr, removeState(s.stateFile(name, journalEnding)))
}

// swap puts the incoming copy in its place, unless it is there already.
func (s *Shelf) swap(ctx context.Context, name string, j *journal) error {
	dir, next := s.dirOf(name), s.beside(name, incoming)
	waiting, err := readTree(ctx, next)
	switch {
	case err != nil || j.Incoming == "" || waiting.sum() != j.Incoming:
		return err
	case paths.Absent(lookAt(dir)):
	case exchange(next, dir) == nil:
		return nil
	default: // on this volume the collection is absent for a moment
		if err := os.Rename(dir, s.beside(name, outgoing)); err != nil {
			return err
		}
		s.step()
	}
	return os.Rename(next, dir)
}

func (s *Shelf) pin(dir string, j *journal) error {
	if j.Pin == nil || paths.Absent(lookAt(dir)) {
		return nil
	}
	pin := *j.Pin
	pin.Claims = j.Next.Claims()
	if err := s.Store.Trust(dir, trust.Pin(pin), trust.FreeOtherNames()); err != nil {
		return err
	}
	_ = review.Keep(s.Profile, dir, pin) // it is a cache
	return nil
}

func (s *Shelf) revoke(dir string) error {
	approved, err := s.Store.Dirs()
	if err != nil {
		return err
	}
	for _, other := range approved {
		if !paths.Within(dir, other) {
			continue
		}
		review.Forget(s.Profile, other)
		if _, err := s.Store.Revoke(other); err != nil {
			return err
		}
	}
	return run.RetireSkills(s.Profile, []string{dir})
}

// relink removes only a link that is as it was planned, and replaces nothing.
func (s *Shelf) relink(j *journal) (err error) {
	for _, l := range j.Unlink {
		if l.isThere() {
			err = errors.Join(err, os.Remove(l.At))
			s.step()
		}
	}
	for _, l := range j.Link {
		if !l.isThere() {
			err = errors.Join(err, os.Symlink(l.Text, l.At))
			s.step()
		}
	}
	return err
}

// retire discards the copy that was replaced. One that was edited at the last moment is kept.
func (s *Shelf) retire(ctx context.Context, name, ending string, j *journal) error {
	old := s.beside(name, ending)
	if j.Incoming == "" || paths.Absent(lookAt(old)) {
		return nil
	}
	if t, err := readTree(ctx, old); err == nil && t.sum() == j.Outgoing {
		return s.discard(old)
	}
	kept := s.dirOf(name + time.Now().UTC().Format(".until-20060102-150405.000"))
	s.Warn(kept, "is the earlier version, kept since it was edited during the update")
	return os.Rename(old, kept)
}

func (s *Shelf) removeCopy(ctx context.Context, name string) error {
	dir := s.dirOf(name)
	var original tree
	if r, _ := s.Record(name); r != nil { // without it, all counts as edited
		original = r.Files
	}
	live, err := readTree(ctx, dir)
	switch edits := live.additions(original); {
	case err != nil:
		s.Warn(dir, fmt.Sprintf("stays, since it cannot be searched for your edits: %v", err))
	case len(edits) > 0:
		s.Warn(dir, text.Sprintf("stays, since you have edited or added %q (%d in all); delete it when you no longer need those", edits[0], len(edits)))
	case live != nil:
		return s.discard(dir)
	}
	return nil
}

// discard takes a folder away in one step, and then deletes it.
func (s *Shelf) discard(dir string) error {
	scratch, err := s.newScratch()
	if err != nil {
		return err
	}
	err = os.Rename(dir, filepath.Join(scratch.Path, "old"))
	_ = scratch.Remove() // the next change sweeps up
	return err
}
