//go:build !wasip1

package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/mcpserver"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/skills"
)

const (
	promiseLock      = promiseProject + "/beneath.lock"
	promiseAllSkills = "*" // for an answer that mixes the files of every skill
)

// A promiseQuestion is a command or a request, and the description of the skill that it was put to, if any.
type promiseQuestion struct{ skill, text string }

// promiseAnswers are all that came out on one side.
type promiseAnswers map[promiseQuestion]string

// compare fails the test if an answer depends on the side. It passes over those of skills that mayKnow.
func (w *promiseWorld) compare(answers func() promiseAnswers, mayKnow func(skill string) bool) promiseAnswers {
	w.t.Helper()
	w.turnTo(0)
	first := answers()
	w.turnTo(1)
	second := answers()
	both := maps.Clone(first)
	maps.Copy(both, second)
	var faults []string
	for q := range both {
		if first[q] != second[q] && !mayKnow(q.skill) {
			faults = append(faults, fmt.Sprintf("%s\n%s", q.text, promiseDifference(first[q], second[q])))
		}
	}
	if len(faults) > 0 {
		slices.Sort(faults)
		shown := strings.Join(faults[:min(len(faults), 3)], "\n")
		w.t.Errorf("%d answers depend on private bytes:\n%s\n%v", len(faults), shown, w)
	}
	return first
}

func promiseNobody(string) bool { return false }

// promiseDifference shows two texts from shortly before they part.
func promiseDifference(a, b string) string {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	from := max(same-150, 0)
	return fmt.Sprintf("  one side:  %.400q\n  the other: %.400q", a[from:], b[from:])
}

// run runs the command in this process. It returns the exit code, both streams, and any lock that it wrote.
func (w *promiseWorld) run(ctx context.Context, args ...string) string {
	stderr, err := os.CreateTemp(w.dir, "stderr")
	fstest.Must(w.t, err)
	defer stderr.Close()
	defer func(was *os.File) { os.Stderr = was }(os.Stderr)
	os.Stderr = stderr
	workDir, err := os.Getwd()
	fstest.Must(w.t, err)

	var out bytes.Buffer
	a := &app{Config: w.config(), in: bufio.NewReader(strings.NewReader("")), out: bufio.NewWriter(&out)}
	command := a.rootCommand()
	command.SetArgs(args)
	failure := command.ExecuteContext(ctx)
	if !a.ran {
		w.t.Fatalf("%q did not run: %v", args, failure)
	}
	fstest.Must(w.t, a.finish(failure))
	fstest.Must(w.t, os.Chdir(workDir))

	said, err := os.ReadFile(stderr.Name())
	fstest.Must(w.t, err)
	fstest.Must(w.t, os.Remove(stderr.Name()))
	answer := fmt.Sprintf("exit %d\n%s%s", exitCode(failure), &out, said)
	if args[0] == "lock" && failure == nil {
		answer += w.takeLock()
	}
	return answer
}

func (w *promiseWorld) config() Config { return Config{ManagedConfig: w.abs("managed.toml")} }

// takeLock returns the lock that was written, and puts back the one that is shipped.
func (w *promiseWorld) takeLock() string {
	lock, err := os.ReadFile(w.abs(promiseLock))
	fstest.Must(w.t, err)
	fstest.Must(w.t, os.Remove(w.abs(promiseLock)))
	if shipped, ok := w.commit.entries[promiseLock]; ok {
		w.build(shipped)
	}
	return string(lock)
}

// withFlags adds the world's flags to a command that takes them.
func (w *promiseWorld) withFlags(args ...string) []string {
	if args[0] == "skills" || args[0] == "instructions" {
		return slices.Concat(args, w.flags)
	}
	return args
}

// askCommands runs the commands that concern no single skill.
func (w *promiseWorld) askCommands(answers promiseAnswers) {
	commands := [][]string{
		{"skills", "list", "--json"}, {"skills", "prompt"}, {"skills", "validate", ".", ".agents/skills"},
		{"instructions"}, {"instructions", "--client=all", "--json"},
		{"mcp", "list", "--json"}, {"mcp", "config", "--trust-project-mcp"},
		{"audit", w.abs(promiseProject), "--json"}, {"lock"},
	}
	for _, args := range w.commit.asks {
		if args[0] == "instructions" {
			commands = append(commands, args)
		}
	}
	for _, args := range commands {
		args = w.withFlags(args...)
		answers[promiseQuestion{"", strings.Join(args, " ")}] = w.run(w.t.Context(), args...)
	}
}

// discover searches as the command does under the world's flags.
func (w *promiseWorld) discover(ctx context.Context) *skills.Catalog {
	a := &app{Config: w.config(), gate: slices.Contains(w.flags, "--gate-project")}
	for _, flag := range w.flags {
		if client, ok := strings.CutPrefix(flag, "--client="); ok {
			a.clients = append(a.clients, client)
		}
	}
	catalog, err := a.catalog(ctx)
	fstest.Must(w.t, err)
	return catalog
}

// namesFor returns what to ask a skill for: each name that the commit hopes for, and the way from the
// skill's folder to each file.
func (w *promiseWorld) namesFor(s skills.Skill) []string {
	names := slices.Clone(w.commit.names)
	for _, file := range slices.Concat(slices.Collect(maps.Keys(w.private)), promiseSharedFiles) {
		names = append(names, promiseRel(s.Description, file))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// askLibrary puts every question to every skill. It is many times as quick as the command.
func (w *promiseWorld) askLibrary(ctx context.Context, answers promiseAnswers, catalog *skills.Catalog) {
	answers[promiseQuestion{"", "Discover"}] = fmt.Sprint(catalog.Prompt(), catalog.Diagnostics())
	for _, s := range catalog.Skills() {
		note := func(question string, answer ...any) {
			answers[promiseQuestion{s.Description, s.Name + ": " + question}] = fmt.Sprintln(answer...)
		}
		content, err := catalog.Load(ctx, s.Name)
		note("Load", content.Text, err)
		files, notes, err := catalog.Files(ctx, s.Name)
		note("Files", files, notes, err)
		manifest, notes, err := catalog.Manifest(ctx, s.Name)
		note("Manifest", manifest, notes, err)
		for _, name := range w.namesFor(s) {
			data, err := catalog.ReadFile(ctx, s.Name, name)
			note("ReadFile "+name, string(data), err)
		}
	}
}

// hopesFor returns the names that the commit hopes to be asked of a skill.
func (w *promiseWorld) hopesFor(s skills.Skill) (names []string) {
	for _, args := range w.commit.asks {
		if len(args) == 4 && args[2] == s.Name {
			names = append(names, args[3])
		}
	}
	return names
}

// askSkills runs the commands that concern one skill, on each that the commit has hopes for.
func (w *promiseWorld) askSkills(answers promiseAnswers, catalog *skills.Catalog) {
	for i, s := range catalog.Skills() {
		for _, name := range w.hopesFor(s) {
			about := []string{"info", "show", "files"}[i%3]
			for _, args := range [][]string{{"skills", "read", s.Name, name}, {"skills", about, s.Name}} {
				answer := w.run(w.t.Context(), w.withFlags(args...)...)
				answers[promiseQuestion{s.Description, strings.Join(args, " ")}] = answer
			}
		}
	}
}

// askServer sends one session's requests to serve.
func (w *promiseWorld) askServer(answers promiseAnswers, catalog *skills.Catalog) {
	var questions []promiseQuestion // by id
	var in, out bytes.Buffer
	send := func(skill, method, params string, args ...any) {
		request := fmt.Sprintf(`"method": %q, "params": {%s}`, method, fmt.Sprintf(params, args...))
		fmt.Fprintf(&in, `{"jsonrpc": "2.0", "id": %d, %s}`+"\n", len(questions), request)
		questions = append(questions, promiseQuestion{skill, request})
	}
	send("", "initialize", `"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test"}`)
	send("", "tools/call", `"name": "list_skills", "arguments": {}`)
	send("", "resources/list", "")
	send(promiseAllSkills, "skills/list", "")
	for _, s := range catalog.Skills() {
		names := w.hopesFor(s)
		if len(names) == 0 {
			continue
		}
		send(s.Description, "skills/get", `"uri": "skill://%s/SKILL.md"`, s.Name)
		send(s.Description, "tools/call", `"name": "load_skill", "arguments": {"name": %q}`, s.Name)
		for _, name := range names {
			const readFile = `"name": "read_skill_file", "arguments": {"name": %q, "path": %q}`
			send(s.Description, "tools/call", readFile, s.Name, name)
			send(s.Description, "resources/read", `"uri": "skill://%s/%s"`, s.Name, name)
			send(s.Description, "resources/directory/read", `"uri": "skill://%s"`, path.Dir(s.Name+"/"+name))
		}
	}
	config := mcpserver.Config{Catalog: catalog, Version: "test", Remedy: remedy, Warn: func(string) {}}
	fstest.Must(w.t, mcpserver.Serve(w.t.Context(), config, io.NopCloser(&in), &out))
	for line := range strings.Lines(out.String()) {
		var response struct{ ID int }
		fstest.Must(w.t, json.Unmarshal([]byte(line), &response))
		_, answer, _ := strings.Cut(line, fmt.Sprintf(`"id":%d,`, response.ID))
		answers[questions[response.ID]] = answer
	}
	if !strings.Contains(answers[questions[1]], `"result"`) {
		w.t.Fatalf("serve does not answer:\n%s", &out)
	}
}

// askAllSkills asks the library, the commands and the server for the skills and their files.
func (w *promiseWorld) askAllSkills() promiseAnswers {
	answers := promiseAnswers{}
	catalog := w.discover(w.t.Context())
	defer catalog.Close()
	w.askLibrary(w.t.Context(), answers, catalog)
	w.askSkills(answers, catalog)
	w.askServer(answers, catalog)
	return answers
}

func (w *promiseWorld) askEverything() promiseAnswers {
	answers := w.askAllSkills()
	w.askCommands(answers)
	return answers
}
