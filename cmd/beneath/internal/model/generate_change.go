package model

import (
	"path"
	"slices"
)

// Disturb returns a change to something on one of the routes, for a race.
func Disturb(d *Dice, w World, routes ...Route) (Change, bool) {
	const unusedSerial = 900
	b := &builder{Dice: d, World: w, serial: unusedSerial}
	var places []string
	for _, r := range routes {
		for _, place := range r.Places() {
			places = append(places, place, place, path.Dir(place), path.Dir(path.Dir(place)))
		}
	}
	c, ok := b.change(w.Now(), places)
	return c, ok && !climbsOut(w.Now().With(c))
}

// change replaces, rewrites or removes one of places. It spares home and the
// working directory, and the host's fs.FS, which is trusted as it is.
func (b *builder) change(now Tree, places []string) (Change, bool) {
	places = slices.DeleteFunc(places, func(p string) bool {
		return Within(p, Home) || Within(p, b.Cwd) || Within(hostFS, p) ||
			now[path.Dir(p)].Kind != Folder
	})
	if len(places) == 0 {
		return Change{}, false
	}
	c := Change{Path: b.pick(places...)}
	switch b.Roll(8) {
	default:
		c.Node = b.linkText(path.Dir(c.Path), b.standIn(now, c.Path))
	case 4, 5:
		c.Node = Pick(b.Dice, b.anyFile(), b.skillFile())
	case 6:
		c.Node.Kind = Folder
	case 7:
	}
	return c, true
}

// standIn returns a target for a link that takes the place of p. It is mostly
// one that looks the same, so that a reader carries on through it.
func (b *builder) standIn(now Tree, p string) string {
	old := now.Resolve(p)
	names := now.Names(old.End)
	alike := slices.DeleteFunc(now.Paths(), func(other string) bool {
		shared := func(name string) bool { return now[path.Join(other, name)].Kind != Absent }
		return other == old.End || now[other].Kind != old.Kind || old.Kind == Folder && !slices.ContainsFunc(names, shared)
	})
	if len(alike) == 0 || b.oneIn(4) {
		return b.pick(now.Paths()...)
	}
	return b.pick(alike...)
}
