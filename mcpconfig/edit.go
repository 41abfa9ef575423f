package mcpconfig

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/problem"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/mcpconfig/internal/tomledit"
)

// ErrRefused reports a server that no approval of the user's can allow.
var ErrRefused = errors.New("cannot be approved")

// Approve saves the approval of project servers, exactly as they were when they
// were loaded, in the user's config.toml. It drops each name's older approvals
// for that place. It saves all of them or none. A server's Pin is saved first,
// so no crash leaves an approval without it.
//
// Like every edit here, it changes only the bytes concerned, under a lock that
// holds across processes, and refuses a file that [LoadPolicy] cannot use.
// The file must be UTF-8. A list keeps its form, and new text is TOML 1.0.
func Approve(opts Options, servers ...Server) error {
	policy, err := LoadPolicy(opts)
	if err != nil {
		return err
	}
	for _, s := range servers {
		if err := policy.approvable(s); err != nil {
			return err
		}
	}
	if err := savePins(opts, servers); err != nil {
		return err
	}
	return edit(opts, func(f *tomledit.File, home string) error {
		for _, s := range servers {
			if err := saveApproval(f, s, home); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *Policy) approvable(s Server) error {
	d := s.definition()
	now, refused := p.refuse(s, d)
	a := s.Approval
	var why string
	switch {
	case s.Decision == Invalid:
		why = s.Reason
	case s.Source != SourceProject:
		why = "it is not a project's server"
	case !filepath.IsAbs(s.Project) || !filepath.IsAbs(a.ProjectRoot) || len(s.Definition) == 0:
		why = "its Project, Definition or Approval is missing; keep every field of the Server that was loaded"
	case refused:
		why = now.Reason
	case a.Name != s.Name || a.Fingerprint != d.Fingerprint():
		why = "its Approval is for another name or definition; load the server again"
	case a.GitCommonDir && !d.FixedURL() || !a.GitCommonDir && a.ProjectRoot != s.Project:
		why = "its Approval is for another place; load the server again"
	case p.managed:
		why = "only the administrator's list in " + p.layers.Managed + " counts"
	case s.Pin == nil && slices.ContainsFunc(p.pins, pinOf(s.Project, s.Name)):
		why = "it is pinned, and its code was not hashed (" + s.Reason + "); mend that, or revoke it to drop the pin"
	case strings.ContainsRune(a.ProjectRoot, utf8.RuneError): // which is also what JSON makes of a bad byte
		why = "the project's path is not UTF-8"
	default:
		return nil
	}
	return fmt.Errorf("%q %w: %s", s.Name, ErrRefused, why)
}

func saveApproval(f *tomledit.File, s Server, home string) error {
	a := s.Approval
	older := scope{worktree: s.Project}
	if a.GitCommonDir {
		older.common = a.ProjectRoot
	}
	saved := false
	_, err := f.Remove(keyApprovals, func(row any) bool {
		old, ok := parseApproval(row, home)
		saved = saved || ok && old == a
		return ok && old != a && old.Name == a.Name && older.covers(old)
	})
	if err == nil && !saved {
		fields := []tomledit.Field{{Key: "project_root", Value: a.ProjectRoot}, {Key: "name", Value: a.Name}, {Key: "fingerprint", Value: a.Fingerprint}}
		if a.GitCommonDir {
			fields = append(fields, tomledit.Field{Key: "git_common_dir", Value: true})
		}
		err = f.AppendRow(keyApprovals, fields...)
	}
	if err != nil {
		return err
	}
	return removeName(f, keyLegacy, a.Name)
}

// Revoke removes the user's approvals of names in the project of the working
// directory dir, and then their pins. It returns the names that had either.
func Revoke(opts Options, dir string, names ...string) (revoked []string, err error) {
	var project string
	err = edit(opts, func(f *tomledit.File, home string) (err error) {
		project, err = checkout.Project(dir, home)
		if revoked = nil; project == "" {
			return err
		}
		at := scopeOf(project)
		_, err = f.Remove(keyApprovals, func(row any) bool {
			a, ok := parseApproval(row, home)
			drop := ok && at.covers(a) && slices.Contains(names, a.Name)
			if drop && !slices.Contains(revoked, a.Name) {
				revoked = append(revoked, a.Name)
			}
			return drop
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	unpinned, err := removePins(opts, project, names)
	if err != nil {
		return revoked, fmt.Errorf("the approvals are removed, but no pin: %w", err)
	}
	return append(revoked, slices.DeleteFunc(unpinned, func(name string) bool { return slices.Contains(revoked, name) })...), nil
}

// AddDeny puts names on the user's disabled_project_servers, which holds in
// every project, and returns those that were not on it. Approvals are kept.
func AddDeny(opts Options, names ...string) (added []string, err error) {
	return editDenied(opts, names, func(f *tomledit.File, name string) error {
		if denied, _ := nameList(f.Get(keyDenied)); slices.Contains(denied, name) {
			return nil
		}
		if _, isString := f.Get(keyDenied).(string); isString {
			return f.Rewrite(keyDenied, func(list string) string { return strings.Join(append(splitNames(list), name), ", ") })
		}
		return f.AppendString(keyDenied, name)
	})
}

// RemoveDeny takes names off every deny list in the user's config.toml, and returns
// those that were on one. A deny from another source stays in force.
func RemoveDeny(opts Options, names ...string) (removed []string, err error) {
	return editDenied(opts, names, func(f *tomledit.File, name string) error {
		return cmp.Or(removeName(f, keyDenied, name), removeName(f, keyBlocked, name), removeName(f.Table(oldTable), oldKeyBlocked, name))
	})
}

// editDenied calls change for each name, and returns those for which it changed the file.
func editDenied(opts Options, names []string, change func(*tomledit.File, string) error) (changed []string, err error) {
	for _, name := range names {
		if !slices.Equal(splitNames(name), []string{name}) || !utf8.ValidString(name) {
			return nil, fmt.Errorf("server name %q: %w: it must be UTF-8, with no comma and no spaces around it", name, fs.ErrInvalid)
		}
	}
	err = edit(opts, func(f *tomledit.File, _ string) error {
		changed = nil
		for _, name := range names {
			before := f.Bytes()
			if err := change(f, name); err != nil {
				return err
			}
			if !bytes.Equal(f.Bytes(), before) {
				changed = append(changed, name)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return changed, nil
}

// removeName takes name out of a list of names in any of its forms.
func removeName(f *tomledit.File, key, name string) error {
	without := func(list string) string {
		for _, names := range [][]string{splitNames(list), splitLoosely(list)} {
			if slices.Contains(names, name) {
				list = strings.Join(slices.DeleteFunc(names, func(n string) bool { return n == name }), ", ")
			}
		}
		return list
	}
	_, err := f.Remove(key, func(item any) bool {
		list, _ := item.(string)
		return list != "" && without(list) == ""
	})
	if err != nil {
		return err
	}
	return f.Rewrite(key, without)
}

func edit(opts Options, change func(f *tomledit.File, home string) error) error {
	layers, err := opts.layers()
	if err != nil {
		return err
	}
	path := layers.Profile.Config()
	return state.Update(path, false, func(old []byte, err error) ([]byte, error) {
		if err != nil {
			return nil, err
		}
		f, err := tomledit.Open(old, table)
		if err == nil {
			err = checkTables(f.Tables(), false)
		}
		if err == nil {
			err = change(f, layers.Home)
		}
		if err != nil {
			return nil, problem.InFile(path, err)
		}
		if data := f.Bytes(); !bytes.Equal(data, old) {
			return data, nil
		}
		return nil, nil
	})
}
