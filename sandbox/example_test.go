package sandbox_test

import (
	"log"
	"os"
	"os/exec"

	"github.com/beneath/beneath/sandbox"
)

func Example() {
	box, err := sandbox.New(sandbox.Options{Name: "report", Write: []string{"out"}, Tolerate: []sandbox.Gap{sandbox.GapSignals}})
	if err != nil {
		log.Panic(err)
	}
	defer box.Close() //nolint:errcheck // only litter

	cmd := exec.Command("python3", "tools/report.py", "out/report.html")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err = box.Start(cmd); err == nil {
		err = cmd.Wait()
	}
	if err != nil {
		log.Print(err)
	}
}
