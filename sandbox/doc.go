// Package sandbox starts a program that the kernel confines. It needs no root, namespace or
// daemon: only Linux with Landlock, on amd64 or arm64. Elsewhere it compiles, and refuses.
//
// A [Box] is the usual way. It lets a program read the system and the project, apart from the
// project's .env files and .git, and write only to a private home and temporary directory:
//
//	box, err := sandbox.New(sandbox.Options{Name: "linter", Write: []string{"out"}})
//	defer box.Close()
//	cmd := exec.Command("python3", "lint.py")
//	err = box.Start(cmd)
//	err = cmd.Wait()
//
// A [Policy] is the layer beneath: descriptors, and nothing by default.
//
// # Older kernels
//
// A seccomp filter stands in for most of what an older Landlock lacks. What remains is a [Gap].
// [Probe] lists the running kernel's, and a start fails unless the caller tolerates each.
//
// # What is never confined
//
// The program can stat any file, and change the mode, times and extended attributes of any that
// the user owns. It can use up memory, disk and time. With the network on, it can reach every
// host. docs/sandbox.md in the repository has the whole list.
//
// # How it starts
//
// Go cannot run code between fork and exec, and a thread that confined itself would let the
// child read this process's memory. So the calling program starts itself again. An init
// function of this package then confines that process and executes the command, before main
// and before the init of any package that uses package os. This needs /proc, and a program
// that Go has linked, not a C program that loads Go as a library.
package sandbox
