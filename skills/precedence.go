package skills

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/text"
)

// nameKey is the one Unicode form in which names are compared.
func nameKey(name string) string { return norm.NFC.String(name) }

// settle keeps one skill for each name, and sorts them by name. The records come root by
// root, highest precedence first.
func (s *snapshot) settle() {
	type contender struct {
		record
		key  string
		root int // its rank
	}
	all := make([]contender, len(s.records))
	for i, r := range s.records {
		all[i] = contender{r, nameKey(r.name), i}
		if i > 0 && r.src == all[i-1].src {
			all[i].root = all[i-1].root
		}
	}
	slices.SortStableFunc(all, func(a, b contender) int {
		if a.key != b.key {
			return strings.Compare(a.key, b.key)
		}
		aDotted, aMisnamed := a.standing()
		bDotted, bMisnamed := b.standing()
		return cmp.Or(falseFirst(aDotted, bDotted), a.root-b.root, falseFirst(aMisnamed, bMisnamed))
	})
	s.records, s.spelling = s.records[:0], map[string]string{}
	for i, c := range all {
		if i > 0 && all[i-1].key == c.key {
			winner := s.records[len(s.records)-1].File.Found
			s.notes = append(s.notes, c.note(CodeShadowed, winner, text.Sprintf("is hidden by the skill of the same name at %q", winner)))
			continue
		}
		if s.records = append(s.records, c.record); c.key != c.name {
			s.spelling[c.key] = c.name
		}
	}
	if len(s.spelling) > 0 {
		slices.SortFunc(s.records, func(a, b record) int { return strings.Compare(a.name, b.name) })
	}
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// maxAliases is how many links to one folder count, so that skills and links do not multiply.
const maxAliases = 16

// aliasesOf returns the entries that reach a real folder by a link to it, or to one above it.
func aliasesOf(folder string, links map[string][]string) (entries []string) {
	for dir := folder; dir != "" && len(links) > 0; dir = paths.Parent(dir) {
		for _, link := range links[dir][:min(len(links[dir]), maxAliases)] {
			entries = append(entries, link+folder[len(dir):])
		}
	}
	return entries
}

// standing says of the best entry that leads to the skill whether it takes a name such as
// .trash, and whether the skill calls itself otherwise than that entry, as a copy does.
func (r record) standing() (dotted, misnamed bool) {
	dotted, misnamed = true, true
	for _, entry := range append([]string{r.Entry.Found}, r.aliases...) {
		d := strings.Contains("/"+filepath.ToSlash(strings.TrimPrefix(entry, r.Root.Found)), "/.")
		m := r.Head.Name != "" && nameKey(r.Head.Name) != nameKey(filepath.Base(entry))
		if cmp.Or(falseFirst(d, dotted), falseFirst(m, misnamed)) < 0 {
			dotted, misnamed = d, m
		}
	}
	return dotted, misnamed
}

func (r record) inDotFolder() bool {
	dotted, _ := r.standing()
	return dotted
}

// index finds a skill by its name in any Unicode form.
func (s *snapshot) index(name string) (int, bool) {
	key := nameKey(name)
	return slices.BinarySearchFunc(s.records, cmp.Or(s.spelling[key], key), func(r record, name string) int { return strings.Compare(r.name, name) })
}
