// Package securefs confines file access to directories, even while someone
// renames and relinks the files in them.
//
// No check relies on a path, whose meaning can change before it is used. Each file is opened relative to
// the descriptor of a trusted directory, and each check (type, size, link count) is made on the
// descriptor that is then used.
//
// A [Root] is one directory, with the methods of [os.Root]. A [Set] is an
// allowlist of directories: it follows links of any kind, says where they
// lead, and opens a file only if it lies beneath a member.
//
// # Back ends
//
// On Linux 5.6 and later the kernel resolves each name, through openat2.
// Elsewhere, and whenever openat2 is missing or filtered, the package opens one
// component at a time, follows no link, and checks each descriptor. On Windows
// and wasip1 each such step goes through an [os.Root], so keep Go patched there.
// A refusal by one back end is never retried on the other.
//
// # What is refused
//
// An absolute name, an absolute link or a step above a Root is [ErrEscape],
// unless [Chroot] gives it a meaning within the Root.
// A FIFO, device or socket is [ErrNotRegular] at once, never a hang.
//
// # What is not covered
//
// Hard links and mount points inside a directory are followed unless
// [NoHardLinks] or [NoMountCrossing] is given. A caller can learn whether a
// path outside a Set exists. [os.File.Name] is a path again, and nothing
// protects a later use of it.
//
// A call that has a directory open continues in it if someone moves it out of the Root.
//
// # Away from Linux
//
// Only Linux can pass a directory that it may search but not read (mode 0111).
//
// Under NoHardLinks, Chmod, Chown and Chtimes need a file that the Root can open. So do extended
// attributes on macOS, and on a Linux without /proc.
//
// Systems other than Linux, macOS, FreeBSD, NetBSD and OpenBSD take each step through an os.Root. Under
// NoSymlinks they cannot Rename or Link between two directories. Apart from Windows, they cannot set a
// link's times, nor any times under NoSymlinks or NoHardLinks, and under either option Chmod and Chown
// need a file that the Root can open.
//
// On Windows a Set follows junctions, and volumes that are mounted on a folder. It refuses a link to
// another host's share without contacting that host.
package securefs
