package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/beneath/beneath/internal/text"
)

// A report is the one object that --json prints.
type report struct {
	SchemaVersion int          `json:"schema_version"`
	Command       string       `json:"command"`
	Data          any          `json:"data,omitempty"`
	Diagnostics   []diagnostic `json:"diagnostics"`
	Error         string       `json:"error,omitempty"`
}

type diagnostic struct {
	Code     string `json:"code"`
	Severity string `json:"severity"`
	Path     string `json:"path"`
	Message  string `json:"message"`
	Target   string `json:"target"`
	Line     int    `json:"line,omitempty"`

	remedy  string // for people: what would mend it
	fatal   bool   // the command's error says the same
	finding bool   // it is what the command was asked to find
}

func (a *app) note(d diagnostic) { a.report.Diagnostics = append(a.report.Diagnostics, d) }

// result records data for --json, or else calls show to print it for people.
func (a *app) result(data any, show func()) {
	if a.json {
		a.report.Data = data
	} else {
		show()
	}
}

// list keeps an empty list from being printed as null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// printf writes one escaped line of results.
func (a *app) printf(format string, args ...any) {
	a.write(text.Escape(fmt.Sprintf(format, args...)) + "\n")
}

// write sends s to standard output as it is. finish reports a failure.
func (a *app) write(s string) { _, _ = a.out.WriteString(s) }

// say writes one escaped line to standard error.
func (a *app) say(format string, args ...any) {
	_ = a.out.Flush() // keeps the two streams in order; finish reports a failure
	fmt.Fprintln(os.Stderr, text.Escape(fmt.Sprintf(format, args...)))
}

// document prints a file: its very bytes into a pipe, and inert text on a terminal.
func (a *app) document(raw []byte) {
	if !isTerminal(os.Stdout) {
		a.write(string(raw))
		return
	}
	decoded, _ := text.Decode(raw) // what cannot be decoded is shown escaped
	a.write(text.EscapeBlock(strings.ReplaceAll(string(decoded), "\r\n", "\n")))
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// finish prints the diagnostics and the error, or the JSON object.
func (a *app) finish(err error) error {
	if a.json {
		a.report.SchemaVersion = 1
		a.report.Diagnostics = list(a.report.Diagnostics)
		if err != nil {
			a.report.Error = err.Error()
		}
		if err := a.writeJSON(a.report); err != nil {
			return err
		}
		return a.out.Flush()
	}
	a.flushNotes()
	if err != nil && !slices.ContainsFunc(a.report.Diagnostics, func(d diagnostic) bool { return d.fatal }) {
		a.say("beneath: %v", err)
	}
	return a.out.Flush()
}

// maxAlike is how many diagnostics of one code are printed for people.
const maxAlike = 10

// flushNotes prints the diagnostics for people. It only counts the rest of each kind,
// unless they are the command's result.
func (a *app) flushNotes() {
	seen := map[string]int{}
	for _, d := range a.report.Diagnostics {
		severity := d.Severity
		if d.fatal {
			severity = "beneath"
		} else if !d.finding {
			if seen[d.Code]++; seen[d.Code] > maxAlike {
				continue
			}
		}
		a.say("%s: %s: %s [%s]", severity, d.Path, d.Message, d.Code)
		if d.remedy != "" {
			a.say("  %s", d.remedy)
		}
	}
	for _, code := range slices.Sorted(maps.Keys(seen)) {
		if more := seen[code] - maxAlike; more > 0 {
			a.say("... and %d more of the kind [%s]; --json lists them all", more, code)
		}
	}
}

// flushNow prints the diagnostics so far, before a program or a server takes the streams.
func (a *app) flushNow() {
	a.flushNotes()
	a.report.Diagnostics = nil
}

func (a *app) writeJSON(v any) error {
	encoded, err := text.JSON(v)
	a.write(string(encoded))
	return err
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
