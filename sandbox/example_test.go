package sandbox_test

import (
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/beneath/beneath/sandbox"
)

// The program may write the folder "out", which New makes.
func Example() {
	project, err := os.MkdirTemp("", "project")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(project) //nolint:errcheck // only litter

	box, err := sandbox.New(sandbox.Options{Dir: project, Write: []string{"out"}})
	if errors.Is(err, sandbox.ErrUnsupported) || errors.Is(err, sandbox.ErrGap) {
		log.Print(err) // this system cannot confine the program, so it is not run
		return
	}
	if err != nil {
		log.Panic(err)
	}
	defer box.Close() //nolint:errcheck // only litter

	cmd := exec.Command("sh", "-c", "echo done > out/report.txt")
	err = box.Start(cmd)
	if err == nil {
		err = cmd.Wait()
	}
	if err == nil {
		_, err = os.Stat(filepath.Join(project, "out", "report.txt"))
	}
	if err != nil {
		log.Panic(err)
	}
	// Output:
}
