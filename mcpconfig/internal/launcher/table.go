package launcher

import (
	"regexp"
	"slices"
	"strings"
)

// A kind says how a launcher names what it runs.
type kind int

const (
	interpreter kind = iota // by a file or folder
	npmRunner               // by a package, which the project's node_modules may stand in for
	byName                  // by a package, script or target that its own files define
)

// A launcher is a program that runs another.
type launcher struct {
	kind  kind
	verbs []string // its subcommands that come before the program
	files []string // that steer it, in its working directory or a folder above
}

var (
	npmFiles    = strings.Fields("package.json .npmrc package-lock.json npm-shrinkwrap.json")
	pnpmFiles   = strings.Fields("package.json .npmrc pnpm-lock.yaml pnpm-workspace.yaml .pnpmfile.cjs")
	yarnFiles   = strings.Fields("package.json .npmrc yarn.lock .yarnrc .yarnrc.yml .pnp.cjs")
	bunFiles    = strings.Fields("package.json .npmrc bunfig.toml bun.lock")
	nodeFiles   = strings.Fields(".nvmrc .node-version")
	uvFiles     = strings.Fields("pyproject.toml uv.toml uv.lock .python-version")
	runVerbs    = strings.Fields("run exec x dlx run-script tool watch")
	shimFiles   = strings.Fields(".tool-versions mise.toml .mise.toml") // these choose any program's version
	composeFile = strings.Fields("compose.yaml compose.yml docker-compose.yaml docker-compose.yml")
)

var launchers = map[string]launcher{
	"env": {}, "exec": {}, "sh": {}, "bash": {}, "dash": {}, "zsh": {}, "perl": {}, "php": {}, "java": {}, "lua": {},
	"ruby":    {files: []string{".ruby-version"}},
	"python":  {files: []string{".python-version"}},
	"node":    {files: nodeFiles},
	"tsx":     {interpreter, runVerbs, slices.Concat(nodeFiles, []string{"tsconfig.json"})},
	"ts-node": {interpreter, nil, slices.Concat(nodeFiles, []string{"tsconfig.json"})},
	"deno":    {interpreter, runVerbs, strings.Fields("deno.json deno.jsonc deno.lock package.json")},
	"bun":     {interpreter, runVerbs, bunFiles},
	"go":      {interpreter, runVerbs, strings.Fields("go.mod go.sum go.work")},
	"dotnet":  {interpreter, runVerbs, strings.Fields("global.json nuget.config Directory.Build.props")},
	"uv":      {interpreter, runVerbs, uvFiles},
	"poetry":  {interpreter, runVerbs, strings.Fields("pyproject.toml poetry.toml poetry.lock")},
	"bundle":  {interpreter, runVerbs, strings.Fields("Gemfile Gemfile.lock .bundle/config")},
	"npx":     {npmRunner, nil, slices.Concat(npmFiles, nodeFiles)},
	"npm":     {npmRunner, runVerbs, slices.Concat(npmFiles, nodeFiles)},
	"pnpm":    {npmRunner, runVerbs, slices.Concat(pnpmFiles, nodeFiles)},
	"pnpx":    {npmRunner, nil, slices.Concat(pnpmFiles, nodeFiles)},
	"yarn":    {npmRunner, runVerbs, slices.Concat(yarnFiles, nodeFiles)},
	"bunx":    {npmRunner, nil, bunFiles},
	"uvx":     {byName, nil, uvFiles},
	"pipx":    {byName, runVerbs, nil},
	"cargo":   {byName, runVerbs, strings.Fields("Cargo.toml Cargo.lock build.rs src/main.rs .cargo/config .cargo/config.toml rust-toolchain rust-toolchain.toml")},
	"make":    {byName, nil, strings.Fields("GNUmakefile makefile Makefile")},
	"docker":  {byName, nil, composeFile},
	"podman":  {byName, nil, composeFile},
}

// The options whose value matters, in whatever launcher.
var (
	// These name code or settings to load before the program.
	loadOptions = strings.Fields(`-r --require --import --loader --experimental-loader --preload --config --tsconfig --userconfig
		--with-requirements --with-editable --from --spec -f --file -cp -classpath`)
	folderOptions  = strings.Fields("-C --cwd --dir --directory --prefix --project")
	packageOptions = strings.Fields("-p --package")
	// The values of these are no program.
	otherOptions = strings.Fields("--env-file --with --python --registry --index --index-url --extra --group -X -W")
)

var (
	// version matches what follows a launcher's name, as in python3.12, node.exe or tsx@4.
	version = regexp.MustCompile(`(@[^/]*|[\d.]*)(\.exe|\.cmd)?$`)
	// source matches the files of a folder that is run as a program.
	source     = regexp.MustCompile(`\.([cm]?[jt]sx?|py|go|rb|php|cs|csproj)$|^(package\.json|pyproject\.toml|setup\.cfg)$`)
	assignment = regexp.MustCompile(`^\w+=`)
	separators = regexp.MustCompile(`[;&|\n()]+`)
)
