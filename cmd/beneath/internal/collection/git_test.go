package collection

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/securefs"
)

func TestDownloadHasALimit(t *testing.T) {
	dir := fstest.Tree(t, "source/", "small/", "large/")
	source, noise := filepath.Join(dir, "source"), make([]byte, 1<<20)
	_, err := rand.Read(noise)
	fstest.Must(t, errors.Join(err, os.WriteFile(filepath.Join(source, "noise"), noise, 0o600)))
	fstest.Git(t, source, "init", "-q")
	fstest.Git(t, source, "add", ".")
	fstest.Git(t, source, "commit", "-qm", "one")
	for name, c := range map[string]struct {
		limit int64
		want  error
	}{"small": {1 << 19, securefs.ErrTooLarge}, "large": {1 << 21, nil}} {
		into := filepath.Join(dir, name)
		fstest.Git(t, into, "init", "-q", "--bare")
		if err := download(t.Context(), git.Runner{Dir: into}, source, "", c.limit); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
