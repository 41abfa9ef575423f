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
	wrapper                 // by a command line
	byName                  // by a package, script or target that its own files define
)

// A launcher is a program that runs another.
type launcher struct {
	kind        kind
	verbs       []string        // its subcommands that come before the program
	files       []string        // that steer it, in its working directory or a folder above
	options     map[string]role // beside the common ones
	lateOptions bool            // it also takes those that follow the program, up to "--"
	needsVerb   bool            // without one, its name is just a word
	bin         string          // a folder of the project in which it looks for the program first
}

var (
	npmFiles    = strings.Fields("package.json .npmrc package-lock.json npm-shrinkwrap.json")
	pnpmFiles   = strings.Fields("package.json .npmrc pnpm-lock.yaml pnpm-workspace.yaml .pnpmfile.cjs")
	yarnFiles   = strings.Fields("package.json .npmrc yarn.lock .yarnrc .yarnrc.yml .pnp.cjs")
	bunFiles    = strings.Fields("package.json .npmrc bunfig.toml bun.lock")
	nodeFiles   = strings.Fields(".nvmrc .node-version")
	uvFiles     = strings.Fields("pyproject.toml uv.toml uv.lock .python-version")
	venvFiles   = strings.Fields(".venv/pyvenv.cfg .venv/bin/python .venv/bin/python3 .venv/Scripts/python.exe")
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
		noValue:  "-- -y --yes -q --quiet --silent --offline --prefer-offline --no-install --frozen --locked --isolated --no-sync --no-project --no-dev --no-cache --bun",
	})
	shell         = launcher{options: roles(map[role]string{shellScript: "-c"})}
	plainWrapper  = launcher{kind: wrapper, options: roles(map[role]string{harmless: "-a -e -i -k -n -o -s --signal"})}
	pythonServer  = launcher{verbs: []string{"run", "dev"}, needsVerb: true, files: []string{"fastmcp.json"}}
	nodeOptions   = roles(map[role]string{loads: "-r", inline: "-e --eval", task: "--run", harmless: "-C"})
	npmOptions    = roles(map[role]string{npmName: "-p --package", folder: "-C -w --workspace", shellScript: "-c --call"})
	uvOptions     = roles(map[role]string{module: "-m --module", harmless: "-p"})
	folderByC     = roles(map[role]string{folder: "-C"})
	fileAndFolder = roles(map[role]string{loads: "-f", folder: "-C"})
)

var launchers = map[string]launcher{
	"sh": shell, "bash": shell, "dash": shell, "zsh": shell,
	"exec": plainWrapper, "command": plainWrapper, "nohup": plainWrapper, "nice": plainWrapper, "setsid": plainWrapper, "stdbuf": plainWrapper, "timeout": plainWrapper,
	"env": {kind: wrapper, options: roles(map[role]string{folder: "-C", shellScript: "-S", harmless: "-u --unset"})},
	"mcp": pythonServer, "fastmcp": pythonServer,
	"lua":       {},
	"perl":      {options: roles(map[role]string{harmless: "-I"})},
	"php":       {options: roles(map[role]string{loads: "-c"})},
	"java":      {options: roles(map[role]string{loads: "-cp -classpath --class-path -p --module-path"})},
	"ruby":      {files: []string{".ruby-version"}, options: roles(map[role]string{loads: "-r", folder: "-C", harmless: "-I"})},
	"python":    {files: []string{".python-version"}, options: roles(map[role]string{module: "-m", inline: "-c", harmless: "-X -W"})},
	"node":      {files: nodeFiles, options: nodeOptions},
	"nodejs":    {files: nodeFiles, options: nodeOptions},
	"vite-node": {files: nodeFiles},
	"tsx":       {verbs: runVerbs, files: slices.Concat(nodeFiles, []string{"tsconfig.json"}), options: nodeOptions},
	"ts-node":   {files: slices.Concat(nodeFiles, []string{"tsconfig.json"}), options: nodeOptions},
	"deno":      {verbs: runVerbs, files: strings.Fields("deno.json deno.jsonc deno.lock package.json"), options: roles(map[role]string{loads: "-c", noValue: "-A --allow-all --allow-read --allow-write --allow-net --allow-env"})},
	"bun":       {kind: npmRunner, verbs: runVerbs, files: bunFiles, options: nodeOptions},
	"go":        {verbs: runVerbs, files: strings.Fields("go.mod go.sum go.work"), options: folderByC},
	"dotnet":    {verbs: runVerbs, files: strings.Fields("global.json nuget.config Directory.Build.props Program.cs"), options: roles(map[role]string{manifest: "--project", inline: "--"})},
	"uv":        {verbs: runVerbs, files: slices.Concat(uvFiles, venvFiles), options: uvOptions, bin: ".venv/bin"},
	"poetry":    {verbs: runVerbs, files: append(strings.Fields("pyproject.toml poetry.toml poetry.lock"), venvFiles...), options: folderByC, bin: ".venv/bin"},
	"pdm":       {verbs: runVerbs, files: append(strings.Fields("pyproject.toml pdm.toml pdm.lock"), venvFiles...), bin: ".venv/bin"},
	"pipenv":    {verbs: runVerbs, files: append(strings.Fields("Pipfile Pipfile.lock"), venvFiles...), bin: ".venv/bin"},
	"bundle":    {verbs: runVerbs, files: strings.Fields("Gemfile Gemfile.lock .bundle/config")},
	"npx":       {kind: npmRunner, files: slices.Concat(npmFiles, nodeFiles), options: npmOptions},
	"npm":       {kind: npmRunner, verbs: runVerbs, files: slices.Concat(npmFiles, nodeFiles), options: npmOptions, lateOptions: true},
	"pnpm":      {kind: npmRunner, verbs: runVerbs, files: slices.Concat(pnpmFiles, nodeFiles), options: npmOptions},
	"pnpx":      {kind: npmRunner, files: slices.Concat(pnpmFiles, nodeFiles), options: npmOptions},
	"yarn":      {kind: npmRunner, verbs: runVerbs, files: slices.Concat(yarnFiles, nodeFiles), options: npmOptions},
	"bunx":      {kind: npmRunner, files: bunFiles, options: npmOptions},
	"uvx":       {kind: byName, files: uvFiles, options: uvOptions},
	"pipx":      {kind: byName, verbs: runVerbs},
	"cargo":     {kind: byName, verbs: runVerbs, files: strings.Fields("Cargo.toml Cargo.lock build.rs src/main.rs .cargo/config .cargo/config.toml rust-toolchain rust-toolchain.toml"), options: roles(map[role]string{manifest: "--manifest-path", inline: "--", folder: "-C"})},
	"make":      {kind: byName, files: strings.Fields("GNUmakefile makefile Makefile"), options: fileAndFolder},
	"docker":    {kind: byName, verbs: []string{"compose"}, files: composeFile, options: fileAndFolder},
	"podman":    {kind: byName, verbs: []string{"compose"}, files: composeFile, options: fileAndFolder},
}

// lookup returns the launcher that a command line starts with.
func lookup(words []string) (launcher, bool) {
	l, known := launchers[version.ReplaceAllString(filepath.Base(words[0]), "")]
	return l, known && (!l.needsVerb || len(words) > 1 && slices.Contains(l.verbs, words[1]))
}

const extensions = `\.([cm]?[jt]sx?|py|go|rb|php|cs|csproj|jar|class|java|pl|lua|sh|bash)$`

var (
	// version matches what follows a launcher's name, as in python3.12, node.exe or tsx@4.
	version = regexp.MustCompile(`(@[^/]*|[\d.]*)(\.exe|\.cmd)?$`)
	// duration matches the operand of timeout.
	duration = regexp.MustCompile(`^[\d.]+[smhd]?$`)
	// packageName matches the start of a name that node looks for in node_modules.
	packageName = regexp.MustCompile(`^(@[^/]+/)?[^./][^/]*`)
	// commandName matches a bare name, or one in a folder of programs.
	commandName = regexp.MustCompile(`(^|bin/)\w[^/]*$`)
	// object matches the end of server.py:app.
	object = regexp.MustCompile(`(\.py):[\w.]+$`)
	// script matches a file that is taken for the program, and not for an option's value.
	script = regexp.MustCompile(extensions)
	// source matches the files of a folder that is run as a program.
	source = regexp.MustCompile(extensions + `|^(package\.json|pyproject\.toml|setup\.cfg)$`)
)
