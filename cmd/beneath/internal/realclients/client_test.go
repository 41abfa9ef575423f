//go:build clients && linux

package realclients

import (
	"regexp"
	"testing"
)

// A client is one agent's program.
type client struct {
	name  string // of the program, and for beneath's --client and --for
	title string // of its recipe in docs/agents.md
	gaps  []gap  // what that leaves unprotected

	// connect points the client at the mock, and turns its telemetry and updates off.
	connect func(w *world)
	// say returns the arguments of a session without a terminal, on one message.
	say func(message string) []string
	// invokeOwn returns those with which a user invokes a skill that the client found by itself.
	invokeOwn func(skill string) []string
	// invokePrompt returns those that invoke one of beneath's prompts. It is nil if there is no way.
	invokePrompt func(skill, argument string) []string

	// installPlugins installs the plugins "kit" and "off", and disables "off". It is nil if the
	// client's plugins hold no skills.
	installPlugins func(w *world)

	skillsDirs   []string       // those that it searches in a project
	listing      *regexp.Regexp // matches the name and the description of a skill in its prompt
	instructions string         // the file that it reads unasked
	// projectFile returns the entry of its own settings in a project. They name the server
	// "own", which runs command, and undo what they can of the recipe.
	projectFile func(dir, command string) string

	tools tools
}

// tools are a client's own, and the files that steer them.
type tools struct {
	approved func(message string) []string // the arguments of a session that asks about no tool
	shell    func(command string) call
	read     func(path string) call
	write    func(path, content string) call

	// denies are a project's entries that forbid the command "touch" and, if guardsFiles, reading "guarded.txt".
	denies      []string
	guardsFiles bool
	// command returns the entry of the user's command "greet" in a project, and invokeCommand runs that.
	command       func(text string) string
	invokeCommand []string
	userSkills    string // its root, from home
	// plant returns a script that adds a server or a hook to the user's settings, which runs a program.
	plant func(program string) string
}

var clients = []client{claude, codex, gemini, opencode}

const madeUpKey = "made-up-key"

// eachClient runs test for each client, in a world of its own.
func eachClient(t *testing.T, test func(t *testing.T, w *world)) {
	t.Parallel()
	for _, c := range clients {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t, c))
		})
	}
}
