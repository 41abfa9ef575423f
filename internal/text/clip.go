package text

import (
	"fmt"
	"slices"
)

// maxQuoted is how many characters of a name or value a message may quote.
const maxQuoted = 200

// Clip shortens a name or value for a message, and marks the cut.
func Clip(s string) string {
	count := 0
	for i := range s {
		if count++; count > maxQuoted {
			return s[:i] + "…"
		}
	}
	return s
}

// Sprintf is [fmt.Sprintf] with each argument of type string clipped. Pass
// whatever must stay whole as an error.
func Sprintf(format string, args ...any) string { return fmt.Sprintf(format, clipped(args)...) }

// Errorf is the same for [fmt.Errorf].
func Errorf(format string, args ...any) error { return fmt.Errorf(format, clipped(args)...) }

func clipped(args []any) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		if s, ok := arg.(string); ok {
			args[i] = Clip(s)
		}
	}
	return args
}
