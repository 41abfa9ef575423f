// Package run starts a program in a sandbox, with the grants that are given or saved for it, and sees it to its end.
package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/beneath/beneath/internal/config"
	"github.com/beneath/beneath/internal/mcpjson"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/mcpconfig"
	"github.com/beneath/beneath/sandbox"
	"github.com/beneath/beneath/securefs"
	"github.com/beneath/beneath/skills"
)

// A Job is a program that is ready to start. It must be closed.
type Job struct {
	Cmd     *exec.Cmd
	Box     *sandbox.Box
	Grants  Grants              // given and saved
	Notes   []problem.Error     // for the user, before the start
	LeftOut []skills.Diagnostic // the skill's files that its copy lacks

	copy *state.Scratch
}

// Warnings returns what the user is to be told of the run, once it has ended.
func (j *Job) Warnings() (warnings []string) {
	if former := j.Box.FormerHome; former != "" {
		warnings = append(warnings, fmt.Sprintf("the program has a new home. The one that it had is kept, and you may remove it: %q", former))
	}
	planted, err := j.Box.Planted()
	if err != nil {
		return append(warnings, fmt.Sprintf("cannot tell whether the program has left a .git or an agent's settings: %v", err))
	}
	if len(planted) == 0 {
		return warnings
	}
	named := fmt.Sprintf("%q", planted[:min(len(planted), maxNamed)])
	if more := len(planted) - maxNamed; more > 0 {
		named += fmt.Sprintf(" and %d more", more)
	}
	return append(warnings, "these are new, and Git or an agent may act on them unconfined, so look at them first: "+named)
}

// Close removes the job's private files, apart from its home.
func (j *Job) Close() (err error) {
	if j.Box != nil {
		err = j.Box.Close()
	}
	if j.copy != nil {
		err = errors.Join(err, j.copy.Remove())
	}
	return err
}

// Server prepares a server from [mcpconfig.Config.Expand]. Its variables are set in the confined
// process alone.
func Server(s mcpconfig.Server, project string, r Request) (*Job, error) {
	launch, err := s.Launch()
	if err != nil {
		return nil, err
	}
	if launch.Command == "" {
		return nil, fmt.Errorf("%q is a remote server, so there is nothing to run", text.Clip(s.Name))
	}
	pin := ""
	if s.Pin != nil {
		pin = s.Pin.Digest
	}
	grantee, err := r.For(Subject{Kind: KindServer, Name: s.Name, Source: string(s.Source)}, s.Fingerprint+" "+pin)
	if err != nil {
		return nil, err
	}
	return grantee.Job(launch.Cmd(context.Background()), func(opts *sandbox.Options) {
		opts.Name, opts.Pin, opts.SetEnv = serverName(s.Source, project, s.Name), pin, launch.Env
		if s.Source == mcpconfig.SourceProject && isCode(launch.Program) {
			opts.Program = launch.Program
		}
	})
}

// isCode keeps a definition such as "php prod.tfstate" from opening a file that Git ignores.
func isCode(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && (mcpjson.IsScript(path) || info.Mode()&0o111 != 0)
}

// Script prepares a skill's script.
//
// Invariant: what runs is a copy of the bytes that the gate served. The copy lies in beneath's
// state, which no grant can hold, so no confined program can change it.
func Script(ctx context.Context, catalog *skills.Catalog, name, path string, args []string, r Request) (_ *Job, err error) {
	layers, err := config.New(r.Base.Home, r.Base.ManagedConfig, r.Base.LookupEnv)
	if err != nil {
		return nil, err
	}
	path = strings.TrimPrefix(filepath.ToSlash(path), "./")
	if err := served(catalog, name, path); err != nil {
		return nil, err
	}
	j := new(Job)
	if err = state.MkdirAll(layers.Profile.Copies()); err == nil {
		j.copy, err = state.NewScratch(layers.Profile.Copies())
	}
	if err != nil {
		return nil, err
	}
	if err = j.fill(ctx, catalog, name, path, args, r); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

// served gives the gate's own answer on a script, before anything is copied.
func served(catalog *skills.Catalog, name, path string) error {
	files, err := catalog.Resources(name)
	if err != nil {
		return err
	}
	switch info, err := fs.Stat(files, path); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the skill %q has no file %q", text.Clip(name), text.Clip(path))
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%q is a folder, and no script", text.Clip(path))
	}
	return nil
}

func (j *Job) fill(ctx context.Context, catalog *skills.Catalog, name, path string, args []string, r Request) error {
	// Scripts take their skill's name from their folder's.
	top := filepath.Join(j.copy.Path, "skill")
	if filepath.IsLocal(name) && filepath.Base(name) == name && name != "." && name != "package.json" {
		top = filepath.Join(j.copy.Path, name)
	}
	if err := os.Mkdir(top, 0o700); err != nil {
		return err
	}
	root, err := securefs.OpenRoot(top, securefs.NoSymlinks())
	if err != nil {
		return err
	}
	defer root.Close()
	copied, err := catalog.CopyTo(ctx, name, root)
	if err != nil {
		return err
	}
	line, err := commandLine(root, path)
	if err != nil {
		return fmt.Errorf("%q: %w", text.Clip(path), err)
	}
	line = append(append(line, filepath.Join(top, filepath.FromSlash(path))), args...)
	grantee, err := r.For(Subject{Kind: KindSkill, Name: name, Source: copied.Folder}, copied.Pin)
	if err != nil {
		return err
	}
	ready, err := grantee.Job(exec.CommandContext(ctx, line[0], line[1:]...), func(opts *sandbox.Options) {
		opts.Name, opts.Pin = skillPrefix+copied.Folder, copied.Pin
	})
	if err != nil {
		return err
	}
	ready.LeftOut, ready.copy = copied.LeftOut, j.copy
	*j = *ready
	return j.grantCopy()
}

// grantCopy lets the script read its copy.
func (j *Job) grantCopy() error {
	// Node looks upwards for a package.json, and fails at one that it may not read. An empty one
	// ends that search, though at the price of a warning for some scripts.
	for dir := paths.Parent(j.copy.Path); dir != ""; dir = paths.Parent(dir) {
		if _, err := os.Lstat(filepath.Join(dir, "package.json")); err == nil {
			if err := os.WriteFile(filepath.Join(j.copy.Path, "package.json"), []byte("{}"), 0o600); err != nil {
				return err
			}
			break
		}
	}
	folder, err := os.Open(j.copy.Path)
	if err == nil {
		j.Box.Policy.Read = append(j.Box.Policy.Read, folder)
	}
	return err
}
