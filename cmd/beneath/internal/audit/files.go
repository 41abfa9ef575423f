package audit

import (
	"cmp"
	"math"
	"path/filepath"

	"github.com/beneath/beneath/cmd/beneath/internal/audit/internal/dialect"
	"github.com/beneath/beneath/internal/budget"
	"github.com/beneath/beneath/internal/clients"
	"github.com/beneath/beneath/internal/gate"
	"github.com/beneath/beneath/internal/paths"
	"github.com/beneath/beneath/internal/text"
)

// An origin is how a client came to a file, which decides what the paths in it mean.
type origin struct {
	entry    string // the file's own name, in a real folder; it may be a link
	project  string // the real folder of the project or plugin
	folder   string // that holds the entry, by the client's route
	named    bool   // another file named it
	chosenBy string // that file, or the mark of the plugin that holds it, or ""
	private  bool   // it could be any private text, so little of it is quoted and nothing is locked
}

// A parsedFile is a real file, read as one dialect.
type parsedFile struct {
	path    string
	dialect clients.Dialect
}

// An examination is done once.
type examination struct {
	parsedFile
	origin
}

// begins reports whether this examination is new, and paid for.
func (a *auditor) begins(file parsedFile, from origin) bool {
	const record = 128 // in bytes of names
	if a.examined[examination{file, from}] {
		return false
	}
	a.examined[examination{file, from}] = true
	return a.spend(from.entry, record+len(from.entry)+len(from.folder))
}

// examineFile deals with one of a client's files, at the end of a sound route.
func (a *auditor) examineFile(route paths.Route, d clients.Dialect, from origin) {
	file := parsedFile{route.Real, d}
	if !route.Kind.IsRegular() || !a.isTracked(route.Real) || !a.begins(file, from) {
		return
	}
	if a.fetchesPrivate(route, from) {
		return
	}
	isServers := d == clients.Servers || d == clients.EditorServers
	if d == clients.TrustStore {
		a.report(trustOverride, from.entry, "is a trust store, which belongs in the user's home")
		return
	}
	if isServers && !a.checkServerFile(from.entry, route, d) {
		return
	}
	// A file that a client reads by its name is text, whatever it holds.
	a.markdown[route.Real] = a.markdown[route.Real] || !from.named
	it, err := a.inspect(route.Real, math.MaxInt64)
	if err != nil {
		a.unexamined(from.entry, err)
		return
	}
	if _, ok := a.scan(it); !ok {
		return
	}
	if d.IsPrompt() || d == clients.Code {
		from.private = !a.lockText(route, d, from)
	}
	if d != clients.Text && d != clients.Code {
		a.takeFacts(file, from)
	}
}

// lockText records a prompt or a program. Its digest is kept only if the gate would serve
// it. Behind a link or an import it must be Markdown, or each edit to package.json would be drift.
func (a *auditor) lockText(route paths.Route, d clients.Dialect, from origin) (hashed bool) {
	importer := ""
	if from.named {
		importer = from.chosenBy
	}
	it, err := a.op.Instruction(a.top, route, importer)
	var locked LockedFile
	byOwnName := !from.named && len(route.Links) == 0
	if err == nil && (byOwnName || gate.IsMarkdown(route.Real)) {
		sum, _ := a.scan(it) // it has been hashed once already
		locked = LockedFile{sum.Size, sum.Digest}
	}
	if locked.Digest != "" {
		a.lock.Instructions[a.rel(route.Real)] = locked
	}
	if d == clients.Code {
		was := a.locked.Instructions[a.rel(route.Real)].Digest
		same := locked.Digest != "" && a.AcceptLocked && was != "" && (was == locked.Digest || a.differsInEndings(route.Real, was))
		a.add(Finding{Rule: runsCommand, Path: route.Real, Message: "is code that the client loads and runs", Accepted: same})
	} else if locked.Digest != "" || !from.named {
		a.prompts[route.Real] = true
	}
	return locked.Digest != ""
}

// examineDotenv reads a .env for the variables that steer a client, and for nothing else.
func (a *auditor) examineDotenv(route paths.Route, d clients.Dialect, from origin) {
	_, err := a.op.Inspect(a.top, route)
	if err == nil && !a.op.Fetches(a.top, route, from.chosenBy) && a.begins(parsedFile{route.Real, d}, from) {
		a.takeFacts(parsedFile{route.Real, d}, from)
	}
}

// parse reads a file once, however many routes lead to it.
func (a *auditor) parse(file parsedFile) ([]dialect.Fact, error) {
	return a.facts.Do(file, func() ([]dialect.Fact, error) {
		raw, err := a.read(file.path, dialect.MaxSize(file.dialect))
		if err != nil {
			return nil, err
		}
		return dialect.Examine(file.dialect, raw, func(size int) error { return a.op.Spend(budget.Settings, size) })
	})
}

// takeFacts turns what a file says into findings.
func (a *auditor) takeFacts(file parsedFile, from origin) {
	facts, err := a.parse(file)
	if err != nil {
		a.unexamined(from.entry, err)
	}
	const frame = 256 // about what a fact and its finding take, in bytes
	for _, f := range facts {
		if err := a.op.Spend(budget.Settings, frame+len(f.Says)); err != nil {
			a.unexamined(from.entry, err)
			return
		}
		if from.private && f.Effect != dialect.Serves {
			f.Digest = ""
		}
		switch f.Effect {
		case dialect.Hooks:
			a.hooks[recordIn{file.path, Record{f.Key, f.Digest}}] = true
			a.state(runsCommand, file.path, f)
		case dialect.Runs:
			a.state(runsCommand, file.path, f)
		case dialect.Widens:
			a.state(widensPermissions, file.path, f)
		case dialect.Overrides:
			a.add(Finding{Rule: trustOverride, Path: from.entry, Line: f.Line, Message: text.Sprintf("sets %s, which only the user or an administrator should", f.Key)})
		case dialect.Ambiguous:
			a.add(Finding{Rule: serverInvalid, Path: file.path, Line: f.Line, Message: f.Key + " " + f.Says})
		case dialect.Serves:
			a.checkServer(file, from, f)
		case dialect.Names:
			a.checkReference(file.path, from, f)
		}
	}
}

// A recordIn is a hook or a server of one file.
type recordIn struct {
	file string
	Record
}

// state records a command or a permission in the lock, and reports it.
func (a *auditor) state(rule *Rule, file string, f dialect.Fact) {
	record, accepted := Record{f.Key, f.Digest}, false
	if f.Digest != "" {
		now, was := a.lock.Commands, a.locked.Commands
		if rule == widensPermissions {
			now, was = a.lock.Permissions, a.locked.Permissions
		}
		name := a.rel(file)
		if now[name] == nil {
			now[name] = Records{}
		}
		now[name][record] = true
		accepted = a.AcceptLocked && was[name][record]
	}
	if f.Says != "" {
		a.add(Finding{Rule: rule, Path: file, Line: f.Line, Message: cmp.Or(f.Key, filepath.Base(file)) + " " + f.Says, Accepted: accepted})
	}
}
