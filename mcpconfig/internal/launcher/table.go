package launcher

import (
	"path/filepath"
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
	kind    kind
	verbs   []string        // its subcommands that come before the program
	files   []string        // that steer it, in its working directory or a folder above
	options map[string]role // beside the common ones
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

var (
	commonOptions = roles(map[role]string{
		loads: `--require --import --loader --experimental-loader --preload --config --tsconfig --userconfig --import-map
			--with-requirements --with-editable --from --spec --file`,
		folder:   "--cwd --chdir --dir --directory --prefix --project",
		harmless: "--env-file --env-file-if-exists --with --python --registry --index --index-url --extra --group",
		noValue:  "-- -y --yes -q --quiet --silent --offline --prefer-offline --no-install --frozen --locked",
	})
	shell         = launcher{options: roles(map[role]string{shellScript: "-c"})}
	nodeOptions   = roles(map[role]string{loads: "-r", inline: "-e --eval", harmless: "-C"})
	npmOptions    = roles(map[role]string{npmName: "-p --package", folder: "-C", shellScript: "--call"})
	uvOptions     = roles(map[role]string{module: "-m --module", harmless: "-p"})
	folderByC     = roles(map[role]string{folder: "-C"})
	fileAndFolder = roles(map[role]string{loads: "-f", folder: "-C"})
)

var launchers = map[string]launcher{
	"sh": shell, "bash": shell, "dash": shell, "zsh": shell,
	"exec": {}, "command": {}, "nohup": {}, "nice": {}, "setsid": {}, "stdbuf": {}, "timeout": {}, "lua": {},
	"env":     {options: roles(map[role]string{folder: "-C", shellScript: "-S"})},
	"perl":    {options: roles(map[role]string{harmless: "-I"})},
	"php":     {options: roles(map[role]string{loads: "-c"})},
	"java":    {options: roles(map[role]string{loads: "-cp -classpath --class-path -p --module-path"})},
	"ruby":    {interpreter, nil, []string{".ruby-version"}, roles(map[role]string{loads: "-r", folder: "-C", harmless: "-I"})},
	"python":  {interpreter, nil, []string{".python-version"}, roles(map[role]string{module: "-m", inline: "-c", harmless: "-X -W"})},
	"node":    {interpreter, nil, nodeFiles, nodeOptions},
	"tsx":     {interpreter, runVerbs, slices.Concat(nodeFiles, []string{"tsconfig.json"}), nodeOptions},
	"ts-node": {interpreter, nil, slices.Concat(nodeFiles, []string{"tsconfig.json"}), nodeOptions},
	"deno":    {interpreter, runVerbs, strings.Fields("deno.json deno.jsonc deno.lock package.json"), roles(map[role]string{loads: "-c"})},
	"bun":     {interpreter, runVerbs, bunFiles, nodeOptions},
	"go":      {interpreter, runVerbs, strings.Fields("go.mod go.sum go.work"), folderByC},
	"dotnet":  {interpreter, runVerbs, strings.Fields("global.json nuget.config Directory.Build.props Program.cs"), roles(map[role]string{loads: "--project"})},
	"uv":      {interpreter, runVerbs, uvFiles, uvOptions},
	"poetry":  {interpreter, runVerbs, strings.Fields("pyproject.toml poetry.toml poetry.lock"), folderByC},
	"bundle":  {interpreter, runVerbs, strings.Fields("Gemfile Gemfile.lock .bundle/config"), nil},
	"npx":     {npmRunner, nil, slices.Concat(npmFiles, nodeFiles), npmOptions},
	"npm":     {npmRunner, runVerbs, slices.Concat(npmFiles, nodeFiles), npmOptions},
	"pnpm":    {npmRunner, runVerbs, slices.Concat(pnpmFiles, nodeFiles), npmOptions},
	"pnpx":    {npmRunner, nil, slices.Concat(pnpmFiles, nodeFiles), npmOptions},
	"yarn":    {npmRunner, runVerbs, slices.Concat(yarnFiles, nodeFiles), npmOptions},
	"bunx":    {npmRunner, nil, bunFiles, npmOptions},
	"uvx":     {byName, nil, uvFiles, uvOptions},
	"pipx":    {byName, runVerbs, nil, nil},
	"cargo": {byName, runVerbs, strings.Fields("Cargo.toml Cargo.lock build.rs src/main.rs .cargo/config .cargo/config.toml rust-toolchain rust-toolchain.toml"),
		roles(map[role]string{loads: "--manifest-path", folder: "-C"})},
	"make":   {byName, nil, strings.Fields("GNUmakefile makefile Makefile"), fileAndFolder},
	"docker": {byName, []string{"compose"}, composeFile, fileAndFolder},
	"podman": {byName, []string{"compose"}, composeFile, fileAndFolder},
}

func lookup(word string) (launcher, bool) {
	l, known := launchers[version.ReplaceAllString(filepath.Base(word), "")]
	return l, known
}

const extensions = `\.([cm]?[jt]sx?|py|go|rb|php|cs|csproj|jar|class|java|pl|lua|sh|bash)$`

var (
	// version matches what follows a launcher's name, as in python3.12, node.exe or tsx@4.
	version = regexp.MustCompile(`(@[^/]*|[\d.]*)(\.exe|\.cmd)?$`)
	// script matches a file that is taken for the program, and not for an option's value.
	script = regexp.MustCompile(extensions)
	// source matches the files of a folder that is run as a program.
	source = regexp.MustCompile(extensions + `|^(package\.json|pyproject\.toml|setup\.cfg)$`)
)
