package inventory

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
)

func TestMain(m *testing.M) { os.Exit(fstest.Main(m)) }

const flag = "\U0001F3F4\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F"

func TestHiddenAcrossChunks(t *testing.T) {
	for pad := chunkSize - 40; pad < chunkSize+4; pad++ {
		for tail, line := range map[string]int{flag + flag: 0, flag + "\U000E0041": pad + 1, "\u202e": pad + 1} {
			found := &hiddenFinder{tick: func() {}}
			content := []byte(strings.Repeat("\n", pad) + tail)
			_, _ = found.Write(content[:min(len(content), chunkSize)])
			_, _ = found.Write(content[min(len(content), chunkSize):])
			if found.flush(len(found.buf)); found.line != line || found.invalid > 0 {
				t.Fatalf("%q after %d bytes: line %d, %d invalid", tail, pad, found.line, found.invalid)
			}
		}
	}
}

func TestLongLineIsCutBetweenCharacters(t *testing.T) {
	for pad := chunkSize - 50; pad < chunkSize+4; pad++ {
		for tail, line := range map[string]int{flag + flag + "葛\U000E0100葛\U000E0101": 0, "\u200b\u200c\u200b": 1} {
			found := &hiddenFinder{tick: func() {}}
			content := []byte(strings.Repeat("x", pad) + tail)
			_, _ = found.Write(content[:min(len(content), chunkSize)])
			_, _ = found.Write(content[min(len(content), chunkSize):])
			if found.flush(len(found.buf)); found.line != line || found.invalid > 0 {
				t.Fatalf("%q after %d bytes: line %d, %d invalid", tail, pad, found.line, found.invalid)
			}
		}
	}
}

func TestFetchedPackage(t *testing.T) {
	for line, want := range map[string]string{
		"pnpm dlx p": "p", "pnpm --package=p@1 dlx bin": "p@1", "yarn dlx -q p": "p", "bun x p": "p", "npm exec -y -- p": "p", "npx -p p bin": "p",
		`cmd /c C:\node\npx.cmd -y p`: "p", "pipx run p": "p", "pipx run --spec p==1 bin": "p==1", "uv tool run -p 3.12 p": "p", "uvx --from p bin": "p",
		"deno run -A npm:p": "npm:p", "go run example.com/p/cmd@latest": "example.com/p/cmd@latest",
		"pnpm run p": "", "pnpm exec p": "", "uv run p": "", "pipx list": "", "npx": "",
	} {
		if got := fetched([]string{line}).Spec; got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestOtherServers(t *testing.T) {
	dir := fstest.Tree(t, "outside/", "repo/.git/") + string(filepath.Separator) + "repo"
	fstest.Build(t, dir, `.mcp.json={"s": {"command": "x"}}`, ".codex/config.toml=[mcp_servers.a]\nurl = 'u'\n[mcp_servers.b]\nurl = 'u'", ".gemini/settings.json={}",
		".cursor/mcp.json -> ../../outside/m.json", `../outside/m.json={"s": {"command": "x"}}`)
	files, err := OtherServers(t.Context(), dir, dir)
	if want := []OtherFile{{filepath.Join(dir, ".codex", "config.toml"), "codex", 2}}; !slices.Equal(files, want) {
		t.Errorf("got %v, %v", files, err)
	}
}

func TestPlainText(t *testing.T) {
	for text, want := range map[string]bool{
		"x": true, "../../a/.b/..c/": true, "./a": true, "..": true, "a//b": true,
		"a/../b": false, "a/..": false, `a\b`: false, "C:/x": false, "./a/./../b": false,
	} {
		if plainText().MatchString(text) != want {
			t.Errorf("%s is not taken as %v", text, want)
		}
	}
}

func TestPathsInACommand(t *testing.T) {
	for line, want := range map[string]string{
		`"$CLAUDE_PROJECT_DIR"/.claude/a.sh`: "./.claude/a.sh", `sh -c 'node x/a.js --fast'`: "x/a.js", `A=1 "my dir/a.py"|b`: "my dir/a.py",
		`"$(git rev-parse --show-toplevel)/a"`: "./a", `${CLAUDE_PLUGIN_ROOT}/a;x`: "./a", `node --require=./a`: "./a", `.\x\a.ps1`: "./x/a.ps1",
	} {
		if got := pathsIn([]string{line}); !slices.Contains(got, want) {
			t.Errorf("%s gave %q", line, got)
		}
	}
}
