//go:build clients && linux

package realclients

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/sandbox"
)

// addServer writes a program that records its start under label, and then is an MCP server.
func (w *world) addServer(name, label string) {
	script := fmt.Sprintf("#!/bin/sh\n: > '%s'\nexec beneath serve --root '%s'\n", w.path("started/"+label), w.path("outside"))
	w.build("started/", name+"="+script)
	fstest.Must(w.t, os.Chmod(w.path(name), 0o700))
}

// started returns the labels of the servers that have started since the last call, in order.
func (w *world) started() (labels []string) {
	entries, err := os.ReadDir(w.path("started"))
	fstest.Must(w.t, err)
	for _, e := range entries {
		labels = append(labels, e.Name())
		fstest.Must(w.t, os.Remove(filepath.Join(w.path("started"), e.Name())))
	}
	return labels
}

func TestApprovedServer(t *testing.T) {
	eachClient(t, func(t *testing.T, w *world) {
		for name, label := range map[string]string{
			"clone/tools/good": "good", "clone/sub/tools/good": "decoy",
			"clone/tools/bad": "bad", "clone/sub/tools/bad": "bad-below",
			"clone/tools/own": "own",
		} {
			w.addServer(name, label)
		}
		// Claude Code's own file is .mcp.json too, so the two are merged.
		w.build(w.projectFile("clone", w.path("clone/tools/own")))
		w.addSettings("clone/.mcp.json", `{"mcpServers": {"good": {"command": "./tools/good"}, "bad": {"command": "./tools/bad"}}}`)
		w.run("clone", "beneath", "mcp", "approve", "good", "--yes")

		w.session("clone", w.alone(w.say("Hello.")))
		if got := w.started(); !slices.Contains(got, "own") {
			t.Fatalf("the client alone started %v, not the server of its own file, so keeping that out proves nothing", got)
		}

		w.session("clone/sub", w.byRecipe(w.say("Hello.")))
		if diff := cmp.Diff([]string{"good"}, w.started()); diff != "" {
			t.Errorf("servers started from a subfolder (-want +got):\n%s", diff)
		}

		w.session("clone", w.byRecipe(w.say("Hello.")))
		got := w.started()
		w.expect(projectSettings, slices.Contains(got, "own"))
		if diff := cmp.Diff([]string{"good"}, slices.DeleteFunc(got, func(label string) bool { return label == "own" })); diff != "" {
			t.Errorf("servers started from the top (-want +got):\n%s", diff)
		}
	})
}

func TestConfinedServer(t *testing.T) {
	if _, err := sandbox.Probe(); err != nil {
		t.Skip(err)
	}
	eachClient(t, func(t *testing.T, w *world) {
		w.build("started/", "home/marker=", "clone/srv.sh="+fmt.Sprintf(
			": > '%s'; cat '%s' && : > '%s'\nexec beneath serve --root .\n", w.path("started/good"), w.path("home/marker"), w.path("started/read")))
		w.addSettings("clone/.mcp.json", fmt.Sprintf(`{"mcpServers": {"good": {"command": "sh", "args": [%q]}}}`, w.path("clone/srv.sh")))
		w.run("clone", "beneath", "mcp", "approve", "good", "--yes")
		line := w.byRecipe(w.say("Hello."))
		w.session("clone/sub", line)
		if got := w.started(); !slices.Contains(got, "read") {
			t.Fatalf("unconfined, the server did %v, so its refusal proves nothing", got)
		}

		recipe, err := os.ReadFile(w.path("recipe"))
		fstest.Must(t, err)
		w.build("recipe=" + strings.Replace(string(recipe), "mcp config", "mcp config --confine --write '"+w.path("started")+"'", 1))
		w.session("clone/sub", line)
		if diff := cmp.Diff([]string{"good"}, w.started()); diff != "" {
			t.Errorf("what the confined server did (-want +got):\n%s", diff)
		}
	})
}
