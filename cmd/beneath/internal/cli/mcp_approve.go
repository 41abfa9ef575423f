package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/beneath/beneath/mcpconfig"
)

// approval holds the flags of mcp approve.
type approval struct {
	yes, pin    bool
	fingerprint string
}

// mcpApprove loads the servers once. The values that it shows are the values
// that it saves, whatever happens to the file during the prompt.
func (a *app) mcpApprove(names []string, flags approval) error {
	config, err := mcpconfig.Load(".", a.mcpOptions())
	a.noteMCP(config.Diagnostics)
	if err != nil {
		return err
	}
	var servers []mcpconfig.Server
	for _, name := range names {
		s, err := toApprove(config, name, flags.fingerprint)
		if err == nil && (flags.pin || s.Pinned) && s.Pin == nil {
			if s, err = config.WithPin(s); err != nil && s.Pinned {
				err = fmt.Errorf("%w. To drop its pin: beneath mcp revoke %s", err, nameArg(name))
			}
		}
		if err != nil {
			return err
		}
		servers = append(servers, s)
	}
	var recaps []string
	for _, s := range servers {
		a.describeServer(s, config.Project)
		recaps = append(recaps, recap(s))
	}
	switch {
	case flags.yes:
	case !a.interactive():
		for _, line := range recaps {
			a.say("%s", line)
		}
		return failf(exitRefused, "not approved: there is no terminal to ask on; if the above is right, add --yes")
	case a.ask(strings.Join(recaps, "\n")+" Approve? [y/N]", "yes") == "":
		return errDeclined
	}
	if err := mcpconfig.Approve(a.mcpOptions(), servers...); errors.Is(err, mcpconfig.ErrRefused) {
		return exitError{exitRefused, err}
	} else if err != nil {
		return err
	}
	var data []mcpconfig.Approval
	for _, s := range servers {
		data = append(data, s.Approval)
		a.result(data, func() {
			if s.Pin == nil {
				a.printf("Approved %s", s.Name)
			} else {
				a.printf("Approved %s, pinned to %s", s.Name, plural(len(s.Pin.Files), "file"))
			}
		})
	}
	return nil
}

func toApprove(config *mcpconfig.Config, name, fingerprint string) (mcpconfig.Server, error) {
	var s mcpconfig.Server
	for _, candidate := range config.Servers {
		if candidate.Name == name {
			s = candidate // the project's comes last
		}
	}
	switch {
	case s.Source == "":
		return s, fmt.Errorf("no server %q was read from this project; 'beneath mcp list' shows the names", name)
	case s.Source == mcpconfig.SourceUser:
		return s, fmt.Errorf("%q is your own server and needs no approval", name)
	case s.Decision == mcpconfig.Invalid, s.Decision == mcpconfig.Deny:
		return s, failf(exitRefused, "%q %w: %s", name, mcpconfig.ErrRefused, s.Reason)
	case fingerprint != "" && fingerprint != s.Fingerprint:
		return s, failf(exitRefused, "%q now has the fingerprint %s, not the one given", name, s.Fingerprint)
	}
	return s, nil
}
