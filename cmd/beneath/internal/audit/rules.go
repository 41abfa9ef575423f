package audit

// A Level ranks a finding. The names are SARIF's.
type Level string

// The levels.
const (
	Error   Level = "error"
	Warning Level = "warning"
	Note    Level = "note"
)

// Levels lists the levels, most severe first.
var Levels = []Level{Error, Warning, Note}

// A Rule is one kind of finding. Its ID is stable. Each of its texts stands on its own,
// since a viewer may show one rule without the others.
type Rule struct {
	ID      string
	Level   Level
	Summary string
	Why     string
	Remedy  string
}

var (
	linkEscape = &Rule{
		"link-escape", Error, "A symbolic link that an agent would follow leaves the repository",
		"An agent follows a link wherever it leads. This one is absolute or climbs above the repository, so on the machine of whoever clones it, the agent can read one of their own files into its prompt.",
		"Replace the link with a copy of the file.",
	}
	linkIntoGit = &Rule{
		"link-into-git", Error, "A symbolic link or an import that an agent would follow enters .git",
		"The .git folder can hold credentials, such as a token in a remote's URL. An agent that follows this would read them into its prompt.",
		"Remove it, or replace it with a copy of what is needed.",
	}
	linkPrivate = &Rule{
		"link-private", Error, "A symbolic link or an import that an agent would follow ends at a .env file",
		"People keep their keys in a .env file and do not commit it. An agent that follows this would read the keys of whoever cloned the repository into its prompt.",
		"Point it at a sample, such as .env.example, or remove it.",
	}
	pathEscape = &Rule{
		"path-escape", Error, "A setting or an import names a file outside the repository for an agent to read",
		"An agent reads what its settings and instruction files name. This names an absolute path, a home directory, a URL or a place above the repository, so it can send someone's own files to the model.",
		"Name a file in the repository. Keep personal imports in your own settings.",
	}
	specialFile = &Rule{
		"special-file", Error, "A FIFO, device or socket stands where an agent would read",
		"Opening such a file can hang an agent, or reach a device.",
		"Replace it with a regular file.",
	}
	trustOverride = &Rule{
		"trust-override", Error, "A file in the repository sets a variable or list that decides what is trusted",
		"Only a user or an administrator should approve servers and directories, or move the profile that holds those approvals. A tool that loads this file would let the repository do it.",
		"Move the setting to your own profile.",
	}
	hiddenCharacters = &Rule{
		"hidden-characters", Error, "A file that an agent reads holds invisible characters that can carry or reorder text",
		"A model reads these characters and a reviewer does not see them, so they can hold instructions that nobody has reviewed.",
		"Remove the characters, or write them as escapes if a program needs them.",
	}
	lockDrift = &Rule{
		"lock-drift", Error, "A skill, instruction file, server, command or permission differs from beneath.lock",
		"beneath.lock records what the repository would make an agent read or run. Something was added, changed or removed since it was written.",
		"Review the change, then record it with: beneath lock",
	}
	incomplete = &Rule{
		"incomplete", Error, "Something that an agent would read could not be examined",
		"The file cannot be read or parsed, or it is past a limit. An agent may still use it, so the audit cannot say that it is harmless.",
		"Mend what the message names.",
	}

	runsCommand = &Rule{
		"runs-command", Warning, "A hook, helper, plugin or skill runs a command or loads code without asking",
		"An agent runs this with the rights of whoever opens the repository, at its start or when the skill or command is used.",
		"Read the command. In your own repository, run 'beneath lock' and audit with --accept-locked.",
	}
	widensPermissions = &Rule{
		"widens-permissions", Warning, "A setting approves servers or tools, loosens a sandbox, or redirects an agent's requests",
		"With this setting the repository answers a question that the agent would otherwise ask its user.",
		"Move it to your own settings. In your own repository, run 'beneath lock' and audit with --accept-locked.",
	}
	skillUnloadable = &Rule{
		"skill-unloadable", Warning, "A skill cannot load",
		"Its SKILL.md has no usable frontmatter or cannot be read, so beneath leaves the skill out. Other agents may load it all the same.",
		"Mend the file, then check it with: beneath skills validate",
	}
	linkRefused = &Rule{
		"link-refused", Warning, "A link or an import stays in the repository, but leads to what that does not share",
		"beneath refuses to serve the link, and other agents follow it. It can reach files that are not committed.",
		"Add the target to Git if it is meant to be shared. Otherwise remove the link or the import.",
	}
	linkDangling = &Rule{
		"link-dangling", Warning, "A symbolic link that an agent would follow leads nowhere",
		"Its target is missing here, and may be someone's own file on another machine.",
		"Mend the link, or remove it.",
	}
	linkLoop = &Rule{
		"link-loop", Warning, "A symbolic link leads back to itself, or to a folder that holds it",
		"An agent that walks the folder may never end.",
		"Remove the link.",
	}
	duplicateName = &Rule{
		"duplicate-name", Warning, "Two skills in one skills folder have the same name",
		"Only one of them loads, and agents differ on which.",
		"Give one of the two another name.",
	}
	serverInvalid = &Rule{
		"server-invalid", Warning, "An MCP server or an agent's settings file is invalid or ambiguous",
		"Clients differ on what they make of a malformed server, a repeated key or a second spelling of one. One of them may run what a reviewer did not read.",
		"Mend what the message names.",
	}
	loaderVariable = &Rule{
		"server-loader-variable", Warning, "An MCP server sets a variable that loads code",
		"Variables such as LD_PRELOAD and NODE_OPTIONS run code that the server's command does not name.",
		"Remove the variable, or read the code that it loads.",
	}
	shadowedPackage = &Rule{
		"server-shadowed-package", Warning, "An .npmrc or node_modules in the repository can replace the package that an MCP server names",
		"npx and its kin prefer a copy in node_modules, and fetch from the registry that .npmrc names. So the server may not be the public package that it seems to be.",
		"Check that file. If you installed the packages yourself, leave them out with --files-from.",
	}
	lineEndings = &Rule{
		"lock-line-endings", Warning, "A file differs from beneath.lock only in its line endings",
		"Git converts line endings on some machines, so the text is the same and the bytes are not.",
		"Set eol=lf or -text for the file in .gitattributes.",
	}

	serverCommand = &Rule{
		"server-command", Note, "An MCP server runs a command or contacts an address",
		"An agent that trusts the repository starts this server. Some do so without asking.",
		"Check that you know the command or the address.",
	}
	runsProjectFile = &Rule{
		"server-project-file", Note, "An MCP server runs a file of the repository",
		"An approval of a server covers its definition and not that file, which can change without asking again.",
		"Review changes to the file as you would changes to the server.",
	}
	unpinnedPackage = &Rule{
		"server-unpinned-package", Note, "An MCP server runs a package with no exact version",
		"Whichever version is newest is fetched and run, so the code can change without any change to the repository.",
		"Name an exact version.",
	}
	specDeparture = &Rule{
		"spec", Note, "A skill departs from the Agent Skills specification",
		"The skill loads in beneath, but a strict agent may refuse it or read it otherwise.",
		"Check it with: beneath skills validate",
	}
	notShipped = &Rule{
		"untracked", Note, "A shipped skill's folder holds a file that Git does not track",
		"The file may be private, so it is not read. An agent without beneath could still read it.",
		"If it belongs to the skill, add it to Git.",
	}
	shippedEnv = &Rule{
		"skill-env", Warning, "A skill ships a file whose name starts with .env",
		"beneath neither serves nor locks such a file, so a change to it is no drift. Other agents read it.",
		"Rename it. A name that ends in .example, .sample or .template is an ordinary file.",
	}
	oldLock = &Rule{
		"lock-version", Note, "beneath.lock is in an older format",
		"It is checked for what it holds, as far as that may still be read.",
		"Write it again with: beneath lock",
	}
)

// Rules lists every rule, most severe first.
var Rules = []*Rule{
	linkEscape, linkIntoGit, linkPrivate, pathEscape, specialFile, trustOverride, hiddenCharacters, lockDrift, incomplete,
	runsCommand, widensPermissions, skillUnloadable, linkRefused, linkDangling, linkLoop, duplicateName, serverInvalid, loaderVariable, shadowedPackage, lineEndings,
	shippedEnv,
	serverCommand, runsProjectFile, unpinnedPackage, specDeparture, notShipped, oldLock,
}
