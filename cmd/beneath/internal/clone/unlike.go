package clone

import (
	"context"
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
	out, err := c.user.Output(ctx, strings.Join(pathsOf(t.incoming), "\x00")+"\x00", "check-attr", "-z", "--stdin", "filter")
	for entry := range slices.Chunk(strings.Split(out, "\x00"), 3) { // the path, "filter" and its value
		if len(entry) == 3 && entry[2] != "unspecified" && entry[2] != "unset" {
			const format = "The work changes %q without your filter %q. So it may be stored unencrypted or outside Git LFS, or be a pointer in place of its contents."
			return append(cautions, text.Sprintf(format, entry[0], entry[2])), err
		}
	}
	return cautions, err
}
