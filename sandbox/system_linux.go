//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
)

var (
	systemFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store"}

	// These are the files that common programs look for. None is a usual place for a secret.
	systemSettings = []string{
		"ld.so.cache", "ld.so.conf", "ld.so.conf.d", "alternatives", "passwd", "group", "nsswitch.conf", "hosts", "host.conf", "resolv.conf",
		"gai.conf", "services", "protocols", "localtime", "timezone", "os-release", "debian_version", "lsb-release", "mime.types", "magic",
		"gitconfig", "gitattributes", "fonts", "terminfo", "inputrc", "perl", "python3", "java", "libreoffice", "papersize",
		"ca-certificates", "crypto-policies",
	}
	versionedSettings = []string{"python3.", "java-"}
	systemFiles       = []string{
		"/etc/ssl/openssl.cnf", "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/pki/tls/openssl.cnf",
		"/var/lib/libreoffice", "/var/spool/libreoffice", "/var/cache/fontconfig", "/sys/devices/system/cpu", "/dev/random", "/dev/urandom",
		"/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg", "/proc/uptime", "/proc/version",
	}

	// A program without a terminal of its own is cut off from the user's, so /dev/tty leads to no other.
	devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/tty"}
)

// settingsInUse returns those that this system has.
func settingsInUse() (found []string) {
	etc, err := os.Open("/etc")
	if err != nil {
		return nil
	}
	defer etc.Close()
	names, _ := etc.Readdirnames(-1) // what cannot be listed is not granted
	for _, name := range names {
		isVersioned := slices.ContainsFunc(versionedSettings, func(start string) bool { return strings.HasPrefix(name, start) })
		if isVersioned || slices.Contains(systemSettings, name) {
			found = append(found, "/etc/"+name)
		}
	}
	return found
}

// system grants what every program needs. Only root makes the links on these paths. A container
// may keep the project or home in /usr, so the guards count here too.
func (u *usualGrants) system(guards ...*guard) error {
	var errs []error
	grant := func(path string, use func(*os.File, fs.FileMode) error) {
		route, ok := u.follow(path)
		if !ok {
			return
		}
		f, err := openPath(route.Real)
		if err == nil {
			err = errors.Join(use(f, route.Kind), f.Close())
		}
		if !passable(err) {
			errs = append(errs, err)
		}
	}
	for _, path := range slices.Concat(systemFolders, settingsInUse(), systemFiles) {
		grant(path, func(f *os.File, kind fs.FileMode) error { return u.grantNode(f, node{kind: kind}, guards) })
	}
	for _, path := range devices {
		grant(path, func(f *os.File, _ fs.FileMode) error { return u.add(f, f.Name(), terminalRights) })
	}
	return errors.Join(errs...)
}

// keepSystemLinks has a fresh root keep the links by which programs are found, whatever is granted.
func (x *exposure) keepSystemLinks() {
	for _, path := range systemFolders {
		x.follow(path)
	}
	if route, ok := x.follow("/etc/alternatives"); ok {
		x.places = append(x.places, place{path: route.Real, id: identityOf(os.Lstat(route.Real)), kind: route.Kind, rights: listRights})
	}
}
