package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/beneath/beneath/internal/fstest"
)

// BenchmarkRun starts an agent again in a checkout of 100,000 files. The agent is a script that prints the
// time, so "start-ms" is what beneath adds before it, and the whole time includes the way back.
func BenchmarkRun(b *testing.B) {
	command := os.Getenv("BENEATH_COMMAND")
	if command == "" {
		b.Skip("BENEATH_COMMAND must name the built command")
	}
	dir := fstest.Tree(b, "home/", "project/", "bin/")
	project := filepath.Join(dir, "project")
	fstest.Must(b, os.WriteFile(filepath.Join(dir, "bin", "claude"), []byte("#!/bin/sh\ndate +%s%N\n"), 0o755))
	for i := range 100_000 {
		folder := filepath.Join(project, fmt.Sprint("service-", i/1000), fmt.Sprint("module-", i%1000/20))
		fstest.Must(b, os.MkdirAll(folder, 0o755))
		fstest.Must(b, os.WriteFile(filepath.Join(folder, fmt.Sprintf("file-%d.go", i)), fmt.Append(nil, i%1000), 0o644))
	}
	fstest.Git(b, project, "init", "-q")
	fstest.Git(b, project, "add", "-A")
	fstest.Git(b, project, "-c", "gc.auto=0", "commit", "-qm", "all")
	start := func(b *testing.B) time.Duration {
		cmd := exec.Command(command, "run", "claude")
		var said strings.Builder
		cmd.Dir, cmd.Stderr, cmd.Env = project, &said, []string{"HOME=" + filepath.Join(dir, "home"), "PATH=" + filepath.Join(dir, "bin") + ":/usr/bin:/bin"}
		began := time.Now()
		out, err := cmd.Output()
		now, _ := strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64)
		if err != nil || now == 0 {
			b.Fatalf("%v\n%s", err, &said)
		}
		return time.Unix(0, now).Sub(began)
	}
	edits := 0
	edit := func() {
		edits++
		fstest.Must(b, os.WriteFile(filepath.Join(project, "service-0", "module-0", "file-0.go"), fmt.Append(nil, "edit ", edits), 0o644))
	}
	commit := func() {
		edit()
		fstest.Git(b, project, "-c", "gc.auto=0", "commit", "-qam", "more")
	}
	b.Logf("the first start takes %v", start(b))
	for _, c := range []struct {
		name    string
		between func()
	}{{"unchanged", func() {}}, {"new-commit", commit}, {"new-edit", edit}} {
		b.Run(c.name, func(b *testing.B) {
			var before time.Duration
			for b.Loop() {
				b.StopTimer()
				c.between()
				b.StartTimer()
				before += start(b)
			}
			b.ReportMetric(float64(before.Milliseconds())/float64(b.N), "start-ms")
		})
	}
}
