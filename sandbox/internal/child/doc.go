// Package child is the part of package sandbox that runs in the new process. Its init confines
// that process and executes the command, so it never returns to the program that imports it.
//
// It imports only syscall and what syscall does. Go then runs its init before that of package
// os, and so before the importing program can print, open or start anything.
package child
