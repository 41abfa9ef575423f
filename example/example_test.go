package example_test

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/skills"
)

// These are the README's examples in Go.

func TestMain(m *testing.M) { os.Exit(fstest.Main(m)) }

func tool() (string, error) {
	root, err := securefs.OpenRoot("image", securefs.Chroot())
	if err != nil {
		return "", err
	}
	defer root.Close()
	data, err := root.ReadFile("/etc/os-release")
	return string(data), err
}

func TestTool(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an image's links have Unix paths")
	}
	t.Chdir(fstest.Tree(t, "image/etc/os-release -> /usr/lib/os-release", "image/usr/lib/os-release=the image's"))
	if got, err := tool(); got != "the image's" {
		t.Error(got, err)
	}
}

func agent(ctx context.Context) (string, error) {
	opts, err := skills.DefaultOptions(".", skills.Host{})
	if err != nil {
		return "", err
	}
	catalog, err := skills.Discover(ctx, opts)
	if err != nil {
		return "", err
	}
	prompt := catalog.PromptWithin(8000)
	raw, err := catalog.ReadForModel(ctx, "deploy", "")
	return fmt.Sprintf("%s%s", prompt, raw), err
}

func TestAgent(t *testing.T) {
	t.Chdir(fstest.Tree(t, fstest.Skill(".agents/skills/deploy")))
	if got, err := agent(t.Context()); !strings.Contains(got, "- deploy: ") || !strings.Contains(got, "name: deploy") {
		t.Error(got, err)
	}
}
