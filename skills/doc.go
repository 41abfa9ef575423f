// Package skills finds and loads Agent Skills (folders with a SKILL.md) and
// reads nothing outside the directories that the user trusts, even while
// someone swaps links under it.
//
// [DefaultOptions] gives the usual roots for a working directory, [Discover]
// builds a [Catalog] from them, and [Catalog.Load] returns a skill's text. A root is a
// folder that is searched for skills, such as ~/.agents/skills. [Instructions] reads
// files such as AGENTS.md by the same rules.
//
// # The allowlist
//
// A file is read only if it lies beneath a root, an extra directory or a
// directory approved in the [trust.Store]. A link to a skill anywhere else
// becomes a [CodeNeedsApproval] diagnostic. [Catalog.Review] puts each of them to
// the user and records the answer.
//
// # Fences
//
// Project and plugin roots are someone else's choice, so each has a fence: the
// project, or the plugin's folder. Links to skills within the fence need no
// approval. A [Source] with no fence is the user's own, so make one from a path
// that may lie in a clone with [Options.Root].
//
// # A skill's files
//
// A skill reads its own folder, and the shared files of the collection around it.
// In a Git checkout, a commit cannot make it read a file that is not tracked. No
// .env and nothing in a .git is ever read. docs/access.md in the repository gives
// the rules.
//
// # What is not covered
//
// Nothing here judges whether a skill's text is benign. [Skill.Path] is for
// display: a shell or file tool that opens it follows every link again, so give
// the model [Catalog.ReadForModel] instead.
package skills
