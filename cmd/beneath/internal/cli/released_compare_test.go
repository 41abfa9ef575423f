//go:build !wasip1

package cli

import (
	"fmt"
	"maps"
	"slices"
)

// freeValues must keep their key and type only: they are prose, counts of
// advice, or facts about the build and the machine.
var freeValues = []string{
	".error", ".diagnostics[].message", ".data[].reason", ".data.warnings", ".data.notes",
	".version", // of a file that is written again
	".data.version", ".data.platform", ".data.backend", ".data.paths[].path",
}

// growingLists may gain items and change order.
var growingLists = []string{".diagnostics", ".pins"}

// lostSince describes the first part of the JSON value was that now lacks, or
// returns "". Objects may gain keys.
func lostSince(was, now any, at string) string {
	if fmt.Sprintf("%T", was) != fmt.Sprintf("%T", now) {
		return fmt.Sprintf("%s was %#v and is %#v", at, was, now)
	}
	if slices.Contains(freeValues, at) {
		return ""
	}
	switch was := was.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(was)) {
			value, ok := now.(map[string]any)[key]
			if !ok {
				return at + "." + key + " is gone"
			}
			if lost := lostSince(was[key], value, at+"."+key); lost != "" {
				return lost
			}
		}
	case []any:
		return lostFromList(was, now.([]any), at)
	default:
		if was != now {
			return fmt.Sprintf("%s was %#v and is %#v", at, was, now)
		}
	}
	return ""
}

func lostFromList(was, now []any, at string) string {
	if slices.Contains(growingLists, at) {
		for _, old := range was {
			if !slices.ContainsFunc(now, func(d any) bool { return lostSince(old, d, at+"[]") == "" }) {
				return fmt.Sprintf("%s has lost %v", at, old)
			}
		}
		return ""
	}
	if len(was) != len(now) {
		return fmt.Sprintf("%s had %d items and has %d", at, len(was), len(now))
	}
	for i := range was {
		if lost := lostSince(was[i], now[i], at+"[]"); lost != "" {
			return lost
		}
	}
	return ""
}
