package cli

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/beneath/beneath/internal/checkout"
	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/skills"
	"github.com/beneath/beneath/trust"
)

// newPin hashes dir, which the user typed as named. It keeps the claims of an earlier pin, and adds
// those of each project that has to do with dir.
func newPin(ctx context.Context, dir, named string, before *trust.Manifest) (trust.Manifest, []skills.Diagnostic, error) {
	var claims []trust.Claim
	if before != nil {
		claims = slices.Clone(before.Claims)
	}
	workdirs := placesToPinFrom(named, claims)
	if len(workdirs) == 0 {
		return trust.Manifest{}, nil, errors.New("the working directory cannot be found")
	}
	home, _ := state.Home("")
	holdsDir := func(workdir string) bool {
		project, _ := checkout.Project(workdir, home)
		return paths.Within(project, dir)
	}
	inProject := slices.ContainsFunc(placesToPinFrom(named, nil), holdsDir)
	settled := map[string]bool{} // the names that an earlier pin has given to a project
	for _, c := range claims {
		settled[c.Name] = settled[c.Name] || paths.Within(c.Project, dir)
	}

	var pin trust.Manifest
	var leftOut []skills.Diagnostic
	for _, workdir := range workdirs {
		opts, err := skills.DefaultOptions(workdir, skills.Host{Clients: []string{clients.Every}})
		if err == nil {
			pin, leftOut, err = skills.DirManifest(ctx, dir, opts)
		}
		if err != nil {
			return trust.Manifest{}, nil, err
		}
		// Seen from outside its project, a project's skill passes for the user's. If it is known to be
		// a project's, only the view from within can claim its name everywhere.
		if !holdsDir(workdir) {
			pin.Claims = slices.DeleteFunc(pin.Claims, func(c trust.Claim) bool { return c.Project == "" && (inProject || settled[c.Name]) })
		}
		claims = append(claims, pin.Claims...)
	}
	pin.Claims = claims
	return pin, leftOut, nil
}

// placesToPinFrom returns those that exist of the working directory, the project in whose root the
// typed path lies, and the projects of earlier claims.
func placesToPinFrom(named string, earlier []trust.Claim) (workdirs []string) {
	named, _ = filepath.Abs(named)
	places := []string{".", clients.FolderWithRoot(named)}
	for _, c := range earlier {
		places = append(places, c.Project)
	}
	for _, place := range places {
		route, err := paths.Trace(place)
		if err == nil && route.Kind.IsDir() && !slices.Contains(workdirs, route.Real) {
			workdirs = append(workdirs, route.Real)
		}
	}
	return workdirs
}
