package confined

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/lazy"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/settings"
)

// ShareCommands shares the programs that the commands in some of the user's settings run, such as their hooks and servers.
//
// Invariant: a file goes in unasked only if a command itself runs it, and it lies in the agent's own folder or the system's.
// Any other may hold a key.
func (s *Start) ShareCommands(value any) {
	for _, line := range commandLines(value) {
		for _, program := range s.programsOf(line) {
			if paths.Within(s.Own, program) || s.isSystems(program) {
				s.ShareNamed(program)
			} else {
				s.considerProgram(program)
			}
			s.readScript(program)
		}
		for _, word := range line {
			for _, at := range s.rootedIn(word) {
				s.consider(at, 0)
			}
		}
	}
}

// isSystems reports whether a path ends in a file that is installed for everyone.
func (s *Start) isSystems(abs string) bool {
	end, errEnd := paths.Resolve(abs)
	home, _ := paths.Resolve(s.Home)
	info, err := os.Stat(end)
	isInstalled := slices.ContainsFunc([]string{"/usr", "/bin", "/sbin", "/opt", "/nix/store"}, func(dir string) bool { return paths.Within(dir, end) })
	return errEnd == nil && err == nil && isInstalled && !paths.Within(home, end) && info.Mode()&0o004 != 0
}

// commandLines returns the words of each command in some settings. A string is a shell's text, and a list of strings is one command.
func commandLines(value any) (lines [][]string) {
	switch value := value.(type) {
	case string:
		return shellLines(value)
	case []any:
		if words := settings.Texts(settings.Table{"words": value}, "words"); len(words) == len(value) {
			return withInner(words)
		}
		for _, item := range value {
			lines = append(lines, commandLines(item)...)
		}
	case settings.Table:
		if value["enabled"] == false || value["disabled"] == true {
			return nil
		}
		command := value["command"]
		if value["args"] != nil {
			command = slices.Concat(settings.List(value, "command"), settings.List(value, "args"))
		}
		lines = slices.Concat(commandLines(command), commandLines(value["headersHelper"]), withInner(settings.Texts(value, "cwd")))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			for _, item := range settings.List(value, key) {
				if inner, isTable := item.(settings.Table); isTable && key != "env" && key != "environment" {
					lines = append(lines, commandLines(inner)...)
				}
			}
		}
	}
	return lines
}

var (
	shellWord  = lazy.Regexp(`(?:"[^"]*"|'[^']*'|[^\s;&|("'])+|[;&|(\n]`)
	assignment = lazy.Regexp(`^\w+=`)
)

func unquoted(s string) string { return strings.NewReplacer(`"`, "", "'", "").Replace(s) }

// shellLines splits a shell's text into simple commands. One that it misreads runs no file that it knows of.
func shellLines(script string) (lines [][]string) {
	var line []string
	for _, word := range append(shellWord().FindAllString(script, -1), ";") {
		switch {
		case len(word) == 1 && strings.ContainsAny(word, ";&|(\n"):
			lines, line = append(lines, withInner(line)...), nil
		case len(line) == 0 && (word == "exec" || word == "nohup" || word == "then"):
		default:
			line = append(line, unquoted(strings.TrimRight(word, ")")))
		}
	}
	return lines
}

// withInner returns a line, and those of any text that it hands to a shell.
func withInner(line []string) [][]string {
	if len(line) == 0 {
		return nil
	}
	if len(line) > 2 && strings.HasSuffix(line[0], "sh") && strings.HasPrefix(line[1], "-") && strings.HasSuffix(line[1], "c") {
		return append(shellLines(line[2]), line)
	}
	return [][]string{line}
}

// programsOf returns the files that a line runs by their whole paths: its command, and a launcher's script.
func (s *Start) programsOf(line []string) (files []string) {
	for len(line) > 1 && assignment().MatchString(line[0]) {
		line = line[1:]
	}
	command := s.expandHome(line[0])
	if info, err := os.Stat(command); err == nil && filepath.IsAbs(command) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
		files = append(files, filepath.Clean(command))
	}
	script := s.expandHome(mcpjson.Definition{Transport: mcpjson.Stdio, Command: line[0], Args: line[1:]}.Program())
	isSurely := mcpjson.IsScript(script) || len(line) > 1 && script == s.expandHome(line[1]) // after an option it may be data
	if info, err := os.Stat(script); err == nil && filepath.IsAbs(script) && info.Mode().IsRegular() && isSurely && script != command {
		files = append(files, filepath.Clean(script))
	}
	return files
}
