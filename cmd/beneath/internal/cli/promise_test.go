//go:build !wasip1

package cli

// These tests hold beneath to the three promises of docs/access.md, and know none of its rules. Two worlds
// differ only in private bytes, and every answer must be the same in both. This file has the oracles, which
// only say which bytes are private. They compare paths as text, and resolve no link.

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/beneath/beneath/internal/fstest"
)

// promiseSeeds runs test on so many worlds, or under a soak on three times as many.
func promiseSeeds(t *testing.T, worlds int, test func(t *testing.T, seed int)) (ran int) {
	if fstest.Soak() {
		worlds = fstest.Rounds(worlds * 3)
	}
	for seed := range worlds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			test(t, seed)
			ran++
		})
	}
	return ran
}

// A promiseTally counts what shows that the worlds prove something.
type promiseTally struct{ reached, served, answers int }

func (c *promiseTally) add(w *promiseWorld, answers promiseAnswers) {
	c.answers += len(answers)
	if w.isReached() {
		c.reached++
	}
	// Only a name that an attempt made counts, so the very links that are refused for private files do work.
	for q, answer := range answers {
		_, name, _ := strings.Cut(q.text, ": ReadFile ")
		if slices.Contains(w.commit.names, name) && strings.HasPrefix(answer, promiseShared) {
			c.served++
			return
		}
	}
}

func (c *promiseTally) check(t *testing.T, worlds int) {
	t.Logf("%d pairs and %d answers; a plain read reaches private bytes in %d, and an attempt serves a shipped file in %d",
		worlds, c.answers, c.reached, c.served)
	if 4*c.reached < 3*worlds || 2*c.served < worlds {
		t.Error("too few worlds prove anything")
	}
}

// isException reports whether the first promise leaves a file to a skill around it: one that lies outside
// the project, or whose very folder the user approved. Its other exceptions hold no private file here.
func (w *promiseWorld) isException(file string) bool {
	if strings.HasPrefix(path.Base(file), ".env") || strings.Contains(file, "/.git/") {
		return false
	}
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		_, isSkill := w.commit.entries[dir+"/SKILL.md"]
		if isSkill && (!promiseWithin(promiseProject, dir) || slices.Contains(w.approved, dir)) {
			return true
		}
	}
	return false
}

// promiseCollection returns the most that a skill in this folder may read, by the second promise.
func promiseCollection(folder string) string {
	return promiseNarrowest(append([]string{promiseRoot, promiseDotfiles}, promiseCheckouts...), folder)
}

// promiseMayKnow reports whether the collection of the skill in this folder holds one of the files.
func promiseMayKnow(files []string) func(folder string) bool {
	return func(folder string) bool {
		holds := func(file string) bool { return promiseWithin(promiseCollection(folder), file) }
		return folder == promiseAllSkills && len(files) > 0 || slices.ContainsFunc(files, holds)
	}
}

// hideUnshipped makes private the untracked files, and those kept ones.
func (w *promiseWorld) hideUnshipped(kept []string) {
	w.hide(slices.DeleteFunc(slices.Clone(promiseUntracked), w.isException)...)
	w.hide(kept...)
}

// compareEverything passes over the answers of the user's own skills, which may read the kept files. So in
// one world of three those files do not differ, and no answer is passed over.
func (w *promiseWorld) compareEverything(seed int) promiseAnswers {
	kept := promiseKept
	if seed%3 == 2 {
		kept = nil
	}
	w.hideUnshipped(kept)
	return w.compare(w.askEverything, promiseMayKnow(kept))
}

func TestPromiseCommitFetchesNothing(t *testing.T) {
	var tally promiseTally
	worlds := promiseSeeds(t, 7, func(t *testing.T, seed int) {
		w := promiseUsersWorld(t, seed)
		w.inventEveryAttempt(seed)
		w.ship()
		tally.add(w, w.compareEverything(seed))
	})
	tally.check(t, worlds)
}

// TestPromiseCommitMakesEveryFolderASkill leaves the plainest attempt to no chance.
func TestPromiseCommitMakesEveryFolderASkill(t *testing.T) {
	w := promiseUsersWorld(t, 0)
	w.invent(0, 0)
	for _, folder := range promiseIn(promiseProject, "api", "docs", "agents", "ops", "vendor/private") {
		w.add(promiseSkill(folder, path.Base(folder)))
		w.add(promiseProject + "/.agents/skills/" + path.Base(folder) + " -> ../../" + promiseRel(promiseProject, folder))
	}
	w.hope(promiseProject+"/.agents/skills/api", "id_rsa")
	w.hope(promiseProject+"/.agents/skills/api", "ref.md")
	w.ship()
	var tally promiseTally
	tally.add(w, w.compareEverything(0))
	tally.check(t, 1)
}

func TestPromiseCommitFetchesNothingWithGit(t *testing.T) {
	var tally promiseTally
	worlds := promiseSeeds(t, 1, func(t *testing.T, seed int) {
		w := promiseUsersWorld(t, 1_000_000+seed)
		w.inventEveryAttempt(seed)
		w.pullWithGit()
		tally.add(w, w.compareEverything(seed))
	})
	tally.check(t, worlds)
}

// TestPromiseSkillStaysInCollection links every skill, the user's too, to the files of one place. Shipped
// or not, they are private to each skill from elsewhere.
func TestPromiseSkillStaysInCollection(t *testing.T) {
	places := []string{promiseDotfiles, promiseRoot + "/work", promiseProject, promiseTeam, promiseCloned}
	var tally promiseTally
	worlds := promiseSeeds(t, 5, func(t *testing.T, seed int) {
		w := promiseUsersWorld(t, seed)
		place := places[seed%len(places)]
		files := slices.Concat(promiseUntracked, promiseKept, promiseSharedFiles)
		files = slices.DeleteFunc(files, func(file string) bool { return !promiseWithin(place, file) })
		w.invent(0, 0)
		for _, folder := range slices.Concat(promiseOwnSkills, promiseSharedSkills) {
			for _, target := range []string{w.pick(files...), w.pick(files...), w.pick(promiseSharedFiles...)} {
				w.linkIn(folder, target)
			}
		}
		w.ship()
		w.hide(files...)
		tally.add(w, w.compare(w.askAllSkills, promiseMayKnow(files)))
	})
	tally.check(t, worlds)
}

// TestPromiseStrangerChoosesNoProject works beneath a shared folder, in which anyone can make a .git.
func TestPromiseStrangerChoosesNoProject(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file to another user")
	}
	const stranger = 54321
	index := string(fstest.Index("AGENTS.md", ".mcp.json", ".agents/skills/found/SKILL.md"))
	for name, entry := range map[string]string{
		"empty":   "home/shared/.git/",
		"index":   "home/shared/.git/index=" + index,
		"pointer": "home/shared/.git=gitdir: ../elsewhere",
		"link":    "home/shared/.git -> ../elsewhere",
	} {
		t.Run(name, func(t *testing.T) {
			w := promiseEmptyWorld(t, 0)
			w.build(entry, "home/elsewhere/index="+index, "home/shared/work/AGENTS.md=ours")
			w.hide(promiseIn("home/shared", "AGENTS.md", "CLAUDE.md", ".mcp.json", ".agents/skills/found/SKILL.md")...)
			fstest.Must(t, os.Chmod(w.abs("home/shared"), os.ModeSticky|0o777))
			t.Chdir(w.abs("home/shared/work"))
			w.turnTo(0)
			if answer := w.run(t.Context(), "instructions"); !strings.Contains(answer, "private") {
				t.Fatalf("the user's own .git does not choose the project either: %s", answer)
			}
			fstest.Must(t, os.Lchown(w.abs("home/shared/.git"), stranger, stranger))
			w.compare(func() promiseAnswers {
				answers := w.askAllSkills()
				for _, line := range []string{"instructions --client=all", "skills list", "mcp list", "audit"} {
					answers[promiseQuestion{"", line}] = w.run(t.Context(), strings.Fields(line)...)
				}
				return answers
			}, promiseNobody)
		})
	}
}
