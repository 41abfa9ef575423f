//go:build linux && (amd64 || arm64)

package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"syscall"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/paths/spelling"
	"github.com/beneath/beneath/internal/state"
)

// A guard knows places that a grant must not hold. It goes by identity and not by path, as
// Landlock does, so no other spelling or mount of a place gets past it.
type guard struct {
	places   map[identity]bool
	holders  map[identity]string // each place and each folder above it: what it holds
	seen     map[string]identity // by canonical path
	resolver *paths.Resolver
	awaited  map[string]string // the first missing folder on the way to a place: what it would hold
	sealed   spelling.Index    // canonical folders of which no part may be granted either
}

type identity struct{ device, inode uint64 }

func identityOf(info fs.FileInfo, err error) identity {
	if err != nil {
		return identity{}
	}
	stat := info.Sys().(*syscall.Stat_t)
	return identity{stat.Dev, stat.Ino}
}

func ownerOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

// foreign reports whether a folder is another user's, and no one else can write in it.
func foreign(info fs.FileInfo) bool {
	return ownerOf(info) != os.Geteuid() && info.Mode()&0o022 == 0
}

func newGuard(resolver *paths.Resolver) *guard {
	return &guard{places: map[identity]bool{}, holders: map[identity]string{}, seen: map[string]identity{}, awaited: map[string]string{}, resolver: resolver}
}

const ownState = "beneath's own settings and state"

// privatePlaces guards home, and all that decides what beneath allows.
func privatePlaces(at surroundings, resolver *paths.Resolver) *guard {
	g := newGuard(resolver)
	g.add(at.Home, "your home directory")
	for _, p := range []state.Profile{at.Profile, at.Former} {
		if p == "" {
			continue
		}
		for _, path := range p.Files() {
			g.add(path, ownState)
		}
		for _, dir := range []string{p.State(), p.Homes(), p.Copies(), p.Clones(), p.Checks()} {
			if route := g.add(dir, ownState); route.Kind.IsDir() && route.Real != "" {
				g.sealed.Add(route.Real)
			}
		}
	}
	return g
}

// stopsOf returns where a route ends, and the folder of each link on the way, since whoever
// replaces a link chooses the end.
func stopsOf(route paths.Route) []string {
	stops := []string{route.Real}
	for _, l := range route.Links {
		stops = append(stops, paths.Parent(l.At))
	}
	return stops
}

// add guards where path leads, or would lead, and each link on the way.
func (g *guard) add(path, what string) (route paths.Route) {
	if path == "" {
		return route
	}
	route, err := g.resolver.Resolve(path)
	for _, dir := range stopsOf(route) {
		for ; dir != "" && g.seen[dir] == (identity{}); dir = paths.Parent(dir) {
			g.seen[dir] = identityOf(os.Lstat(dir))
			g.holders[g.seen[dir]] = cmp.Or(g.holders[g.seen[dir]], what)
		}
	}
	if err != nil {
		g.awaited[route.Real] = what
		return paths.Route{}
	}
	g.places[g.seen[route.Real]] = true
	return route
}

// met returns what a grant of a file, at its canonical path, would expose, or "".
func (g *guard) met(id identity, path string) string {
	if id == (identity{}) {
		return "something that cannot be examined"
	}
	return cmp.Or(g.holders[id], g.covers(path))
}

// covers returns what the canonical path is part of, or "".
func (g *guard) covers(path string) string {
	if around, _ := g.sealed.Holding(path); len(around) > 0 {
		return ownState
	}
	return ""
}
