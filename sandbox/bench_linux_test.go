//go:build amd64 || arm64

package sandbox_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/sandbox"
)

// BenchmarkStart runs the system's Python on an empty script. A confined start pays for a new box,
// and one by the command also for finding and copying the skill.
func BenchmarkStart(b *testing.B) {
	const python = "/usr/bin/python3"
	kernel, err := sandbox.Probe()
	if _, errPython := os.Stat(python); err != nil || errPython != nil {
		b.Skip(err, errPython)
	}
	const script = ".agents/skills/a/empty.py"
	dir := fstest.Tree(b, ".git/", ".env=", "src/", "README=", fstest.Skill(".agents/skills/a"), script+"=#!"+python)
	run := func(name string, start func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				fstest.Must(b, start())
			}
		})
	}
	command := func(line ...string) *exec.Cmd {
		cmd := exec.Command(line[0], line[1:]...)
		cmd.Dir = dir
		return cmd
	}
	run("plain", func() error { return command(python, script).Run() })
	run("confined", func() error {
		box, err := sandbox.New(sandbox.Options{Dir: dir, Name: "a", Tolerate: kernel.Gaps})
		fstest.Must(b, err)
		cmd := command(python, script)
		fstest.Must(b, box.Start(cmd))
		fstest.Must(b, cmd.Wait())
		return box.Close()
	})
	if beneath := os.Getenv("BENEATH_COMMAND"); beneath != "" {
		run("command", func() error { return command(beneath, "skills", "run", "a", "empty.py").Run() })
	}
}
