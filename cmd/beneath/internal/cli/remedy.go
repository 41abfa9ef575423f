package cli

import (
	"errors"
	"io/fs"

	"github.com/beneath/beneath/internal/state"
	"github.com/beneath/beneath/internal/text"
	"github.com/beneath/beneath/skills"
	"github.com/beneath/beneath/trust"
)

func skillDiagnostic(d skills.Diagnostic) diagnostic {
	return diagnostic{
		Code: string(d.Code), Severity: string(d.Severity), Path: d.Path, Message: d.Message, Target: d.Target,
		remedy: remedy(d),
	}
}

const mendAndValidate = "Mend the file, then check with: beneath skills validate "

// remedy says what would mend d. It never suggests approving the target of an
// outside link: that is how a repository would ask for ~/.ssh.
func remedy(d skills.Diagnostic) string {
	switch d.Code {
	case skills.CodeNeedsApproval:
		return "To approve it: beneath skills trust add " + text.Quote(d.Target)
	case skills.CodeChanged:
		if errors.Is(trust.CheckDir(d.Target, ""), trust.ErrNotCanonical) {
			return "If you expect that, drop the pin: beneath skills trust revoke " + text.Quote(d.Target)
		}
		return "To see the changes and approve them: beneath skills trust add --pin " + text.Quote(d.Target)
	case skills.CodeStaleApproval:
		return "To remove it: beneath skills trust revoke " + text.Quote(d.Path)
	case skills.CodeStore:
		if clearWouldHelp(d.Path) {
			return "Mend the file, or start again with: beneath skills trust clear"
		}
	case skills.CodeConfig:
		return "Mend it, then check with: beneath doctor"
	case skills.CodeOutside:
		if d.Path == d.Target || d.Target == "" {
			return "" // no link is to blame
		}
		return "Remove the link. If you made it and trust where it leads, see: beneath skills trust --help"
	case skills.CodeDangling, skills.CodeLoop:
		return "Mend the link, or remove it."
	case skills.CodeShadowed:
		return "Give one of the two another name."
	case skills.CodeInvalid, skills.CodeRepaired, skills.CodeHiddenText, skills.CodeName, skills.CodeField, skills.CodeFileName:
		return mendAndValidate + text.Quote(d.Path)
	}
	return ""
}

// clearWouldHelp reports whether path is the store in use, and its content is damaged.
// Clearing mends nothing else, and would destroy approvals that are still whole.
func clearWouldHelp(path string) bool {
	store, err := trust.NewStore(trust.Options{})
	if err != nil || store.Path() != path {
		return false
	}
	_, err = store.Entries()
	return !errors.Is(err, fs.ErrPermission) && !errors.Is(err, state.ErrNewer) && state.Replaceable(path)
}
