package run

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/sandbox"
)

// A Subject is what grants are saved for.
type Subject struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Source  string `json:"source"`  // a skill's real folder, or whose a server is
	Project string `json:"project"` // canonical, or ""
}

// The kinds of subject.
const (
	KindSkill   = "skill"
	KindServer  = "server"
	KindAgent   = "agent"
	KindCommand = "command"
)

// ID returns a short word for the subject. A skill goes by its folder alone, since each client names it differently.
func (s Subject) ID() string {
	if s.Kind == KindSkill {
		s.Name = ""
	}
	return state.ShortDigest(fmt.Sprintf("%q", s))[:12]
}

// Saved is the grants that the user has saved for one subject.
//
// Invariant: they count only for that subject, under the very definition and pin that it had then.
type Saved struct {
	Subject
	Pin    string `json:"pin"`
	Grants Grants `json:"grants"`
	Check  string `json:"check"` // of the rest, so that damage grants nothing
}

func (s Saved) check() string {
	s.Check = ""
	raw, _ := json.Marshal(s) // it holds only plain values
	return digest.Of(raw)
}

const savedVersion = 1

type savedFile struct {
	Version int     `json:"version"`
	Saved   []Saved `json:"saved"`
}

var errDamaged = errors.New("is damaged, so no saved grant counts; to start afresh: beneath grants revoke --all")

func parseSaved(raw []byte) ([]Saved, error) {
	if raw == nil {
		return nil, nil
	}
	var file savedFile
	err := json.Unmarshal(raw, &file)
	if file.Version > savedVersion {
		return nil, fmt.Errorf("has version %d: %w", file.Version, state.ErrNewer)
	}
	if err != nil || file.Version != savedVersion || slices.ContainsFunc(file.Saved, func(s Saved) bool { return s.Check != s.check() }) {
		return nil, errDamaged
	}
	return file.Saved, nil
}

// ListSaved returns the saved grants of every project.
func ListSaved(profile state.Profile) ([]Saved, error) {
	raw, err := state.Read(profile.Grants())
	if err != nil {
		return nil, err
	}
	all, err := parseSaved(raw)
	if err != nil {
		return nil, problem.InFile(profile.Grants(), err)
	}
	return all, nil
}

// changeSaved removes those that match, adds others, and returns the removed ones. A nil match clears even a damaged file.
func changeSaved(profile state.Profile, matches func(Saved) bool, added ...Saved) (removed []Saved, _ error) {
	err := state.Update(profile.Grants(), true, func(old []byte, errRead error) ([]byte, error) {
		all, err := parseSaved(old)
		clears := matches == nil && errors.Is(err, errDamaged)
		if err != nil && !clears {
			errRead = problem.InFile(profile.Grants(), err)
		}
		if errRead != nil {
			return nil, errRead
		}
		kept := slices.Clone(added)
		removed = nil
		for _, s := range all {
			if matches == nil || matches(s) {
				removed = append(removed, s)
			} else {
				kept = append(kept, s)
			}
		}
		if len(removed)+len(added) == 0 && !clears {
			return nil, nil
		}
		slices.SortFunc(kept, func(a, b Saved) int {
			return cmp.Or(strings.Compare(a.Project, b.Project), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name))
		})
		return text.JSON(savedFile{savedVersion, append([]Saved{}, kept...)})
	})
	return removed, err
}

// RevokeSaved removes the saved grants that match, or with a nil match all of them.
func RevokeSaved(profile state.Profile, matches func(Saved) bool) ([]Saved, error) {
	return changeSaved(profile, matches)
}

// A Request is the grants that a command was given.
type Request struct {
	Grants
	Save bool
	Base sandbox.Options // it grants nothing, and says where the user's files are
}

// A Grantee is a subject with all its grants, given and saved.
type Grantee struct {
	Saved
	Notes    []problem.Error
	HasSaved bool

	request Request
	profile state.Profile
}

// For adds the saved grants of a subject in the working directory's project. It drops those that were saved under another pin.
func (r Request) For(subject Subject, pin string) (*Grantee, error) {
	layers, err := config.New(r.Base.Home, r.Base.ManagedConfig, r.Base.LookupEnv)
	if err != nil {
		return nil, err
	}
	g := &Grantee{Saved: Saved{Subject: subject, Pin: pin, Grants: r.Grants}, request: r, profile: layers.Profile}
	if r.Unconfined || !r.Save && state.Absent(layers.Profile.Grants()) {
		return g, nil
	}
	if g.Project, err = checkout.Project(r.Base.Dir, layers.Home); err != nil {
		return nil, err
	}
	all, err := ListSaved(layers.Profile)
	if err != nil {
		g.Notes = append(g.Notes, problem.Error{Code: GrantsDropped, Path: layers.Profile.Grants(), Message: problem.Cause(layers.Profile.Grants(), err).Error()})
	}
	i := slices.IndexFunc(all, g.isSame)
	switch {
	case i < 0:
	case all[i].Pin == pin:
		g.Grants, g.HasSaved = all[i].Grants.with(r.Grants), true
	default:
		says := "has changed since its grants were saved, so they are dropped: " + strings.Join(all[i].Grants.Args(), " ")
		g.Notes = append(g.Notes, problem.Error{Code: GrantsDropped, Path: subject.Name, Message: says})
		_, err = RevokeSaved(layers.Profile, func(s Saved) bool { return g.isSame(s) && s.Pin != pin })
		return g, err
	}
	return g, nil
}

func (g *Grantee) isSame(s Saved) bool { return s.ID() == g.ID() }

// Job makes the box, once adjust has added what the program needs by itself. It saves only grants that the box takes.
func (g *Grantee) Job(cmd *exec.Cmd, adjust func(*sandbox.Options)) (*Job, error) {
	opts, notes, err := g.Grants.Options(g.request.Base)
	if err != nil {
		return nil, g.explain(err)
	}
	adjust(&opts)
	j := &Job{Cmd: cmd, Grants: g.Grants, Notes: slices.Concat(g.Notes, notes)}
	if j.Box, err = sandbox.New(opts); err != nil {
		return nil, g.explain(err)
	}
	if !g.request.Save {
		return j, nil
	}
	saved := g.Saved
	if saved.Grants, err = saved.Grants.Absolute(); err == nil {
		saved.Grants = saved.Grants.with(Grants{})
		saved.Check = saved.check()
		_, err = changeSaved(g.profile, g.isSame, saved)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot save the grants: %w", err), j.Close())
	}
	return j, nil
}

func (g *Grantee) explain(err error) error {
	if g.HasSaved {
		return fmt.Errorf("%w. Some of its grants are saved; to drop them: beneath grants revoke %s", err, g.ID())
	}
	return err
}

// Try fails if no program could be started with the given grants. Otherwise it returns the notes on them.
func (r Request) Try() ([]problem.Error, error) {
	opts, notes, err := r.Options(r.Base)
	if err != nil {
		return notes, err
	}
	box, err := sandbox.New(opts)
	if err != nil {
		return notes, err
	}
	return notes, box.Close()
}
