package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
)

// BenchmarkCheckout runs the command in a small checkout and in a large one. Only the read needs
// the index, since its skill lies outside the project's roots.
func BenchmarkCheckout(b *testing.B) {
	command := os.Getenv("BENEATH_COMMAND")
	if command == "" {
		b.Skip("BENEATH_COMMAND must name the built command")
	}
	for _, files := range []int{10, 300_000} {
		dir := checkoutOf(b, files)
		for _, args := range [][]string{{"list"}, {"read", "api", "ref.md"}} {
			b.Run(fmt.Sprintf("%s/files=%d", args[0], files), func(b *testing.B) {
				var peak int64
				for b.Loop() {
					cmd := exec.Command(command, append([]string{"skills"}, args...)...)
					cmd.Dir, cmd.Env = filepath.Join(dir, "project"), []string{"HOME=" + filepath.Join(dir, "home")}
					out, err := cmd.CombinedOutput()
					if err != nil || !strings.Contains(string(out), "Does it.") {
						b.Fatalf("%v\n%s", err, out)
					}
					peak = max(peak, int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)) //nolint:unconvert // narrower on 386
				}
				b.ReportMetric(float64(peak)/1000, "peak-MB")
			})
		}
	}
}

// checkoutOf has git write an index of that many files. Only the skills are on the disk too.
func checkoutOf(b *testing.B, files int) string {
	dir := fstest.Tree(b, "home/", fstest.Skill("project/.agents/skills/own"), fstest.Skill("project/api"),
		"project/api/ref.md=Does it.", "project/.agents/skills/api -> ../../api")
	project := filepath.Join(dir, "project")
	fstest.Git(b, project, "init", "-q")
	fstest.Git(b, project, "add", "-A")
	// A child's peak memory starts at its parent's, so the list is made in a shell.
	const list = `seq "$1" | awk -v id="$(git rev-parse :api/ref.md)" '{ printf "100644 %s\tservices/service-%03d/src/module-%02d/source-file-%06d.go\n",
		id, $1 / 1000, $1 % 1000 / 20, $1 }' | git update-index --index-info`
	cmd := exec.Command("sh", "-c", list, "-", fmt.Sprint(files))
	cmd.Dir = project
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return dir
}
