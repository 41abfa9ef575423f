//go:build linux && (amd64 || arm64)

package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/beneath/beneath/internal/paths"
)

// A freshRoot plans a file system that holds only the grants, each at its usual path.
//
// Invariant: whatever comes from the host is mounted read-only, unless it is granted for writing.
// Landlock's rights pass down across mounts, so what lies beneath a private folder such as /tmp
// can be read. Nothing is mounted there that may only be listed.
type freshRoot struct {
	*launch
	mounts  map[string]mountKind // by path
	made    map[string]bool      // what has been made in the root's own file systems
	blanked map[string]bool      // the mounts that hide what is there
	frames  []string             // to be made read-only at the end
}

type mountKind int

const (
	frame   mountKind = iota // holds only the way to other mounts
	private                  // empty, and the program's own
	hostReadOnly
	hostWritable
	hostClone // writable, and not what the host has at that path
)

// A privateFolder is a file system that is made for the run.
type privateFolder struct {
	path, kind, options string
	flags               int
	rights              uint64
}

var privateFolders = []privateFolder{
	{"/proc", "proc", "", unix.MS_RDONLY | unix.MS_NODEV | unix.MS_NOEXEC, readRights},
	{"/dev/pts", "devpts", "newinstance,ptmxmode=0666,mode=0600", unix.MS_NOEXEC, terminalRights | listRights},
	{"/dev/shm", "tmpfs", "mode=1777", unix.MS_NODEV, writeRights},
	{"/tmp", "tmpfs", "mode=1777", unix.MS_NODEV, writeRights},
}

var deviceLinks = [][2]string{
	{"/dev/fd", "/proc/self/fd"}, {"/dev/stdin", "fd/0"}, {"/dev/stdout", "fd/1"}, {"/dev/stderr", "fd/2"}, {"/dev/ptmx", "pts/ptmx"},
}

// An item is one mount. Parents come first, and on one path the private folder, the grant and the mask in turn.
type item struct {
	path  string
	order int
	plan  func()
}

// maxMounts is half of what the kernel allows by default.
const maxMounts = 50_000

func (l *launch) planRoot() error {
	if len(l.emptied) > 0 {
		const format = "the program would find %q empty, and could commit that; name each in a grant, or list an untracked one in .gitignore"
		return fmt.Errorf(format, l.emptied)
	}
	r := &freshRoot{launch: l, mounts: map[string]mountKind{"/": frame}, made: map[string]bool{"/": true}}
	r.blanked, r.frames = map[string]bool{}, []string{"/"}
	r.begin()
	var items []item
	for _, f := range privateFolders {
		items = append(items, item{f.path, 0, func() { r.mountPrivate(f) }})
	}
	for _, p := range l.places {
		order := 2
		if p.writes() {
			order = 1 // so that a second grant of that path adds nothing
		}
		items = append(items, item{p.path, order, func() { r.mountPlace(p) }})
	}
	for _, m := range l.masks {
		items = append(items, item{m.path, 3, func() { r.mountMask(m) }})
	}
	slices.SortFunc(items, func(a, b item) int { return cmp.Or(strings.Compare(a.path, b.path), a.order-b.order) })
	for _, it := range items {
		it.plan()
	}
	if len(r.mounts) > maxMounts {
		return fmt.Errorf("the grants need more than %d mounts; work outside /tmp, or grant less", maxMounts)
	}
	r.reopenStreams()
	r.furnish()
	r.enter()
	return nil
}

// here returns the name of a path from the fresh root, which is the working directory while it is built.
func (r *freshRoot) here(path string) arg { return r.text("." + path) }

// begin puts an empty root over the old one. Absolute paths still lead into the old.
func (r *freshRoot) begin() {
	r.during("mounting a fresh root", ofNamespaces)
	r.call(unix.SYS_MOUNT, num(0), r.text("/"), num(0), num(unix.MS_REC|unix.MS_PRIVATE))
	system := r.call(unix.SYS_FSOPEN, r.text("tmpfs"), num(unix.FSOPEN_CLOEXEC))
	r.call(unix.SYS_FSCONFIG, system, num(unix.FSCONFIG_SET_STRING), r.text("mode"), r.text("755"))
	r.call(unix.SYS_FSCONFIG, system, num(unix.FSCONFIG_CMD_CREATE))
	root := r.call(unix.SYS_FSMOUNT, system, num(unix.FSMOUNT_CLOEXEC), num(unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV))
	r.call(unix.SYS_MOVE_MOUNT, root, r.text(""), cwd, r.text("/"), num(unix.MOVE_MOUNT_F_EMPTY_PATH))
	r.call(unix.SYS_FCHDIR, root)
	r.close(r.openWithin("/"))
	r.allow(r.here("/"), listRights)
}

// openWithin opens a path of the fresh root, and follows no link.
func (r *freshRoot) openWithin(path string) arg {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	return r.call(unix.SYS_OPENAT2, cwd, r.here(path), record(&r.planner, how), num(unsafe.Sizeof(how)))
}

// holder returns the nearest mount that holds path, or is at it.
func (r *freshRoot) holder(path string) (at string, kind mountKind) {
	for at = path; ; at = paths.Parent(at) {
		if kind, ok := r.mounts[at]; ok {
			return at, kind
		}
	}
}

func (r *freshRoot) fromHost(path string) bool {
	_, kind := r.holder(path)
	return kind == hostReadOnly || kind == hostWritable || kind == hostClone
}

// belongsToKernel reports whether path lies in a private folder in which nothing can be made.
func belongsToKernel(path string) bool {
	return paths.Within("/proc", path) || paths.Within("/dev/pts", path)
}

// makeWayTo makes the folders down to dir. In a private folder they get a frame of their own, or a
// program could write in what looks like the project, and lose it.
func (r *freshRoot) makeWayTo(dir string) {
	if r.made[dir] || r.fromHost(dir) {
		return
	}
	r.makeEntry(dir, fs.ModeDir)
	if _, kind := r.holder(dir); kind == private {
		r.call(unix.SYS_MOUNT, r.text("tmpfs"), r.here(dir), r.text("tmpfs"), num(unix.MS_NOSUID|unix.MS_NODEV), r.text("mode=755"))
		r.mounts[dir], r.frames = frame, append(r.frames, dir)
	}
}

// makeEntry makes something to mount on, unless the host's files have it.
func (r *freshRoot) makeEntry(path string, kind fs.FileMode) {
	if r.made[path] || r.fromHost(path) {
		return
	}
	r.makeWayTo(paths.Parent(path))
	r.made[path] = true
	if kind.IsDir() {
		r.call(unix.SYS_MKDIRAT, cwd, r.here(path), num(0o755))
	} else {
		r.call(unix.SYS_MKNODAT, cwd, r.here(path), num(unix.S_IFREG|0o444))
	}
}

func (r *freshRoot) mountPrivate(f privateFolder) {
	r.during("mounting a private "+f.path, ofNamespaces)
	r.makeEntry(f.path, fs.ModeDir)
	if f.path == r.temp.path {
		tree := r.cloneTree(cwd, r.text(r.temp.source), false)
		r.expect(tree, r.temp.id)
		r.attach(tree, f.path)
	} else {
		r.call(unix.SYS_MOUNT, r.text(f.kind), r.here(f.path), r.text(f.kind), num(f.flags|unix.MS_NOSUID), r.text(f.options))
	}
	r.allow(r.here(f.path), f.rights)
	r.mounts[f.path] = private
}

// inPrivate reports whether a private folder's rights pass down to path.
func (r *freshRoot) inPrivate(path string) bool {
	for ; path != ""; path = paths.Parent(path) {
		if r.mounts[path] == private {
			return true
		}
	}
	return false
}

func (r *freshRoot) mountPlace(p place) {
	_, around := r.holder(p.path)
	switch {
	case p.source != "": // which is mounted whatever is around it
	case belongsToKernel(p.path), around == hostWritable, around == hostReadOnly && !p.writes():
		return
	case p.rights == listRights && r.inPrivate(p.path):
		r.folders = append(r.folders, p.path)
		return
	}
	r.during("mounting "+p.path, ordinary)
	r.makeEntry(p.path, p.kind)
	mount := func() {
		tree := r.cloneTree(cwd, r.text(cmp.Or(p.source, p.path)), !p.writes())
		r.expect(tree, p.id)
		r.attach(tree, p.path)
	}
	if p.writes() {
		mount()
		r.mounts[p.path] = hostWritable
		if p.source != "" {
			r.mounts[p.path] = hostClone
		}
		return
	}
	if around == hostClone || r.mounts[p.path] == private {
		mount()
	} else {
		r.orElse(mount, func() { r.remove(p) }) // it has gone, or the program could not have reached it
	}
	r.mounts[p.path] = hostReadOnly
}

// remove takes away what was made to mount on, which would pass for an empty file.
func (r *freshRoot) remove(p place) {
	flags := 0
	if p.kind.IsDir() {
		flags = unix.AT_REMOVEDIR
	}
	r.call(unix.SYS_UNLINKAT, cwd, r.here(p.path), num(flags))
}

// cloneTree returns a copy of the mounts at a path, attached nowhere.
func (r *freshRoot) cloneTree(at, path arg, readOnly bool) arg {
	const flags = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC | unix.AT_RECURSIVE | unix.AT_SYMLINK_NOFOLLOW | unix.AT_EMPTY_PATH
	tree := r.call(unix.SYS_OPEN_TREE, at, path, num(flags))
	if readOnly {
		r.makeReadOnly(tree, r.text(""), unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	}
	return tree
}

func (r *freshRoot) makeReadOnly(at, path arg, flags int) {
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	r.call(unix.SYS_MOUNT_SETATTR, at, path, num(flags), record(&r.planner, attr), num(unsafe.Sizeof(attr)))
}

// attach mounts a tree at a path. Among the host's files, someone may have put a link on the way.
func (r *freshRoot) attach(tree arg, path string) {
	if r.fromHost(path) {
		r.attachTo(tree, r.openWithin(path))
		return
	}
	r.call(unix.SYS_MOVE_MOUNT, tree, r.text(""), cwd, r.here(path), num(unix.MOVE_MOUNT_F_EMPTY_PATH))
	r.close(tree)
}

func (r *freshRoot) attachTo(tree, target arg) {
	r.call(unix.SYS_MOVE_MOUNT, tree, r.text(""), target, r.text(""), num(unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH))
	r.close(tree)
	r.close(target)
}

// What a mask shows in the place of a file or a folder.
const blankFile, blankFolder = "/.blank", "/.blanks"

func (r *freshRoot) mountMask(m mask) {
	if at, _ := r.holder(m.path); !r.fromHost(m.path) || r.blanked[at] {
		return
	}
	r.during("covering "+m.path, ordinary)
	blank := blankFile
	if m.isFolder {
		blank = blankFolder
	}
	if m.cover == hidden && !r.made[blank] {
		r.makeBlank(blank, m.isFolder)
	}
	mount := func() {
		target := r.openWithin(m.path)
		r.expect(target, m.id)
		if m.cover == hidden {
			r.attachTo(r.cloneTree(cwd, r.here(blank), true), target)
		} else {
			r.attachTo(r.cloneTree(target, r.text(""), m.cover == readOnly), target)
		}
	}
	if !m.guards {
		r.optionally(mount)
		return
	}
	r.watchMoves(m.path)
	mount()
	if m.cover != anchored {
		r.mounts[m.path], r.blanked[m.path] = hostReadOnly, m.cover == hidden
	}
}

// watchMoves ends the run if a file is renamed from outside. Its mask would go along, and leave its name open.
func (r *freshRoot) watchMoves(path string) {
	if r.Moves == none {
		r.optionally(func() { r.Moves = r.call(unix.SYS_INOTIFY_INIT1, num(unix.IN_CLOEXEC)) }) // the user may have used theirs up
	}
	const events = unix.IN_MOVE_SELF | unix.IN_DONT_FOLLOW
	r.optionally(func() { r.call(unix.SYS_INOTIFY_ADD_WATCH, r.Moves, r.here(path), num(events)) }) // which needs the right to read it
}

func (r *freshRoot) makeBlank(path string, isFolder bool) {
	if isFolder {
		r.makeEntry(path, fs.ModeDir)
		return
	}
	r.makeEntry(path, 0)
	r.allow(r.here(path), unix.LANDLOCK_ACCESS_FS_READ_FILE)
}

// reopenStreams opens each device or FIFO among the streams again, on a read-only mount. Its first descriptor
// is on the host's mount, where its mode could be changed.
func (r *freshRoot) reopenStreams() {
	const console = "/dev/console" // where ttyname finds it
	for fd, s := range r.streams {
		if s.reopen == "" {
			continue
		}
		r.during("opening "+s.reopen+" again", ofNamespaces)
		at := fmt.Sprint("/.stream", fd)
		if s.isTerminal && !r.made[console] && !r.fromHost(console) {
			at = console
		}
		if same := slices.IndexFunc(r.streams[:fd], func(other stream) bool { return other.id == s.id }); same >= 0 {
			at = r.streams[same].mountedAt
		} else {
			r.makeEntry(at, 0)
			tree := r.cloneTree(cwd, r.text(s.reopen), true)
			r.expect(tree, s.id)
			r.attach(tree, at)
		}
		r.streams[fd].mountedAt = at
		again := r.open("."+at, s.access|unix.O_NOCTTY|unix.O_NONBLOCK) // a FIFO may have lost its writer
		r.call(unix.SYS_FCNTL, again, num(unix.F_SETFL), num(0))
		r.call(unix.SYS_DUP3, again, num(fd))
		r.close(again)
	}
}

// furnish makes the folders and the links by which programs find the grants.
func (r *freshRoot) furnish() {
	r.during("making the folders and links of a fresh root", ordinary)
	for _, dir := range append(r.folders, r.dir) {
		if !belongsToKernel(dir) {
			r.makeWayTo(dir)
		}
	}
	link := func(at string, target func() string) {
		if r.made[at] || r.fromHost(at) || belongsToKernel(at) {
			return
		}
		if text := target(); text != "" {
			r.makeWayTo(paths.Parent(at))
			r.made[at] = true
			r.optionally(func() { r.call(unix.SYS_SYMLINKAT, r.text(text), cwd, r.here(at)) })
		}
	}
	for _, l := range deviceLinks {
		link(l[0], func() string { return l[1] })
	}
	for _, at := range r.links {
		link(at, func() string {
			text, _ := os.Readlink(at) // it may have gone
			return text
		})
	}
}

// enter leaves the old root behind.
func (r *freshRoot) enter() {
	r.during("entering the fresh root", ofNamespaces)
	for _, dir := range r.frames {
		r.makeReadOnly(cwd, r.here(dir), 0)
	}
	r.call(unix.SYS_PIVOT_ROOT, r.text("."), r.text("."))
	r.call(unix.SYS_UMOUNT2, r.text("."), num(unix.MNT_DETACH))
	r.during("entering "+r.dir, ordinary)
	r.call(unix.SYS_CHDIR, r.text(r.dir))
}
