//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/paths"
)

var (
	systemFolders = strings.Fields(`/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /gnu/store`)

	// A program often takes a missing file in its stride, and stops at one that it may not read. So
	// these are the files that common programs look for. None is a usual place for a secret.
	systemFiles = strings.Fields(`
		/etc/ld.so.cache /etc/ld.so.conf /etc/ld.so.conf.d /etc/alternatives /etc/passwd /etc/group /etc/nsswitch.conf
		/etc/hosts /etc/host.conf /etc/resolv.conf /etc/gai.conf /etc/services /etc/protocols /etc/localtime /etc/timezone
		/etc/os-release /etc/mime.types /etc/magic /etc/gitconfig /etc/gitattributes /etc/fonts /etc/terminfo /etc/perl
		/etc/ssl/openssl.cnf /etc/ssl/certs /etc/ssl/cert.pem /etc/ca-certificates /etc/crypto-policies
		/etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/openssl.cnf /etc/python3 /etc/java
		/proc/cpuinfo /proc/meminfo /proc/stat /proc/loadavg /proc/uptime /proc/version /dev/random /dev/urandom`)

	sinks = strings.Fields(`/dev/null /dev/zero /dev/full`)
)

// versionedSettings returns the folders of /etc that have a runtime's version in their name.
func versionedSettings() (dirs []string) {
	entries, _ := os.ReadDir("/etc") // without it there is nothing to grant
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), "python3.") || strings.HasPrefix(e.Name(), "java-") {
			dirs = append(dirs, "/etc/"+e.Name())
		}
	}
	return dirs
}

// system grants what every program needs. Only root makes the links on these paths.
func (g *granter) system() error {
	var errs []error
	open := func(path string) *os.File {
		f, err := openPath(path)
		if !passable(err) {
			errs = append(errs, err)
		}
		return f
	}
	for _, path := range slices.Concat(systemFolders, systemFiles, versionedSettings()) {
		if f := open(path); f != nil {
			errs = append(errs, g.around(f, path, g.private, g.project)) // a container may keep either in /usr
		}
	}
	for _, path := range sinks {
		if f := open(path); f != nil {
			g.policy.Write = append(g.policy.Write, f)
		}
	}
	return errors.Join(errs...)
}

// siblings are the parts of a toolchain beside its bin folder, by the entry that marks its kind.
// Nothing else is taken from there: ~/.local/share and ~/.cargo hold credentials.
var siblings = map[string][]string{
	"":           {"lib", "lib64", "libexec", "include", "pyvenv.cfg"},
	"go.env":     {"go.env", "VERSION", "src", "pkg"},
	"conda-meta": {"share", "ssl"},
	"Cellar":     {"Cellar", "opt"},
	"shims":      {"bin", "shims", "version", "versions", "installs", "plugins", "pyenv.d", "rbenv.d"}, // pyenv and its kin
}

// toolchains grants each folder on the user's PATH that no project has a say in.
func (g *granter) toolchains() error {
	var errs []error
	done := map[string]bool{}
	grant := func(f *os.File, err error) {
		switch id := identityOf(f.Stat()); {
		case err != nil:
			if !passable(err) {
				errs = append(errs, err)
			}
		case g.private.met(id, f.Name()) != "" || g.project.met(id, f.Name()) != "":
			errs = append(errs, f.Close())
		default:
			g.policy.Read = append(g.policy.Read, f)
		}
	}
	for _, entry := range g.pathEntries() {
		dir := g.toolchain(entry)
		if dir == "" || done[dir] {
			continue
		}
		done[dir] = true
		grant(openCanonical(dir))
		top := paths.Parent(dir)
		if !isBin(dir) || done[top+"/*"] {
			continue
		}
		done[top+"/*"] = true
		parent, err := openCanonical(top)
		if err != nil {
			continue
		}
		isHome := g.private.places[identityOf(parent.Stat())] // ~/lib is no part of ~/bin
		for mark, names := range siblings {
			if _, err := os.Lstat(filepath.Join(top, mark)); err == nil && !isHome {
				for _, name := range names {
					grant(openEntry(parent, name))
				}
			}
		}
		errs = append(errs, parent.Close())
	}
	return errors.Join(errs...)
}

// pathEntries returns the absolute entries of PATH.
func (g *granter) pathEntries() []string {
	path, _ := g.LookupEnv("PATH")
	return slices.DeleteFunc(filepath.SplitList(path), func(entry string) bool { return !filepath.IsAbs(entry) })
}

// toolchain returns the canonical folder of an entry of PATH, or "" if it needs or gets no grant.
func (g *granter) toolchain(entry string) string {
	route, err := g.resolver.Resolve(entry)
	if err != nil || !route.Kind.IsDir() || g.inProject(route.Real) || paths.Within("/usr", route.Real) {
		return ""
	}
	if slices.ContainsFunc(route.Links, func(l paths.Link) bool { return g.plantable(l) && !g.picksVersion(l, entry, route.Real) }) {
		return ""
	}
	return route.Real
}

// picksVersion reports whether a link does only what a version manager's does, as in "current/bin".
// It may pick another folder of programs, and in a checkout only one of that checkout's own.
func (g *granter) picksVersion(l paths.Link, entry, target string) bool {
	checkout := g.checkouts.Top(paths.Parent(l.At))
	return !g.inProject(l.At) && isBin(entry) && isBin(target) && (checkout == "" || paths.Within(checkout, paths.Parent(target)))
}

func isBin(dir string) bool {
	return slices.Contains([]string{"bin", "sbin", "shims"}, filepath.Base(dir))
}
