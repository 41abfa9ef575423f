package run

import (
	"bytes"
	"errors"
	"io"
	"os/exec"
	"path"
	"runtime"
	"strings"

	"github.com/beneath/beneath/securefs"
)

// interpreters holds, for a script with no #! line, the commands to look for on PATH in turn.
var interpreters = map[string][]string{
	".py": {"python3", "python"}, ".sh": {"bash", "sh"}, ".bash": {"bash"},
	".js": {"node"}, ".mjs": {"node"}, ".cjs": {"node"}, ".ts": {"node"}, ".mts": {"node"},
	".rb": {"ruby"}, ".pl": {"perl"}, ".php": {"php"}, ".go": {"go run"},
}

// maxLine is the longest #! line that Linux reads.
const maxLine = 256

// commandLine returns the words that go before a script's path. There are none for a compiled program.
func commandLine(root *securefs.Root, script string) ([]string, error) {
	f, err := root.Open(script)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	head, err := io.ReadAll(io.LimitReader(f, maxLine))
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(head, []byte("\x7fELF")) {
		return nil, root.Chmod(script, 0o700)
	}
	// An editor's byte-order mark or carriage return would keep the kernel from reading the line.
	if rest, ok := strings.CutPrefix(strings.TrimPrefix(string(head), "\ufeff"), "#!"); ok && runtime.GOOS != "windows" {
		line, _, ended := strings.Cut(rest, "\n")
		if !ended && len(head) == maxLine {
			return nil, errors.New("its #! line is too long")
		}
		return splitLine(strings.TrimSpace(line))
	}
	return byExtension(strings.ToLower(path.Ext(script)))
}

// splitLine splits as the kernel does: all that follows the program is one argument.
func splitLine(line string) ([]string, error) {
	i := strings.IndexAny(line, " \t")
	switch {
	case line == "":
		return nil, errors.New("its #! line names no program")
	case i < 0:
		return []string{line}, nil
	}
	return []string{line[:i], strings.TrimSpace(line[i:])}, nil
}

func byExtension(extension string) (words []string, err error) {
	err = errors.New("it has no #! line, and its extension names no interpreter that beneath knows")
	for _, command := range interpreters[extension] {
		words = strings.Fields(command)
		if _, err = exec.LookPath(words[0]); err == nil {
			return words, nil
		}
	}
	return nil, err
}
