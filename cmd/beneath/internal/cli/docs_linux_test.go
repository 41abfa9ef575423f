package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/sandbox"
)

// These tests hold the manual to the product. Each fenced block of each page is checked by its language:
//
//   - sh is run, and must succeed.
//   - console is run one "$ " line at a time, and must print what follows. "..." stands for any text.
//   - go must be lines, in that order, of an example that the tests run.
//   - json, toml and yaml must parse. Each is also written to $BLOCKS, as 1.json and so on.
//
// A page's commands run in turn, in /home/me/app. The shell first reads testdata/docs/PAGE.sh, with the command
// in $step, and once before all with an empty one. That script sets the scene, or calls "skip REASON".

const repository = "../../../.."

var fenced = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func pages(t *testing.T) map[string]string {
	files, err := filepath.Glob(repository + "/docs/*.md")
	fstest.Must(t, err)
	all := map[string]string{}
	for _, file := range append(files, repository+"/README.md") {
		raw, err := os.ReadFile(file)
		fstest.Must(t, err)
		all[file] = string(raw)
	}
	return all
}

func TestDocsExamples(t *testing.T) {
	examples := goExamples(t)
	for file, content := range pages(t) {
		name := strings.TrimSuffix(filepath.Base(file), ".md")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := scene{fstest.Tree(t, "home/me/app/", "bin/", "blocks/"), name}
			blocks, counts := fenced.FindAllStringSubmatch(content, -1), map[string]int{}
			for _, block := range blocks {
				counts[block[1]]++
				fstest.Must(t, os.WriteFile(fmt.Sprintf("%s/blocks/%d.%s", s.dir, counts[block[1]], block[1]), []byte(s.local(block[2])), 0o644))
			}
			if counts["sh"]+counts["console"] > 0 {
				s.mustRun(t, "")
			}
			for _, block := range blocks {
				first, _, _ := strings.Cut(block[2], "\n")
				t.Run(first, func(t *testing.T) { s.check(t, block[1], block[2], examples) })
			}
		})
	}
}

// A scene is the files among which one page's commands run.
type scene struct{ dir, page string }

func (s scene) local(text string) string {
	return strings.ReplaceAll(text, "/home/me", s.dir+"/home/me")
}

func (s scene) check(t *testing.T, language, block string, examples [][]string) {
	var value any
	switch language {
	case "sh":
		s.mustRun(t, block)
	case "console":
		for step := range strings.SplitSeq(strings.TrimPrefix(block, "$ "), "\n$ ") {
			command, want, _ := strings.Cut(step, "\n")
			got, _ := s.run(t, command) // a refusal is often the point
			pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.Join(strings.Fields(s.local(want)), " ")), `\.\.\.`, ".*")
			if !regexp.MustCompile("^" + pattern + "$").MatchString(strings.Join(strings.Fields(got), " ")) {
				t.Errorf("%s printed:\n%s", command, got)
			}
		}
	case "go":
		if !slices.ContainsFunc(examples, func(example []string) bool { return isAmong(codeLines(block), example) }) {
			t.Errorf("no example has these lines:\n%s", block)
		}
	case "json":
		fstest.Must(t, json.Unmarshal([]byte(block), &value))
	case "yaml":
		fstest.Must(t, yaml.Unmarshal([]byte(block), &value))
	case "toml":
		_, err := config.ParseTOML([]byte(block))
		fstest.Must(t, err)
	case "text":
	default:
		t.Errorf("a block of the language %q is not checked", language)
	}
}

const skipped = 77

func (s scene) run(t *testing.T, step string) (string, error) {
	fixture, err := filepath.Abs("testdata/docs/" + s.page + ".sh")
	fstest.Must(t, err)
	top, err := filepath.Abs(repository)
	fstest.Must(t, err)
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `. "$0"; . "$1"; eval "$step"`, filepath.Join(filepath.Dir(fixture), "common.sh"), fixture)
	cmd.Dir = s.dir + "/home/me/app"
	cmd.Env = []string{
		"step=" + s.local(step), "HOME=" + s.dir + "/home/me", "WORK=" + s.dir, "BLOCKS=" + s.dir + "/blocks", "TOP=" + top, quickExit,
		"PATH=" + s.dir + "/bin:" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", fmt.Sprint("CONFINES=", sandbox.ProbeNamespaces() == nil),
	}
	out, err := cmd.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == skipped {
		t.Skip(string(out))
	}
	return string(out), err
}

func (s scene) mustRun(t *testing.T, step string) {
	if out, err := s.run(t, step); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// goExamples returns the lines of each example, in every module.
func goExamples(t *testing.T) (examples [][]string) {
	fstest.Must(t, filepath.WalkDir(repository, func(path string, e fs.DirEntry, err error) error {
		isExample := strings.HasPrefix(filepath.Base(path), "example") || strings.HasPrefix(path, repository+"/example/")
		if err != nil || !isExample || e.IsDir() || filepath.Ext(path) != ".go" {
			return err
		}
		raw, err := os.ReadFile(path)
		examples = append(examples, codeLines(string(raw)))
		return err
	}))
	return examples
}

var lineComment = regexp.MustCompile(`(^|\s)//.*`)

func codeLines(source string) (lines []string) {
	for line := range strings.Lines(source) {
		if line = strings.Join(strings.Fields(lineComment.ReplaceAllString(line, "")), " "); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func isAmong(some, all []string) bool {
	for _, line := range all {
		if len(some) > 0 && some[0] == line {
			some = some[1:]
		}
	}
	return len(some) == 0
}

var (
	markdownLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
)

func TestDocsLinks(t *testing.T) {
	all := pages(t)
	for _, name := range []string{"/CHANGELOG.md", "/CONTRIBUTING.md", "/SECURITY.md"} {
		raw, err := os.ReadFile(repository + name)
		fstest.Must(t, err)
		all[repository+name] = string(raw)
	}
	for file, content := range all {
		for _, link := range markdownLink.FindAllStringSubmatch(fenced.ReplaceAllString(content, ""), -1) {
			target := file
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(file), link[1])
			}
			isAnchor := func(h []string) bool {
				return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == link[2]
			}
			if _, err := os.Stat(target); err != nil || link[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(all[target], -1), isAnchor) {
				t.Errorf("%s: %s leads nowhere", filepath.Base(file), link[0])
			}
		}
	}
}
