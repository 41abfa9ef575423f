package gate_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
)

const module = "github.com/beneath/beneath/"

// layers lists the packages from the bottom up. Each may import only those in
// the rows before its own.
var layers = [][]string{
	{"internal/lazy"},
	{"internal/cache", "internal/digest", "internal/text", "internal/paths/spelling", "sandbox/internal/child"},
	{"internal/paths"},
	{"securefs/internal/sys", "internal/escape"},
	{"securefs"},
	{"internal/staging", "internal/problem"},
	{"archive", "internal/state", "internal/budget", "internal/mcpjson"},
	{"internal/config", "internal/frontmatter", "internal/checkout"},
	{"unpack", "internal/gate", "trust", "mcpconfig/internal/tomledit"},
	{"internal/scan", "internal/installed", "internal/dialect", "internal/serverentry"},
	{"internal/settings"},
	{"internal/confined"},
	{"internal/clients"},
	{"skills", "mcpconfig", "sandbox"},
	{"cmd/beneath/internal/git", "cmd/beneath/internal/review"},
	{"cmd/beneath/internal/run", "cmd/beneath/internal/inventory", "cmd/beneath/internal/clone", "cmd/beneath/internal/agent"},
	{"cmd/beneath/internal/audit", "cmd/beneath/internal/collection", "cmd/beneath/internal/mcpserver", "cmd/beneath/internal/pack", "cmd/beneath/internal/handover", "mcpconfig/mcpsdk", "adapters/adk", "adapters/eino"},
	{"cmd/beneath/internal/cli"},
	{"cmd/beneath", "example/agent"},
}

// forTests matches what only tests and tools are built from.
var forTests = regexp.MustCompile(`_test\.go$|^(fuzz|bench|internal/fstest|cmd/beneath/internal/(model|realclients)|internal/mutate|\.ci)/|/testdata/`)

// opens matches each way to get at a file's content or a folder's names.
var opens = regexp.MustCompile(`^(os\.(Open\w*|Create\w*|Read(File|Dir)|WriteFile|DirFS|CopyFS|NewFile)|filepath\.(Walk\w*|Glob)|` +
	`(unix|syscall|windows)\.(Open\w*|CreateFile|\w*Syscall\w*)|securefs\.(Open\w*|New\w*)|ioutil\.\w+|exec\.\w+|os\.StartProcess)$`)

// The deciding half may use these names of other packages, and no others. None
// does I/O.
var (
	deciding = []string{
		"internal/gate/decide.go", "internal/gate/rules.go", "internal/gate/shipped.go", "internal/gate/pins.go", "internal/gate/policy.go",
	}
	pure = regexp.MustCompile(`^((cmp|slices|strings|utf8|spelling|problem)\.\w+|filepath\.(Base|Ext|ToSlash)|securefs\.Err\w+|` +
		`paths\.(Route|Link|Parent|Rel|Within))$`)
)

// wider holds the gate's entry points that give more than a skill's rules would,
// or that make a policy, and the only files that may use each.
var wider = map[string][]string{
	"Inspect":           {"cmd/beneath/internal/inventory/*", "internal/scan/pin.go", "mcpconfig/code.go", "skills/named_instructions.go"},
	"Instruction":       {"cmd/beneath/internal/inventory/files.go", "skills/instructions.go"},
	"SettingsFile":      {"cmd/beneath/internal/inventory/servers.go", "internal/installed/installed.go", "internal/scan/servers.go"},
	"gate.Folder":       {"skills/pin.go", "internal/installed/installed.go", "mcpconfig/code.go"},
	"InstructionRoot":   {"skills/instructions.go"},
	"gate.Choices":      {"skills/plan.go", "cmd/beneath/internal/inventory/skills.go"},
	"gate.NewApprovals": {"skills/approvals.go"},
	"context.WithValue": nil, // no request's state travels unseen
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name)
		return ok
	})
}

// audited returns the file patterns in the tables of docs/architecture.md.
func audited(t *testing.T, repo fs.FS) (patterns []string) {
	doc, err := fs.ReadFile(repo, "docs/architecture.md")
	fstest.Must(t, err)
	_, section, _ := strings.Cut(string(doc), "## The files to audit")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, m := range regexp.MustCompile("`([\\w/]+/(?:\\*|\\w+\\.go))`").FindAllStringSubmatch(section, -1) {
		if found, _ := fs.Glob(repo, m[1]); len(found) == 0 {
			t.Errorf("the docs list %s, which does not exist", m[1])
		}
		patterns = append(patterns, m[1])
	}
	return patterns
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(row []string) bool { return slices.Contains(row, pkg) })
}

// checkImports returns the packages that a file imports, by the names it uses.
func checkImports(t *testing.T, name string, file *ast.File) map[string]string {
	pkg, imports := path.Dir(name), map[string]string{}
	if layerOf(pkg) < 0 {
		t.Errorf("%s is in no layer", pkg)
	}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		imports[path.Base(imported)] = path.Base(imported)
		if spec.Name != nil {
			imports[spec.Name.Name] = path.Base(imported)
		}
		own, ours := strings.CutPrefix(imported, module)
		if ours && (layerOf(own) < 0 || layerOf(own) >= layerOf(pkg)) {
			t.Errorf("%s imports %s, which does not lie below it", name, own)
		}
		if ours && strings.HasPrefix(pkg, "adapters/") && strings.Contains(own, "internal") {
			t.Errorf("%s imports the internal package %s", name, own)
		}
	}
	return imports
}

func TestArchitecture(t *testing.T) {
	repo := os.DirFS("../..")
	listed, openers := audited(t, repo), 0
	fstest.Must(t, fs.WalkDir(repo, ".", func(name string, d fs.DirEntry, err error) error {
		if name == ".git" && d.IsDir() {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".go" || forTests.MatchString(name) {
			return err
		}
		source, err := fs.ReadFile(repo, name)
		fstest.Must(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
		fstest.Must(t, err)
		if strings.HasPrefix(name, "internal/gate/") && path.Base(name) != "doc.go" && !matchesAny(listed, name) {
			t.Errorf("the docs do not list %s", name)
		}
		imports := checkImports(t, name, file)
		for node := range ast.Preorder(file) {
			selector, ok := node.(*ast.SelectorExpr)
			if !ok {
				continue
			}
			used := selector.Sel.Name
			if x, ok := selector.X.(*ast.Ident); ok && imports[x.Name] != "" {
				used = imports[x.Name] + "." + used
				if slices.Contains(deciding, name) && !pure.MatchString(used) {
					t.Errorf("%s decides, and uses %s", name, used)
				}
			}
			if opens.MatchString(used) {
				if openers++; !matchesAny(listed, name) {
					t.Errorf("%s uses %s, and is not among the files to audit", name, used)
				}
			}
			if may, restricted := wider[used]; restricted && !matchesAny(may, name) {
				t.Errorf("%s may not use %s", name, used)
			}
		}
		return nil
	}))
	if openers == 0 {
		t.Error("no file opens anything, so this test cannot see the sources")
	}
}
