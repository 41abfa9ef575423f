package clone

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/beneath/beneath/internal/text"
)

// unlikeCautions returns one for each way in which the clone is unlike the user's checkout, if the work may have suffered by it:
// it has none of their filters, and no history if theirs is a partial clone.
func (c *Clone) unlikeCautions(ctx context.Context, t takeover) (cautions []string, _ error) {
	if i := slices.IndexFunc(t.incoming, func(change Change) bool { return change.Kind == 'D' }); i >= 0 && c.user.isCut {
		const format = "The work deletes files, such as %q. It had no history, since yours is a partial clone, so a revert there deletes all."
		cautions = append(cautions, text.Sprintf(format, t.incoming[i].Path))
	}
	if len(t.incoming) == 0 {
		return cautions, nil
	}
	filters, err := c.filterCautions(ctx, pathsOf(t.incoming))
	return append(cautions, filters...), err
}

// filterCautions names one changed file for each filter. The user's rules cannot speak for a file of rules that the work changes.
func (c *Clone) filterCautions(ctx context.Context, names []string) (cautions []string, _ error) {
	const harm = " A file may be stored unencrypted or outside Git LFS, or be a pointer. To filter it, copy it from the branch and commit it yourself."
	isFiltered, errFilter := hasFilter(ctx, c.user.Runner)
	if i := slices.IndexFunc(names, func(name string) bool { return path.Base(name) == ".gitattributes" }); i >= 0 && isFiltered {
		cautions = append(cautions, text.Sprintf("The work changes %q, and none of your filters has acted on it."+harm, names[i]))
	}
	g := c.user.Runner
	g.Options = []string{"-c", "core.sparseCheckout=false", "-c", "index.sparse=false"} // or rules outside the cone do not count
	out, err := g.Output(ctx, strings.Join(names, "\x00")+"\x00", "check-attr", "-z", "--stdin", "filter")
	isSaid := map[string]bool{"unspecified": true, "unset": true}
	for entry := range slices.Chunk(strings.Split(out, "\x00"), 3) { // the path, "filter" and its value
		if len(entry) == 3 && !isSaid[entry[2]] {
			cautions, isSaid[entry[2]] = append(cautions, text.Sprintf("The work changes %q without your filter %q."+harm, entry[0], entry[2])), true
		}
	}
	return cautions, errors.Join(errFilter, err)
}
