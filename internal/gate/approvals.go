package gate

import (
	"maps"
	"os"
	"slices"
	"time"

	"github.com/beneath/beneath/internal/cache"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/trust"
)

// Approvals is one reading of the trust store. It does not change once built.
type Approvals struct {
	Dirs      []string // canonical and sorted
	Err       error    // why the store cannot be read
	FormerErr error    // the same for [trust.Store.Former]

	pins        pins
	own, former reading
	once        int
}

func (a *Approvals) approves(dir string) bool {
	_, ok := slices.BinarySearch(a.Dirs, dir)
	return ok
}

// HasPins reports whether any pin of the store itself restricts.
func (a *Approvals) HasPins() bool { return len(a.own.pins) > 0 }

// ReadApprovals returns the approvals in store, which may be nil, and those in
// once, which only ever grows. last is the reading before, or the zero value.
//
// The former store adds pins and never a directory, so it can only restrict. Its pin
// yields to the store's own pin of that very directory, or none could ever be renewed.
func ReadApprovals(store *trust.Store, once []string, last *Approvals) *Approvals {
	var former *trust.Store
	if store != nil {
		former = store.Former()
	}
	a := &Approvals{own: newReading(store), former: newReading(former), once: len(once)}
	if a.own.repeats(last.own) && a.former.repeats(last.former) && a.once == last.once && last.Err == nil && last.FormerErr == nil {
		return last
	}
	a.Dirs, a.Err = a.own.read(store, last.own)
	_, a.FormerErr = a.former.read(former, last.former)
	a.Dirs = append(a.Dirs, once...)
	slices.Sort(a.Dirs)

	a.pins.byDir = maps.Clone(a.former.pins)
	maps.Copy(a.pins.byDir, a.own.pins)
	for dir := range a.pins.byDir {
		a.pins.index.Add(dir)
	}
	return a
}

// A reading is what is kept of one store.
type reading struct {
	pins    map[string][]trust.Entry // by canonical directory
	absent  bool                     // there is no store, or it has no file
	stamp   cache.Stamp
	settled bool // the stamp will show any later change
}

func newReading(store *trust.Store) reading {
	r := reading{pins: map[string][]trust.Entry{}}
	if store == nil {
		r.absent, r.settled = true, true
	} else if info, err := os.Stat(store.Path()); err == nil {
		r.stamp = cache.StampOf(info)
		r.settled = r.stamp.Settled(time.Now())
	} else if state.Absent(store.Path()) {
		r.absent, r.settled = true, true
	}
	return r
}

func (r reading) repeats(last reading) bool {
	return r.settled && last.settled && r.stamp == last.stamp
}

// read fills in the pins, and returns the approved directories.
func (r reading) read(store *trust.Store, last reading) (dirs []string, err error) {
	if r.absent { // a file that has appeared since has another stamp, and counts next time
		return nil, nil
	}
	// With an error come only the pins that can still be seen, as unreadable.
	entries, err := store.Entries()
	if err != nil {
		maps.Copy(r.pins, last.pins) // damage to the store must not lift a pin that was known
	}
	for _, e := range entries {
		dir, ok := e.Canonical()
		if !ok {
			continue
		}
		if e.Dir = dir; e.PinErr == nil {
			dirs = append(dirs, dir)
		}
		if e.Pin != nil && (err == nil || r.pins[dir] == nil) {
			r.pins[dir] = append(r.pins[dir], e)
		}
	}
	return dirs, err
}
