//go:build clients && linux

package realclients

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A call is a use of a tool. Each client puts a prefix of its own before the names of beneath's.
type call struct {
	tool string
	args map[string]string
}

func loadSkill(name string) call { return call{"load_skill", map[string]string{"name": name}} }

func readSkillFile(name, path string) call {
	return call{"read_skill_file", map[string]string{"name": name, "path": path}}
}

// A model is a mock that plays a script of calls, one for each turn, and then ends the session.
type model struct {
	t   *testing.T
	url string

	mu     sync.Mutex
	script []call
	heard  transcript
}

// A transcript is what a client sent to the model.
type transcript struct {
	turns []string // the requests that offered tools
	all   []string // those and the rest, such as one for a session's title
}

// first returns the request with which the model chooses its first step.
func (tr transcript) first() string { return tr.turns[0] }

// holds reports whether any request holds the marker, which must need no escape in JSON.
func (tr transcript) holds(marker string) bool {
	return slices.ContainsFunc(tr.all, func(r string) bool { return strings.Contains(r, marker) })
}

func newModel(t *testing.T) *model {
	m := &model{t: t}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

// play returns what the model hears during session, and the calls that it never got to make.
func (m *model) play(script []call, session func()) (heard transcript, left []call) {
	m.mu.Lock()
	m.script, m.heard = script, transcript{}
	m.mu.Unlock()
	session()
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.heard, m.script
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has gone
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.heard.all = append(m.heard.all, string(body))
	m.keep(body)
	format := formatAt(r.URL.Path)
	var req request
	if format == nil || json.Unmarshal(body, &req) != nil {
		http.NotFound(w, r)
		return
	}
	var use *toolUse
	if tools := req.offered(); len(tools) > 0 {
		m.heard.turns = append(m.heard.turns, string(body))
		use = m.next(tools)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, format(use)) // a client that has gone fails its test
}

// next takes the script's next call. It returns nil at the end, or if the tool is not offered.
func (m *model) next(tools []toolName) *toolUse {
	if len(m.script) == 0 {
		return nil
	}
	c := m.script[0]
	i := slices.IndexFunc(tools, func(n toolName) bool { return n.name == c.tool })
	if i < 0 {
		i = slices.IndexFunc(tools, func(n toolName) bool { return strings.HasSuffix(n.name, c.tool) })
	}
	if i < 0 {
		return nil
	}
	m.script = m.script[1:]
	return &toolUse{tools[i], fmt.Sprint("call_", len(m.heard.turns)), c.args}
}

// keep saves a request for whoever looks into a failure.
func (m *model) keep(body []byte) {
	dir := os.Getenv("BENEATH_REQUESTS")
	if dir == "" || len(body) == 0 {
		return
	}
	name := fmt.Sprintf("%s-%d.json", strings.ReplaceAll(m.t.Name(), "/", "-"), len(m.heard.all))
	if err := os.WriteFile(filepath.Join(dir, name), body, 0o600); err != nil {
		m.t.Error(err)
	}
}
