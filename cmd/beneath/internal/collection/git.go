package collection

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/beneath/beneath/cmd/beneath/internal/git"
	"github.com/beneath/beneath/internal/budget"
)

// A blob is one entry of a commit.
type blob struct {
	name, mode, id string
	size           int64
}

const (
	modeLink       = "120000"
	modeExecutable = "100755"
	modeSubmodule  = "160000"
	maxLinkText    = 4096
)

// fetchGit copies the files of one commit, and returns its name.
//
// Invariant: nothing is checked out, so no hook, filter, attribute or submodule of the source acts.
// The URL and the ref follow "--", and no transport that runs a command is allowed.
func fetchGit(ctx context.Context, url, ref string, b *builder, dir string) (string, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	g := git.Runner{Dir: dir, Options: []string{"--git-dir=" + dir}, Env: []string{"GIT_ALLOW_PROTOCOL=https:http:ssh:git:file"}, Attended: true}
	if err := g.Do(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return "", err
	}
	if err := download(ctx, g, url, ref, maxDownload); err != nil {
		return "", err
	}
	commit, err := g.Run(ctx, "rev-parse", "--verify", "FETCH_HEAD^{commit}")
	if err != nil {
		return "", err
	}
	blobs, err := listBlobs(ctx, g, commit, b)
	if err != nil {
		return "", err
	}
	var ids strings.Builder
	for _, e := range blobs {
		ids.WriteString(e.id + "\n")
	}
	r, w := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		w.CloseWithError(g.Pipe(ctx, strings.NewReader(ids.String()), w, "cat-file", "--batch"))
	}()
	err = copyBlobs(bufio.NewReader(r), blobs, b)
	_ = r.Close() // which cannot fail, and ends a git that is still writing
	<-ended
	return commit, err
}

// maxDownload leaves room for what Git adds to the largest collection.
const maxDownload = maxSize + maxSize/8

// download fetches one commit as a single pack. Git has no limit of its own on that, so it is stopped once the pack is too large.
func download(ctx context.Context, g git.Runner, url, ref string, limit int64) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	packs := filepath.Join(g.Dir, "objects", "pack")
	check := func() {
		if sizeOf(packs) > limit {
			cancel(budget.Exceeded("the download", limit, "bytes"))
		}
	}
	go func() {
		for ctx.Err() == nil {
			check()
			time.Sleep(50 * time.Millisecond)
		}
	}()
	g.Options = append(slices.Clone(g.Options), "-c", "fetch.unpackLimit=1", "-c", "transfer.unpackLimit=1")
	err := g.Do(ctx, "fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", url, cmp.Or(ref, "HEAD"))
	check()
	if err == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errors.New(strings.ReplaceAll(err.Error(), url, Source{At: url}.String()))
}

func sizeOf(dir string) (size int64) {
	entries, _ := os.ReadDir(dir) // git renames files meanwhile
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

func listBlobs(ctx context.Context, g git.Runner, commit string, b *builder) (blobs []blob, _ error) {
	listing, err := g.Run(ctx, "ls-tree", "-r", "-l", "-z", commit)
	if err != nil {
		return nil, err
	}
	for _, line := range git.Fields(listing) {
		about, name, _ := strings.Cut(line, "\t")
		words := strings.Fields(about) // mode, type, name and size
		if len(words) != 4 || !git.IsID(words[2]) {
			return nil, errors.New("git ls-tree has printed a line that is not understood")
		}
		size, _ := strconv.ParseInt(words[3], 10, 64) // a submodule has none
		switch {
		case words[0] == modeSubmodule:
			b.leaveOut(name, "is a submodule")
		case words[0] == modeLink && size > maxLinkText:
			b.leaveOut(name, "is a link that is too long")
		case b.takes(name):
			if err := b.count(size); err != nil {
				return nil, err
			}
			blobs = append(blobs, blob{name, words[0], words[2], size})
		}
	}
	return blobs, nil
}

// copyBlobs reads the output of "git cat-file --batch".
func copyBlobs(r *bufio.Reader, blobs []blob, b *builder) error {
	for _, e := range blobs {
		head, err := r.ReadString('\n')
		if err == nil && head != fmt.Sprintf("%s blob %d\n", e.id, e.size) {
			err = fmt.Errorf("the commit lacks the object %s", e.id)
		}
		if err != nil {
			return err
		}
		if e.mode == modeLink {
			target := make([]byte, e.size)
			if _, err = io.ReadFull(r, target); err == nil {
				err = b.link(e.name, string(target))
			}
		} else {
			err = b.file(e.name, e.mode == modeExecutable, e.size, r)
		}
		if err != nil {
			return err
		}
		if _, err := r.Discard(len("\n")); err != nil {
			return err
		}
	}
	return nil
}
