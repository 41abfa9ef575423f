package mcpconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/text"
)

// A Launch is how to start or contact an allowed server.
type Launch struct {
	Transport string // "stdio", "http" or "sse"

	// For stdio.
	Command string // an absolute path, or a bare name to look up in PATH
	Args    []string
	Env     map[string]string // on top of the host's own
	Dir     string            // absolute; empty only for a server of the user's, outside any project
	Program string            // the program's own file, absolute; empty unless the command line clearly names one

	// For http and sse.
	URL     string
	Headers map[string]string
	OAuth   bool // the host should sign in

	// The only tools that the host should offer, or those that it should hide.
	AllowedTools, DisabledTools []string
}

// Launch returns how to start a server from [Config.Expand]. It fails for one that is not allowed, with
// [fs.ErrPermission], and for one that still holds a ${VAR}.
//
// A project's server runs in the project's top, or in its "cwd" taken from there, wherever the host was
// started. So "./tools/srv" is always the file that the approval meant.
//
// For a user's own server, a relative command, "cwd" or script is taken from the folder of the user's
// file. The server also runs in that folder, unless the project is approved or its "cwd" is "${PWD}". An
// argument ".", "./" or "--flag=." then becomes the project's path, unless a launcher takes it for
// itself, as in "node .". If that is unclear, as in sh -c "srv .", Launch fails. Outside any project the
// server runs where the host does.
//
// ${CLAUDE_PROJECT_DIR}, ${workspaceFolder}, ${workspaceRoot} and ${workspacePath} stand for the
// project's top, as does ${PWD} in a project's server. A "cwd" may start with one of these, and is not
// expanded otherwise. ${userHome} is the user's home, and so is a leading ~ in the command or an
// argument, except in the arguments of ssh, wsl, kubectl, docker and podman. A ~ in "cwd" is refused.
func (s Server) Launch() (Launch, error) {
	launch, err := s.launch()
	if err != nil {
		return Launch{}, fmt.Errorf("server %q cannot be started: %w", text.Clip(s.Name), err)
	}
	return launch, nil
}

func (s Server) launch() (Launch, error) {
	d := s.definition()
	switch {
	case s.Decision != Allow:
		return Launch{}, fmt.Errorf("%s: %w", cmp.Or(s.Reason, "it is not allowed"), fs.ErrPermission)
	case d.Err != nil:
		return Launch{}, d.Err
	case s.Source != SourceUser && s.Project == "":
		return Launch{}, errors.New("its Project is missing")
	// An expanded definition has another fingerprint, and a "${" in it is part of a value.
	case d.Fingerprint() == s.Fingerprint && d.HasReference():
		return Launch{}, errors.New("it holds a ${VAR}; take it from Config.Expand")
	}
	l := Launch{Transport: d.Transport, AllowedTools: d.AllowedTools, DisabledTools: d.DisabledTools}
	if d.Transport != mcpjson.Stdio {
		l.URL, l.Headers, l.OAuth = d.URL, d.Headers, d.OAuth
		return l, nil
	}
	d, err := d.Anchored(s.place())
	if err != nil {
		return Launch{}, err
	}
	l.Command, l.Args, l.Env, l.Dir = d.Command, d.Args, d.Env, d.Cwd
	l.Program = d.ProgramPath()
	return l, nil
}

// Cmd returns the command of a stdio server, not yet started. Its environment is the
// process's own, with Env on top. A bare command is looked up in the PATH of Env first.
func (l Launch) Cmd(ctx context.Context) *exec.Cmd {
	cmd := exec.CommandContext(ctx, l.program(), l.Args...)
	cmd.Dir = l.Dir
	cmd.Env = cmd.Environ()
	for _, name := range sortedKeys(l.Env) {
		cmd.Env = append(cmd.Env, name+"="+l.Env[name])
	}
	return cmd
}

func (l Launch) program() string {
	if filepath.Base(l.Command) != l.Command {
		return l.Command
	}
	for _, dir := range filepath.SplitList(l.Env["PATH"]) {
		if !filepath.IsAbs(dir) {
			dir = paths.Join(cmp.Or(l.Dir, "."), dir)
		}
		if path, err := exec.LookPath(paths.Join(dir, l.Command)); err == nil {
			return path
		}
	}
	return l.Command
}

// HTTPClient returns a client for a remote server. It adds Headers only to requests for the
// URL's own scheme, host and port, so a redirect cannot carry a token elsewhere.
func (l Launch) HTTPClient() *http.Client { return &http.Client{Transport: withHeaders{l}} }

type withHeaders struct{ Launch }

func (w withHeaders) RoundTrip(req *http.Request) (*http.Response, error) {
	if own, err := url.Parse(w.URL); err == nil && own.Scheme == req.URL.Scheme && strings.EqualFold(own.Host, req.URL.Host) {
		req = req.Clone(req.Context())
		for name, value := range w.Headers {
			req.Header.Set(name, value)
		}
	}
	return http.DefaultTransport.RoundTrip(req)
}
