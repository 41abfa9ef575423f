// Package gate decides on, and opens, whatever a repository controls. It parses nothing that it
// opens. The rules are in docs/access.md.
//
// Every read takes the same three steps.
//
//  1. A path is resolved to a route: where it ends, and each link on the way. A route is only a
//     hint, since the tree can change at any moment.
//  2. [decision.decide] judges the route for one purpose, and gives a grant or a refusal. It opens
//     nothing. decide.go, rules.go, shipped.go and pins.go are all of it.
//  3. open.go has the route's end opened from the grant's anchor, a directory that the user chose,
//     following no link. Type, size and pin are checked on that descriptor.
//
// So the file that opens is at the very path that was judged. A stale hint can make a read fail,
// but cannot move it.
//
// # The order of the rules
//
// A rule judges the folder in which a route ends. "You" is the user.
//
// The first rule that refuses names the refusal, in the order 1, 3, 4, 2, 5, 6. So a route can need one approval and
// then another. A broken pin is named before an approval, which would not lift it.
//
// # Checkouts
//
// Anyone can make a .git in a shared folder such as /tmp. So one marks the project only if it belongs to you, to root
// or to the owner of the working directory. Elsewhere it must belong to you, to root or to the owner of its folder.
// Windows has no such check.
//
// If the index:
//   - is missing: nothing is shipped, and everything is untracked.
//   - cannot be read, has over 512 MiB, or lies in a folder that a .git file names in vain: nothing is shipped, and
//     nothing is untracked.
//   - is locked, and the next one is not yet written, as during a pull: nothing is untracked, since Git writes the
//     files first.
//   - marks a file skip-worktree, as a sparse checkout does: that file is neither, since Git did not write it.
//   - lists a name in another spelling, or as a folder where there is a file, or the reverse: that file is neither.
//
// A folder is shipped if a file in it is. A checkout inside another ships its files to the outer one only as a
// submodule. Git must have made that submodule, or the outer index must name the commit that is checked out there. So
// no commit reaches into a private clone that you keep in the project, beyond the own folder of a skill there.
//
// A pull also writes into such a clone. So a file is untracked only if no checkout around it lists it, and a link or
// a SKILL.md speaks for the outermost one that does. What that checkout lists is shipped to it.
//
// # What is never read
//
// Listings pass over .git in silence. Any other refusal gets a diagnostic. A name counts as a .env if it starts with
// .env and does not end in example, sample or template after a dot, hyphen or underscore.
//
// The path of the root's own fence does not count, so a worktree may be kept in a .git. For .env, nor does the path
// of home, or of a place that you chose by no link in a fence.
//
// Each request checks the skill's SKILL.md again. If that is now refused or is no valid skill, none of its files is
// served.
//
// # Roots
//
// A root or extra directory is a place that you chose, unless one of these is true:
//
//   - Its route follows a link in a fence, and does not end strictly beneath that fence. The exempt link of rule 3 is
//     the first one that leads to a default user root itself, also if --root names that root.
//   - It is itself a link, has no fence, and leads to /, home or a parent of home. Such a root is not searched at
//     all.
//   - It has a fence, and ends outside the fence.
//
// Such a root is still searched if it ends in some other place that you chose. A fence is held to the first condition
// too.
//
// For rule 5, you chose a root only if each link on its route lies in no fence, or is untracked. With --client, the
// default roots still count, though they are not searched.
//
// If a host names a root with a fence and a project's scope, that fence is a project for rules 4 and 5.
//
// A search may follow a link to any folder that rule 2 allows. From a fenced root, it lists the top of the project or
// of a root's fence only if you approved that very folder, or named it as a root by a path with no link in a fence.
//
// # The fence of a --root
//
// A path given to --root or validate gets its fence from the first of these that applies:
//
//   - The first link on its route that lies in a checkout or in the project. The fence is the nearest checkout that
//     holds the link, or else the project.
//   - The nearest checkout that holds the end of the route, or is that end.
//   - If the route ends in a project that is no checkout, that end itself.
//
// If a later link on the route, or the folder that holds its end, lies in a checkout within that fence, the fence
// narrows to that checkout. So skills -> vendor/clone/skills is fenced by the clone, and skills -> vendor/clone is
// not.
//
// Each refresh works the fence out again, and may add or narrow it. It never moves: if you point your own link at
// another checkout, restart serve. If that fence or the project has become a link, its roots are not searched.
//
// Its scope is user. But under --gate-project, a root whose route touches the project has the scope project.
//
// validate searches only its path, and the usual roots still count as chosen. In a project that is no checkout, a
// path that holds one of the project's roots, or lies in one, is fenced by the project.
//
// # Installed plugins
//
// Only your own files can name a plugin's folder. Its manifest may choose roots within that folder, by paths that do
// not climb out of it.
//
//   - A plugin that the client has copied into its own folder is fenced by that copy. The whole copy is its skills'
//     collection, even if it lies in a checkout.
//   - Any other is loaded in place. It is fenced as a --root of its folder would be, or else by that folder. If it
//     lies in the project, --gate-project gates it. In a checkout, that checkout is its skills' collection.
//   - A plugin that is loaded in place keeps the name that you installed it under, and its roots are no exception to
//     rule 5. A root that is or holds a fence is searched only once you approve exactly that folder.
//
// A manifest is read within its fence, and a project's settings within the project. Pins do not apply to these files.
//
// # Skills
//
// The host's own fs.FS is trusted as it is, apart from rule 1.
//
// A SKILL.md may be in any letter case, and may be a link. It must end at a file of that name if a link on the way
// leaves its fence, or if the root's entry is a link straight to the file. In a checkout, a file of that name always
// loads, since it is either shipped or an untracked skill. A file of another name, or any file at or above the
// project's top, must pass rule 5 unless no link on the way can be shipped.
//
// Each of a skill's two own folders is judged by the SKILL.md entry that lies in it. So a shipped link to your
// untracked skill does not open the link's folder. Outside the project, an own folder that is or holds the fence of a
// root is an exception only if you approved it or chose it as a root.
//
// A folder that may not be searched can still be a skill, if its SKILL.md leads to a file that may be read. Nix makes
// such folders. Names are looked up where the skill was found if that may be searched, and otherwise where its
// SKILL.md ends. A name that starts with .. always starts where that file ends. Catalog.Resources is an fs.FS, so its
// names cannot climb, and nor can a skill:// address.
//
// A name that climbs is judged by the nearest skill around its end that the search found. If there is none, any
// SKILL.md around that end refuses it, even one at the collection's top, unless it is another version of a skill in an
// installed collection. In a project that is no checkout, the top is
// a skill's own folder only if you approved it, or no link of the project's leads there. An extra directory can be a
// collection too. A skill that is the whole fence of a root has none.
//
// A refusal is needs-approval if approving one folder would help: that of a SKILL.md, the skill's own folder, or its
// collection. beneath never suggests /, home or a parent of home. Every other refusal is outside.
//
// # Gated projects
//
// --gate-project gates the project, and the fence of each root whose scope is not user, plugin or builtin. For rule
// 6, a link or a file is approved if it lies in an approved directory, or in an extra directory that no link in a
// fence leads to.
//
// An installer's link needs no approval of its own. That is a link which shows a skill under the name that it has in
// another root of the project, as .claude/skills/a -> ../../.agents/skills/a does.
//
// Folders are still searched, to tell you what waits. Those diagnostics are for you alone. They have Gated set, and
// as errors they name no path. serve only counts them.
//
// # Pins
//
//   - A route has several names: the path at which it ends, and for each link that it follows, that link's path with
//     the rest of the route after it. Each name that lies in a pinned directory must be in the pin, with the bytes
//     that are handed out. Where the rest of the route holds .., the name is not looked up in the pin.
//   - A route with a name or a link in a pinned directory must end in that directory. So a link that leaves the
//     directory is refused, and so is the directory once it or a parent has become a link.
//   - A pinned skill can climb only to a pinned file.
//   - Pins restrict every read, also under a wider approval or in a root. They do not stop the search for skills.
//   - A search enters each folder once. If a pin refuses a skill by the route that the search took, the skill is
//     changed, even if another route in that root would pass. Pin the directory again to load it.
//   - A folder that holds no pinned file is left out of listings.
//   - A pin that cannot be read refuses everything in its directory, and approves nothing.
//   - A new pin leaves out each .git and .env in the directory, and links that leave it. Its files are the same from
//     any working directory. Another spelling of .git makes a pin changed. Any other new entry that can never be
//     read, such as a FIFO, is no change.
//
// # Pinned names
//
// A skill with a name that a pin claims serves only pinned files. It does not load through a shipped link to its
// SKILL.md from a folder that is not pinned. The host's own skills keep their names.
//
// A pin of ed246b4 or earlier has no claims, and a moved skill that takes another name is a new skill. The claims are
// recorded when you pin. Pinning again adds to them, and only a revoke drops one.
//
// Each kind of name is claimed as follows:
//   - by which one of your roots supplies a skill from the directory, for any client: everywhere.
//   - plugin:name, by which a plugin that you installed does, whether it is on or off, and even if it lies in a
//     project: everywhere.
//   - by which the project's root does: in that project.
//   - the name and folder's name of each skill that a search of the directory finds: everywhere, if one of your roots
//     leads to the directory. Otherwise in the skill's project, or if it has none everywhere, apart from a plugin's
//     skills.
//
// A skill's project is the folder that has it in a root such as .agents/skills. Failing that, it is the directory's
// checkout or project, if you work in or around that, and not in home. A name that an earlier pin gave to that
// project stays the project's. So pin a project's skills from within it, or their new names are claimed everywhere.
//
// The roots that count are those that a client searches from the working directory, from a path that you type such as
// app/.claude/skills/deploy, and from the top of each project of an earlier claim.
//
// A claim in a project holds while you work in or around that project, while a search leads there, and once that
// project is gone.
//
// # Strict options
//
// Options.FSOptions hold for discovery and for every read of a skill or an instruction file. They do not cover Git's
// own files, and come too late for what DefaultOptions reads: settings, and the manifests of plugins.
//
// The options are:
//   - NoSymlinks: No link is followed beneath a root. A root or extra directory is refused if it is a link, or if its
//     route follows one in a fence.
//   - NoMountCrossing: Mounts are counted from the directory that you chose. For a project's or plugin's root that is
//     the fence.
//   - NoHardLinks, MaxFileSize: Such a file is refused, and is left out of listings.
//
// # Instructions and server files
//
// Where a route has several links, or an importing file too, each of them that is not untracked must be allowed to
// lead there. For instructions, a shipped one may also lead to Markdown in a root that is an exception to rule 5.
// Markdown is a name that ends in .md, .mdc or .markdown. An import must name a relative path within the project.
//
// Behind a link, a server file counts only if it holds a valid server. In a verified worktree, an untracked link may
// lead to one of the main checkout's own server files. A command is still approved for each worktree by itself.
//
// A server's pin is your own act, and hashes the code that would run whether or not it is tracked, as in
// node_modules. Those digests go only into your own state.
//
// # Audit and lock
//
// Every folder that holds a SKILL.md is a skill to them, whether or not a root leads to it. Outside a checkout, its
// own folder and each root that finds it count as the project's roots. For rule 5, only a client's own roots are
// exceptions, such as .cursor/skills.
//
// lock hashes the files that a skill lists. Of a shipped skill it hashes only the shipped files, and it warns of the
// rest. It does not hash what a skill reaches only by a name with ... An instruction file or a plugin's code is
// hashed if a client takes it by its own name. Behind an import it must also be Markdown, and behind a link Markdown
// or shipped.
//
// audit does not read an untracked file to which a shipped file leads. It reports the link or the import. Outside a
// checkout, it still examines and locks a valid server behind a link that the loader refuses.
package gate
