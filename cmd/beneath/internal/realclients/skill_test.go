//go:build clients && linux

package realclients

import (
	"fmt"
	"path"
)

// The markers of a skill's parts. None is a part of another, nor of a name.

func descriptionOf(name string) string { return "description(" + name + ")" }
func bodyOf(name string) string        { return "body(" + name + ")" }

// skill returns the entry of a SKILL.md that is named after its folder and holds both markers.
func skill(folder string) string {
	name := path.Base(folder)
	return skillWith(folder, "description: "+descriptionOf(name), bodyOf(name))
}

func skillWith(folder, frontmatter, body string) string {
	return fmt.Sprintf("%s/SKILL.md=---\nname: %s\n%s\n---\n%s\n", folder, path.Base(folder), frontmatter, body)
}

// projectSkill returns the folder of a skill at the clone's top.
func (w *world) projectSkill(name string) string { return path.Join("clone", w.skillsDirs[0], name) }
