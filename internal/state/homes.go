package state

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/text"
)

// A Tenant is one program in one project.
type Tenant struct {
	Name    string `json:"name"`
	Project string `json:"project"` // canonical, or ""
}

// A lease is the record of a tenant's home. It lies beside the homes, where no program can write.
//
// Invariant: a folder is the home of one tenant under one pin, once. Whatever is wrong with a lease
// gives a new home, and no home is ever removed.
type lease struct {
	Tenant
	Pin     string `json:"pin"`
	Folder  string `json:"folder"`
	Retired bool   `json:"retired,omitempty"`
}

const leaseEnding = ".json"

// ShortDigest returns a file name that stands for s.
func ShortDigest(s string) string { return strings.TrimPrefix(digest.Of([]byte(s)), "sha256:")[:32] }

// parseLease returns a lease with no folder unless that is one of the tenant with this id.
func parseLease(raw []byte, id string) (l lease) {
	if json.Unmarshal(raw, &l) != nil || !strings.HasPrefix(l.Folder, id+"-") || filepath.Base(l.Folder) != l.Folder {
		return lease{}
	}
	return l
}

// KeptHome makes and returns the tenant's canonical home under a pin, which may be "". If that home
// is new, former is the one that the tenant had before, unless that is empty.
func (p Profile) KeptHome(t Tenant, pin string) (home, former string, err error) {
	id := ShortDigest(t.Name + "\x00" + t.Project)
	file := filepath.Join(p.Homes(), id+leaseEnding)
	holds := func(l lease) bool { return l.Folder != "" && !l.Retired && l.Pin == pin }
	raw, _ := Read(file) // the update reports any error
	l := parseLease(raw, id)
	if !holds(l) {
		err = Update(file, true, func(old []byte, _ error) ([]byte, error) {
			l, former = parseLease(old, id), ""
			if holds(l) {
				return nil, nil
			}
			former = l.Folder
			if old == nil {
				former = ShortDigest(t.Name) // as ed246b4 named it
			}
			l = lease{Tenant: t, Pin: pin, Folder: id + "-" + strings.ToLower(rand.Text()[:8])}
			return text.JSON(l)
		})
	}
	home = filepath.Join(p.Homes(), l.Folder)
	if err == nil {
		err = MkdirAll(home)
	}
	if err != nil {
		return "", "", err
	}
	if former != "" {
		former = filepath.Join(p.Homes(), former)
		if isEmpty(former) {
			former = ""
		}
	}
	home, err = paths.Resolve(home) // no grant holds a link on this path
	return home, former, err
}

func isEmpty(dir string) bool {
	entries, err := os.ReadDir(dir)
	return paths.Absent(err) || err == nil && len(entries) == 0
}

// leases calls use with each lease, and returns the names of all the homes.
func (p Profile) leases(use func(file, id string, l lease)) (homes []string, _ error) {
	entries, err := os.ReadDir(p.Homes())
	if paths.Absent(err) {
		return nil, nil
	}
	for _, e := range entries {
		if e.IsDir() {
			homes = append(homes, e.Name())
		} else if id, ok := strings.CutSuffix(e.Name(), leaseEnding); ok {
			file := filepath.Join(p.Homes(), e.Name())
			raw, _ := Read(file) // one that cannot be read gives no home
			use(file, id, parseLease(raw, id))
		}
	}
	return homes, err
}

// RetireHomes gives each tenant that matches a new home at its next run.
func (p Profile) RetireHomes(matches func(Tenant) bool) error {
	var errs []error
	_, err := p.leases(func(file, id string, l lease) {
		if l.Folder == "" || l.Retired || !matches(l.Tenant) {
			return
		}
		errs = append(errs, Update(file, true, func(old []byte, _ error) ([]byte, error) {
			l := parseLease(old, id)
			l.Retired = true
			return text.JSON(l)
		}))
	})
	return errors.Join(append(errs, err)...)
}

// UnusedHomes returns those that no program will get again, and those of a tenant that is gone. It
// leaves out the empty ones.
func (p Profile) UnusedHomes(isGone func(Tenant) bool) ([]string, error) {
	used := map[string]bool{}
	homes, err := p.leases(func(_, _ string, l lease) { used[l.Folder] = !l.Retired && !isGone(l.Tenant) })
	homes = slices.DeleteFunc(homes, func(name string) bool { return used[name] || isEmpty(filepath.Join(p.Homes(), name)) })
	for i, name := range homes {
		homes[i] = filepath.Join(p.Homes(), name)
	}
	return homes, err
}
