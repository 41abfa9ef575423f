// Package sandbox starts a program that the kernel confines. It needs no root, daemon or helper
// program: only Linux with Landlock, on amd64 or arm64. Elsewhere it compiles, and refuses.
//
// A [Box] is the usual way. It lets a program read the system and the project, apart from the
// project's .git, its .env files and what Git ignores, and write only to a private home and
// temporary directory:
//
//	box, err := sandbox.New(sandbox.Options{Name: "linter", Write: []string{"out"}})
//	defer box.Close()
//	cmd := exec.Command("python3", "lint.py")
//	err = box.Start(cmd)
//	err = cmd.Wait()
//
// A [Policy] is the lower layer. It allows only the open files that it is given, and has no defaults. A
// grant is one file or directory that a program may read or write.
//
// To confine a skill's script, first copy the skill with Catalog.CopyTo of package skills. To confine an
// MCP server, give mcpconfig's Launch.Cmd to [Box.Start], and Launch.Env to [Options.SetEnv]. After a
// run, tell the user of [Box.FormerHome] and [Box.Planted].
//
// # The project
//
// A Box searches the project for private files at each start. It obeys each .gitignore, info/exclude and
// the user's excludes file, and never takes a tracked file for ignored. Sockets, FIFOs and devices are
// private too, as are folders that cannot be listed or lie more than 200 deep. In a folder that holds
// something private, a file that appears or is replaced later cannot be read. If that folder lies beneath
// /tmp, a replaced file keeps its old content.
//
// # Toolchains
//
// Each folder on PATH is searched like the project, and may have 20,000 entries. If it is called bin,
// sbin or shims, the program may also read lib, libexec and include beside it, and the known parts of Go,
// Java, conda, Homebrew and managers like pyenv. Outside a checkout, or where Git ignores them, those
// parts are searched for private files only two levels deep, and not at all in a known installation. The
// whole parent is never granted, since ~/.local and ~/.cargo hold credentials.
//
// A link in such a folder also grants the program that it leads to, with that program's own bin and lib,
// as uv and pipx need. The box also grants rustup's folder, uv's Pythons and JAVA_HOME. If someone else
// may have made a link on the way to a folder on PATH, it is followed only from one bin to another, and
// never out of a checkout. toolchains_linux.go and system_linux.go have the exact lists.
//
// # Two strengths
//
// Landlock limits access to files, and a seccomp filter allows only the system calls on a list. Any other
// call fails as if the kernel lacked it, and a 32-bit program is killed. The program cannot make a setuid
// file, and even under root it must obey files' modes. No process outlives the run.
//
// Where the system allows user namespaces, the program also gets a root directory that holds only its
// grants, and its own processes and loopback. [ProbeNamespaces] says whether it would. Without them, this
// process changes modes, times, owners and attributes on the program's behalf, and only within the write
// grants. Those changes all fail if another program already answers system calls for this process.
//
// # Older kernels
//
// Where an older Landlock cannot confine an action, the action is refused:
//
//   - before version 2 (Linux 5.19), moving a file between folders;
//   - before version 3 (Linux 6.2), truncating a file by its name;
//   - before version 6 (Linux 6.12), with namespaces, signalling the whole process group;
//   - before version 9, making a Unix socket other than a connected pair.
//
// What can be neither confined nor refused is a [Gap]. [Probe] lists the running system's gaps, and a
// start fails unless the caller tolerates each.
//
// # What is never confined
//
// The program can use up memory, disk and time, and send what it reads to any host that it may reach.
// Without namespaces it can stat any file. docs/sandbox.md in the repository has the whole list.
//
// # How it starts
//
// The calling program starts itself again. An init function of this package then forks, confines the
// fork and executes the command, before main and before the init of any package that uses package os.
// This needs /proc, and a program that Go has linked, not a C program that loads Go as a library.
package sandbox
