// Package archive extracts a stranger's tar or zip into a [securefs.Root], and packs one from a Root.
// To extract a file of any format in one call, use package unpack, which takes the same [Options].
//
// Every change goes through the Root, so nothing outside it is created, changed or
// read, whatever the archive holds and whatever is renamed meanwhile. Entries wait in a private
// folder until all have been read and judged, so an error changes nothing.
//
// # What is extracted
//
// The zero Options give files, folders, links and hard links, with their modification
// times and permission bits. Owners, setuid, setgid, sticky bits and extended attributes
// are dropped. The umask applies to all users but root. A new folder can be entered by whoever may
// list it, and removed by its owner. A folder that was there before keeps its mode.
//
// With [Options.Overwrite] an entry replaces what has its name, and never writes through it. A folder
// is kept if the entry is one too. A folder that was there before, and is not empty, is removed only
// by a layer.
//
// Of two entries with one name the later wins. That needs Overwrite if the earlier is a folder with
// entries in it, or if only the volume takes the two names for one, as with Makefile and makefile on
// macOS.
//
// # What is unsafe
//
// These entries are [ErrUnsafe]:
//
//   - a name that is absolute, holds ".." or passes a link that leads out;
//   - a link that leads out once all entries are in place. A missing folder in its text counts as if
//     it were there;
//   - a hard link to anything but an earlier file of the archive;
//   - a chain of more than 40 links, though a plain loop is kept;
//   - an entry in a .git that was there before, or in another repository below the Root. A folder that is
//     sticky and open to all, as /tmp is, never counts as a repository above the Root;
//   - a device, FIFO or socket;
//   - a name that starts with ".beneath-extract-";
//   - a link or hard link that the Root's own options forbid.
//
// # Limits
//
// Besides the limits in [Options], these are fixed:
//
//   - A name may have 4,096 bytes and 512 levels, with its links followed or not. A link's text may have
//     4,095 bytes.
//   - Following links may take 256 steps for each entry, and 16,777,216 more. A new name costs 64 steps
//     and its length.
//   - Names and links may take 256 MiB of memory, and so may a zip's directory. Buffers take at most 25
//     MiB.
//   - The packed bytes of a zip's entries may be twice the zip's size. Only overlapping entries can
//     exceed that.
//   - A tar's headers may take 16 KiB for each entry, and 64 MiB more. Its global headers may take 16
//     KiB.
//   - Package unpack allows a decoder a window of 128 MiB, and 64 MiB after the end of a compressed or
//     piped tar. "beneath extract --list --json" allows 32 MiB of names.
//
// # What is not covered
//
// Nothing is synced to the disk. A process that is killed leaves its private folder, whose name starts
// with ".beneath-extract-". A subfolder with another volume, group or ACL has its own, which must be
// removed by hand. A kill during the last renames leaves a part of the entries in place, and a killed
// layer can leave a read-only folder writable.
//
// Extractions may run side by side. If two bring the same new name, the later one fails and changes
// nothing. A failed extraction leaves in place a folder that another program has added to. But if another
// program replaces a file during the last renames, a failure takes that file back too.
//
// Links that were there before are not judged, and a later change to the tree can give any link with ".."
// another meaning. Keep reading the result through a Root.
package archive
