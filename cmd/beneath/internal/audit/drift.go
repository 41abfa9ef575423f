package audit

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/beneath/beneath/internal/digest"
	"github.com/beneath/beneath/trust"
)

// checkLock compares what is there with what the lock holds.
func (a *auditor) checkLock() {
	if a.stopped() {
		return
	}
	if !a.hasExecutableBits() {
		a.keepExecutableBits()
	}
	switch {
	case errors.Is(a.lockErr, fs.ErrNotExist):
		return
	case a.lockErr != nil:
		a.drift(LockName, "cannot be compared: %v", a.lockErr)
		return
	}
	for dir, now := range a.lock.Skills {
		if s := a.skills[a.abs(dir)]; !s.partial { // which is reported as such
			a.compareSkill(s, dir, now)
		}
	}
	for dir := range a.locked.Skills {
		if _, ok := a.lock.Skills[dir]; !ok {
			a.drift(LockName, "the skill in %q was removed", dir)
		}
	}
	a.compareServers()
	if a.locked.Version == 1 {
		a.report(oldLock, a.abs(LockName), "is version 1, which holds no instruction files, commands or routes; lock again to add them")
		return
	}
	a.compareInstructions()
	a.compareRecords(a.locked.Commands, a.lock.Commands)
	a.compareRecords(a.locked.Permissions, a.lock.Permissions)
}

// drift reports a difference at a relative path. What was removed is reported at the lock,
// because its path comes from there, and anyone can write that.
func (a *auditor) drift(rel, format string, args ...any) {
	a.report(lockDrift, a.abs(rel), format, args...)
}

func (a *auditor) compareSkill(s *skill, dir string, now LockedSkill) {
	was, ok := a.locked.Skills[dir]
	if !ok {
		a.report(lockDrift, s.entry(), "this skill is not in %s", LockName)
		return
	}
	compared := trust.Manifest{Files: slices.Clone(now.Files)}
	for _, f := range was.Files { // a lock may hold what a new one leaves out
		if served, ok := s.served[f.Path]; ok {
			compared.Files = append(compared.Files, served)
		}
	}
	changes := was.Diff(compared)
	if len(changes) == 0 && len(compared.Files) == len(now.Files) && (was.Digest != now.Digest || was.Name != now.Name) {
		a.drift(LockName, "the name or digest of %q does not match its files", dir)
	}
	digests := make(map[string]string, len(was.Files))
	for _, f := range was.Files {
		digests[f.Path] = f.Digest
	}
	for _, change := range changes {
		switch file := path.Join(dir, change.Path); {
		case change.Kind == trust.Modified:
			a.reportModified(file, digests[change.Path])
		case change.Kind == trust.Added:
			a.drift(file, "was added since %s was written", LockName)
		case a.isPrivate(file):
			a.noLongerLocked(file)
		default:
			a.drift(LockName, "%q was removed from the skill in %q", change.Path, dir)
		}
	}
	if a.locked.Version == 1 {
		return
	}
	wasExecutable, isExecutable := setOf(was.Executable), setOf(now.Executable)
	for _, f := range now.Files {
		if digests[f.Path] != "" && wasExecutable[f.Path] != isExecutable[f.Path] {
			a.drift(path.Join(dir, f.Path), "its executable bit has changed since %s was written", LockName)
		}
	}
	wasRoute, isRoute := setOf(was.Routes), setOf(now.Routes)
	for _, route := range now.Routes {
		if !wasRoute[route] {
			a.drift(route, "is a route to the skill in %q that is not in %s", dir, LockName)
		}
	}
	for _, route := range was.Routes {
		if !isRoute[route] {
			a.drift(LockName, "the route %q to the skill in %q was removed", route, dir)
		}
	}
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// reportModified is for a file that was hashed, and does not have the locked digest.
func (a *auditor) reportModified(rel, locked string) {
	route, _ := a.op.Follow(a.top, a.top.Route, rel) // as it was followed before
	if a.differsInEndings(route.Real, locked) {
		a.report(lineEndings, a.abs(rel), "differs from %s only in its line endings", LockName)
	} else {
		a.drift(rel, "was modified since %s was written", LockName)
	}
}

// differsInEndings reports whether a file would have this digest with all its lines ended one way.
func (a *auditor) differsInEndings(file, locked string) bool {
	others, _ := a.endings.Do(file, func() ([]string, error) {
		raw, err := a.read(file, a.op.ResourceSize)
		if err != nil || bytes.IndexByte(raw, 0) >= 0 { // Git converts only text
			return nil, err
		}
		unix := bytes.ReplaceAll(raw, []byte("\r\n"), []byte("\n"))
		return []string{digest.Of(unix), digest.Of(bytes.ReplaceAll(unix, []byte("\n"), []byte("\r\n")))}, nil
	})
	return slices.Contains(others, locked)
}

func (a *auditor) compareServers() {
	for file, servers := range a.lock.MCP {
		for name, now := range servers {
			if was, ok := a.locked.MCP[file][name]; !ok {
				a.drift(file, "server %q is not in %s", name, LockName)
			} else if name == wholeFile && was != now {
				a.reportModified(file, was)
			} else if was != now {
				a.drift(file, "server %q was modified since %s was written", name, LockName)
			}
		}
	}
	for file, servers := range a.locked.MCP {
		for name := range servers {
			if _, ok := a.lock.MCP[file][name]; !ok && a.unlocked[file] {
				a.noLongerLocked(file)
			} else if !ok {
				a.drift(LockName, "server %q was removed from %q", name, file)
			}
		}
	}
}

func (a *auditor) compareInstructions() {
	for file, now := range a.lock.Instructions {
		if was, ok := a.locked.Instructions[file]; !ok {
			a.drift(file, "this file is not in %s", LockName)
		} else if was != now {
			a.reportModified(file, was.Digest)
		}
	}
	for file := range a.locked.Instructions {
		switch _, ok := a.lock.Instructions[file]; {
		case ok:
		case a.unlocked[file]:
			a.noLongerLocked(file)
		default:
			a.drift(LockName, "%q was removed, or is no longer read", file)
		}
	}
	for link, end := range a.lock.Links {
		if a.locked.Links[link] != end {
			a.drift(link, "leads to %q, which %s does not record", end, LockName)
		}
	}
	for link := range a.locked.Links {
		if a.lock.Links[link] == "" {
			a.drift(LockName, "the link %q was removed", link)
		}
	}
}

func (a *auditor) compareRecords(was, now map[string]Records) {
	changed := map[[2]string]bool{} // file and key
	for file, records := range now {
		for r := range records {
			if !was[file][r] {
				changed[[2]string{file, r.Key}] = true
				a.drift(file, "%s was added or changed since %s was written", r.Key, LockName)
			}
		}
	}
	for file, records := range was {
		for r := range records {
			if !now[file][r] && !a.unlocked[file] && !changed[[2]string{file, r.Key}] {
				a.drift(LockName, "%q was removed from %q, whole or in part", r.Key, file)
			}
		}
	}
}
