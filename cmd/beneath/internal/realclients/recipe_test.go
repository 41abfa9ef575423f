//go:build clients && linux

package realclients

import (
	"os"
	"regexp"
	"strings"

	"github.com/beneath/beneath/internal/fstest"
)

// The parts of a recipe in docs/agents.md.
var (
	recipeSettings = regexp.MustCompile("(?s)Add this to `~/([^`]+)`:\n\n```json\n(.*?)```")
	recipeScript   = regexp.MustCompile("(?s)```sh\n(.*?)```")
)

// byRecipe follows the client's recipe as the docs give it, and returns the command that starts
// the client by it. The recipe's settings stay, so a run of the client alone must come first.
func (w *world) byRecipe(args []string) []string {
	w.t.Helper()
	page, err := os.ReadFile("../../../../docs/agents.md")
	fstest.Must(w.t, err)
	_, section, _ := strings.Cut(string(page), "\n## "+w.title+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	if settings := recipeSettings.FindStringSubmatch(section); settings != nil {
		w.addSettings("home/"+settings[1], settings[2])
	}
	script := recipeScript.FindStringSubmatch(section)
	if script == nil {
		w.t.Fatalf("the docs have no script for %s", w.title)
	}
	fstest.Must(w.t, os.WriteFile(w.path("recipe"), []byte(script[1]), 0o600))
	return append([]string{"sh", "-e", w.path("recipe")}, args...)
}
