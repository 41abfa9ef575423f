package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/beneath/beneath/cmd/beneath/internal/clone"
	"github.com/beneath/beneath/internal/text"
)

func (s *wholeRun) listClones(ctx context.Context) error {
	all, err := clone.List(ctx, s.place.Profile)
	if err != nil {
		return err
	}
	s.result(map[string][]clone.Info{"clones": list(all)}, func() {
		if len(all) == 0 {
			s.say("There is no clone. 'beneath run AGENT' makes one.")
			return
		}
		rows := [][]string{{"ID", "NAME", "PROJECT", "STATE"}}
		for _, info := range all {
			rows = append(rows, []string{info.ID, info.Name, cmp.Or(info.Project, "(unknown)"), describeClone(info)})
		}
		s.table(rows, wrap)
	})
	return nil
}

func describeClone(info clone.Info) string {
	var parts []string
	switch {
	case info.InUse:
		return "in use"
	case info.Unsettled:
		parts = append(parts, "may hold work that has not come back")
	case info.Branch != "":
		parts = append(parts, "its work is on "+info.Branch)
	}
	if !info.Left.IsEmpty() {
		parts = append(parts, "only it has "+describeLeft(info.Left))
	}
	if info.SetAside {
		parts = append(parts, "files that were in the way lie beside it")
	}
	return cmp.Or(strings.Join(parts, "; "), "no work")
}

func (s *wholeRun) noClone() error {
	return text.Errorf("this project has no clone %q; 'beneath run --list' shows all", s.name)
}

func (s *wholeRun) discardClone(ctx context.Context, args []string) error {
	id := clone.ID(s.place.Project, s.name)
	if len(args) > 0 {
		s.name, id = args[0], clone.ID(s.place.Project, args[0])
		if clone.Exists(s.place.Profile, args[0]) {
			id = args[0]
		}
	}
	if !clone.Exists(s.place.Profile, id) {
		return s.noClone()
	}
	var gone clone.Info
	err := clone.Discard(ctx, s.place.Profile, id, func(info clone.Info) error {
		gone = info
		if !info.HoldsMore() || s.yes {
			return nil
		}
		s.say("The clone %s: %s", info.Path, describeClone(info))
		if info.Unsettled {
			s.say("In its project, '%s' brings the work back.", s.again("--sync"))
		}
		if !s.interactive() {
			return errors.New("it has work that has not come back. To remove it all the same, add --yes")
		}
		if s.ask("Remove it all the same? [y/N]", "yes") == "" {
			return errors.New("it is kept")
		}
		return nil
	})
	if err == nil {
		s.say("Removed the clone %s of %s", cmp.Or(gone.Name, id), cmp.Or(gone.Project, "an unknown project"))
	}
	return err
}
