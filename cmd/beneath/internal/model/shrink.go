package model

import (
	"path"
	"slices"
)

// Shrink takes out of w whatever it can while fails still holds.
func Shrink(w World, fails func(World) bool) World {
	try := func(smaller World) bool {
		ok := wellFormed(smaller) && fails(smaller)
		if ok {
			w = smaller
		}
		return ok
	}
	for range 2 {
		thin(&w, try, func(w *World) *[]Change { return &w.Edits })
		thin(&w, try, func(w *World) *[]Approval { return &w.Approvals })
		thin(&w, try, func(w *World) *[]Source { return &w.Hosted })
		thin(&w, try, func(w *World) *[]string { return &w.Flags })
		thin(&w, try, func(w *World) *[]string { return &w.Extra })
		if ungated := w; w.Gate {
			ungated.Gate = false
			try(ungated)
		}
		for _, p := range w.Tree.Paths() {
			if smaller := w; w.Tree[p].Kind != Absent {
				smaller.Tree = w.Tree.With(Change{Path: p})
				try(smaller)
			}
		}
	}
	return w
}

// thin tries w without each element of one of its lists.
func thin[T any](w *World, try func(World) bool, list func(*World) *[]T) {
	for i := len(*list(w)) - 1; i >= 0; i-- {
		smaller := *w
		*list(&smaller) = slices.Delete(slices.Clone(*list(w)), i, i+1)
		try(smaller)
	}
}

func wellFormed(w World) bool {
	folders := []string{Home, w.Cwd}
	for _, a := range w.Approvals {
		folders = append(folders, a.Dir)
	}
	for _, c := range w.Edits {
		folders = append(folders, path.Dir(c.Path))
	}
	return !climbsOut(w.Now()) && !slices.ContainsFunc(folders, func(dir string) bool { return w.Tree[dir].Kind != Folder })
}
