package mcpserver

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/beneath/beneath/skills"
)

// pagesLast is how long later pages come from the search of the first.
const pagesLast = time.Minute

// A search is what is kept of the catalog's latest, for the pages that follow.
type search struct {
	at time.Time

	mu    sync.Mutex
	query string
	found []skills.Skill // nil until a query is answered
}

// searchAgain brings the catalog up to date for a request. A later page does without that,
// unless the approvals have changed.
func (s server) searchAgain(ctx context.Context, req mcp.Request) error {
	last := s.latest.Load()
	if last != nil && cursorOf(req) != "" && time.Since(last.at) < pagesLast && !s.Catalog.ApprovalsChanged() {
		return nil
	}
	if _, err := s.Catalog.Refresh(ctx); err != nil {
		return err
	}
	s.latest.Store(&search{at: time.Now()})
	return nil
}

func cursorOf(req mcp.Request) string {
	switch p := req.GetParams().(type) {
	case *params:
		return p.orEmpty().Cursor
	case *mcp.ListPromptsParams:
		if p != nil {
			return p.Cursor
		}
	case *mcp.ListResourcesParams:
		if p != nil {
			return p.Cursor
		}
	case *mcp.CallToolParamsRaw:
		var in listInput
		if p != nil && p.Name == listSkills && json.Unmarshal(p.Arguments, &in) == nil {
			return in.Cursor
		}
	}
	return ""
}

// matchingOnce returns the model's skills that match a query. No caller may change the result.
func (s server) matchingOnce(query string) ([]skills.Skill, error) {
	last := s.latest.Load()
	last.mu.Lock()
	defer last.mu.Unlock()
	if last.found == nil || last.query != query {
		found, err := matching(s.forModel(), query)
		if err != nil {
			return nil, err
		}
		last.query, last.found = query, found
	}
	return last.found, nil
}

// after returns the sorted items after cursor. A cursor is the last key that was sent,
// so it stays right when items come and go.
func after[T any](items []T, key func(T) string, cursor string) ([]T, error) {
	if cursor == "" {
		return items, nil
	}
	decoded, _ := base64.RawURLEncoding.DecodeString(cursor)
	last, ok := strings.CutPrefix(string(decoded), mark)
	if !ok {
		return nil, fmt.Errorf("the cursor is not one of ours: %w", fs.ErrInvalid)
	}
	return items[sort.Search(len(items), func(i int) bool { return key(items[i]) > last }):], nil
}

// page returns the first items after cursor.
func page[T any](items []T, key func(T) string, cursor string) (_ []T, next string, err error) {
	if items, err = after(items, key, cursor); err != nil {
		return nil, "", err
	}
	if len(items) > pageSize {
		items = items[:pageSize]
		next = cursorAfter(key(items[pageSize-1]))
	}
	return items, next, nil
}

const mark = "after:"

func cursorAfter(key string) string { return base64.RawURLEncoding.EncodeToString([]byte(mark + key)) }
