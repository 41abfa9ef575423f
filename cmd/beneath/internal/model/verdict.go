package model

import "strings"

// A Verdict is the answer to one request.
type Verdict struct {
	Why     Why    // of the first rule that refuses
	Approve string // the folder to approve, if the refusal is needs-approval
	Passed  []Why  // how the request got past each rule that had a say
}

// OK reports whether the request is granted.
func (v Verdict) OK() bool { return v.Why == Granted }

// A Why is one side of a rule. Tests count these, to see that each has been tried.
type Why string

// The outcomes.
const (
	Granted  Why = "granted"
	Missing  Why = "refused: leads nowhere, or to the wrong type"
	Invalid  Why = "refused: no valid skill"
	UserOnly Why = "refused: a model asks a skill of the user's"
)

// The sides of the rules.
const (
	InGit  Why = "1 refuses: .git"
	InEnv  Why = "1 refuses: .env"
	Sample Why = "1 allows: a sample of a .env"

	NotChosen Why = "2 refuses: no place that you chose"
	InChosen  Why = "2 allows: a place that you chose"
	InFence   Why = "2 allows: the fence of the root"
	InHostFS  Why = "2 allows: the host's fs.FS"

	LeavesFence  Why = "3 refuses: a link leaves its fence"
	StaysInFence Why = "3 allows: a link stays in its fence"
	WholeSkill   Why = "3 allows: a link to a whole skill"

	NotTheSkills Why = "4 refuses: not in the own folder or the collection"
	TooHigh      Why = "4 refuses: climbs above the collection"
	IntoDotName  Why = "4 refuses: climbs into a name that starts with a dot"
	IntoSkill    Why = "4 refuses: climbs into a skill that cannot be loaded"
	IntoUserOnly Why = "4 refuses: a model climbs into a skill of the user's"
	InOwnFolder  Why = "4 allows: the own folder"
	InCollection Why = "4 allows: the collection"
	Climbs       Why = "4 allows: a name that climbs"

	NotShipped     Why = "5 refuses: not shipped"
	OtherCheckout  Why = "5 refuses: shipped by another checkout"
	Shipped        Why = "5 allows: shipped"
	InOwnRoot      Why = "5 allows: a root that you chose"
	OutsideProject Why = "5 allows: a skill outside the project"
	UntrackedSkill Why = "5 allows: an untracked skill"
	ApprovedSkill  Why = "5 allows: an approved skill"
	NoCheckout     Why = "5 allows: the skills and roots of a project that is no checkout"

	Gated     Why = "6 refuses: not approved"
	Approved  Why = "6 allows: approved"
	Installed Why = "6 allows: an installer's link"

	Changed     Why = "7 refuses: not the pinned bytes"
	NotInPin    Why = "7 refuses: not in the pin"
	NameClaimed Why = "7 refuses: a pinned name without a pin"
	AsPinned    Why = "7 allows: as pinned"
)

// Sides lists each Why that a request for a skill or its files can meet.
var Sides = []Why{
	Granted, Missing, Invalid, UserOnly, InGit, InEnv, Sample, NotChosen, InChosen, InFence, InHostFS,
	LeavesFence, StaysInFence, WholeSkill,
	NotTheSkills, TooHigh, IntoDotName, IntoSkill, IntoUserOnly, InOwnFolder, InCollection, Climbs,
	NotShipped, OtherCheckout, Shipped, InOwnRoot, OutsideProject, UntrackedSkill, ApprovedSkill, NoCheckout,
	Gated, Approved, Installed, Changed, NotInPin, NameClaimed, AsPinned,
}

func (w Why) refuses() bool { return strings.Contains(string(w), "refuse") }
