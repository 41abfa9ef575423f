package collection

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/text"
)

// A Removal says what [Shelf.Remove] has done.
type Removal struct {
	Collection string `json:"collection"`
	Skill      string `json:"skill,omitempty"` // if only that has gone
	Links      int    `json:"links"`
}

// Remove removes a collection with its links and its pin, or else unlinks the skill of that name.
// A copy that the user has edited stays where it is.
func (s *Shelf) Remove(ctx context.Context, name string) (done Removal, _ error) {
	if _, err := s.Store.Entries(); err != nil {
		return done, err
	}
	if names, err := s.Names(); err != nil || len(names) == 0 {
		return done, errors.Join(err, text.Errorf("%q: %w", name, ErrUnknown))
	}
	err := s.locked(ctx, func() error {
		r, err := s.Record(name)
		if errors.Is(err, errDamaged) { // all of the copy then counts as edited
			r, err = &Record{Name: name, Dir: s.dirOf(name)}, nil
		}
		if err != nil {
			return err
		}
		j := new(journal)
		if r == nil {
			if r, j, err = s.planUnlink(name); err != nil {
				return err
			}
			done.Skill = name
		} else if j.Unlink, err = s.linksInto(r.Dir, r.links()); err != nil {
			return err
		}
		if err := j.checkLinks(); err != nil {
			return err
		}
		j.Moved = r.pinnedAt
		done.Collection, done.Links = r.Name, len(j.Unlink)
		return s.carryOut(ctx, r.Name, j)
	})
	return done, err
}

// planUnlink returns the change that takes one skill out of the user's roots, and frees its name.
// Its name may follow its collection's and a slash.
func (s *Shelf) planUnlink(skill string) (*Record, *journal, error) {
	records, err := s.records()
	if err != nil {
		return nil, nil, err
	}
	for _, r := range records {
		name := strings.TrimPrefix(skill, r.Name+"/")
		i := slices.IndexFunc(r.Skills, func(sk Skill) bool { return sk.wasLinked && sk.isCalled(name) })
		if i < 0 {
			continue
		}
		j := &journal{Next: r}
		folder := filepath.Join(r.Dir, filepath.FromSlash(r.Skills[i].Folder))
		links, err := s.linksInto(folder, r.Skills[i].Links)
		j.Unlink = slices.DeleteFunc(links, func(l link) bool { // a link to another skill that lies inside stays
			route, _ := paths.Trace(l.At)
			return route.Real != folder && !slices.Contains(r.Skills[i].Links, l)
		})
		pin, errPin := s.pinOn(r.pinnedAt)
		if pin.Digest != "" {
			j.Pin = &pin
		}
		r.Skills[i].Links = nil
		return r, j, errors.Join(err, errPin)
	}
	return nil, nil, text.Errorf("%q: %w, nor has any a linked skill of that name", skill, ErrUnknown)
}
