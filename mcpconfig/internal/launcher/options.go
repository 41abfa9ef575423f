package launcher

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A role is what an option's value means.
type role int

const (
	unknown     role = iota // it may not even take one
	loads                   // code or settings that come before the program
	folder                  // another working directory
	manifest                // a file or folder that defines the program
	npmName                 // a package that holds the program
	module                  // the program, for Python
	shellScript             // the program, as a shell's text
	inline                  // the program as other text, or its first argument
	task                    // the program, as a script of package.json
	harmless
	noValue
)

func roles(names map[role]string) map[string]role {
	table := map[string]role{}
	for r, list := range names {
		for name := range strings.FieldsSeq(list) {
			table[name] = r
		}
	}
	return table
}

var (
	// shellCluster matches options such as -euc, and pythonCluster such as -um or -mhttp.server.
	shellCluster  = regexp.MustCompile(`^-[a-zA-Z]*c[a-zA-Z]*$`)
	pythonCluster = regexp.MustCompile(`^-[bBdEiIOPqRsSuvx]*([cm])(.*)$`)
)

// split returns the role of an option, and its value if that is part of the same word.
func (l launcher) split(word string) (r role, value string) {
	if l.options["-c"] == shellScript && shellCluster.MatchString(word) {
		return shellScript, ""
	}
	if parts := pythonCluster.FindStringSubmatch(word); parts != nil && l.options["-m"] == module {
		return l.options["-"+parts[1]], parts[2]
	}
	roleOf := func(name string) role { return cmp.Or(l.options[name], commonOptions[name]) }
	name, value, _ := strings.Cut(word, "=")
	if r = roleOf(name); r == unknown && len(word) > 2 && word[1] != '-' && roleOf(word[:2]) != unknown {
		return roleOf(word[:2]), word[2:]
	}
	return r, value
}

// option visits the first word, and returns the words after it and its value. It leaves out the
// arguments of a program that the option names. mayTakeValue says that the next word may still be its value.
func (w *walk) option(l launcher, words []string) (rest []string, mayTakeValue bool) {
	r, value := l.split(words[0])
	if rest = words[1:]; r == shellScript { // its other options may follow
		rest = slices.DeleteFunc(slices.Clone(rest), func(word string) bool { return strings.HasPrefix(word, "-") || word == "pipefail" })
	}
	if r != unknown && r != noValue && value == "" && len(rest) > 0 {
		value, rest = rest[0], rest[1:]
	}
	switch r {
	case unknown:
		return rest, value == ""
	case loads:
		w.load(value)
	case folder:
		w.enter(value)
	case manifest:
		w.program(value)
		w.enter(filepath.Dir(value))
	case npmName:
		w.npmPackage(value)
	case module:
		w.module(value)
		return w.nextLauncher(words[1:]), false
	case shellScript:
		w.script(value)
		return nil, false
	case task:
		w.steering(launcher{files: []string{"package.json"}})
		return nil, false
	case inline:
		return nil, false
	case harmless, noValue:
	}
	return rest, false
}
