package model

import (
	"regexp"
	"strings"
)

// Each file holds a mark that no other file has, so any text that quotes a
// file says which.
var markPattern = regexp.MustCompile(`text\d{3}`)

// Marks returns the marks in text.
func Marks(text string) []string { return markPattern.FindAllString(text, -1) }

// SkillText is a valid SKILL.md whose description is mark. name may be empty.
func SkillText(name, mark string) string {
	if name != "" {
		name = "name: " + name + "\n"
	}
	return "---\n" + name + "description: " + mark + "\n---\n"
}

const userOnlyKey = "disable-model-invocation"

// userOnly marks a SkillText as one that the model may not invoke.
func userOnly(text string) string {
	return strings.Replace(text, "\ndescription: ", "\n"+userOnlyKey+": true\ndescription: ", 1)
}

const indexHead = "index\n"

// IndexText stands for a Git index that lists names.
func IndexText(names ...string) string { return indexHead + strings.Join(names, "\n") }

// IndexNames returns what data lists, if it is an IndexText.
func IndexNames(data string) (names []string, ok bool) {
	list, ok := strings.CutPrefix(data, indexHead)
	if !ok {
		return nil, false
	}
	return strings.Fields(list), true
}

// ServerText is a server file with one valid server, named mark.
func ServerText(mark string) string {
	return `{"mcpServers": {"` + mark + `": {"command": "` + mark + `"}}}`
}

// OtherJSON reads as a map of servers, of which none is valid.
func OtherJSON(mark string) string { return `{"` + mark + `": {"token": "` + mark + `"}}` }

// ServerIn returns the name of the valid server in data, if it has one.
func ServerIn(data string) (name string, ok bool) {
	name = markPattern.FindString(data)
	return name, data == ServerText(name)
}

// field returns a value from the frontmatter of a SkillText.
func field(data, key string) string {
	_, rest, _ := strings.Cut(data, "\n"+key+": ")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}
