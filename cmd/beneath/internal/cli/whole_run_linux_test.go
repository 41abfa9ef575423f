package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/sandbox"
)

// A desk is a user's home, with the checkout "app" in it. That has one commit, and an ignored .env.
type desk struct {
	*testing.T
	dir string
}

const deskSetup = `git config --global user.name Me; git config --global user.email me@example.com; git config --global protocol.file.allow always
git init -q -b main .; printf '1\n2\n3\n4\n5\n6\n7\n8\n9\n' > a; echo b > b; printf '.env\nbuild/\n' > .gitignore; git add .; git commit -qm one
echo KEY=` + fstest.Secret + " > .env"

func newDesk(t *testing.T) desk {
	if err := sandbox.ProbeNamespaces(); err != nil {
		t.Skip(err)
	}
	d := desk{t, fstest.Tree(t, "home/app/", "home/.ssh/id="+fstest.Secret, "bin/")}
	fstest.Git(t, d.dir, "version")
	d.sh(deskSetup)
	return d
}

// command returns a script of the user's. In it, "run SCRIPT" is a confined one, whose messages go to ~/said, and
// "take" does what those say, and "reshaped" and "withdrawn" answer its questions. "is WANT COMMAND..." compares an output, in which blanks stand for line endings.
func (d desk) command(script string) *exec.Cmd {
	const helpers = `export NOT='not() { if "$@"; then echo "succeeds: $*" >&2; return 1; fi; }'; eval "$NOT"
run() { s=$1; shift; beneath run "$@" -- sh -ec "$NOT; $s" 2> ~/said || { c=$?; cat ~/said >&2; return $c; }; }
said() { grep -q -- "$1" ~/said || { cat ~/said; echo "not said: $1"; return 1; }; }
take() { said 'takes it in' && GIT_EDITOR=true sh -ec "$(grep -A1 'takes it in' ~/said | tail -1)" 2> ~/said; }
is() { want=$1; shift; got=$("$@" | xargs); [ "$got" = "$want" ] || { echo "$*: got '$got', want '$want'"; return 1; }; }
fails() { code=0; "$@" || code=$?; [ $code = 125 ] || { echo "$*: exit code $code"; return 1; }; }
reshaped() { fails beneath run --take "$@" 2> ~/said; said 'You have changed beneath/work'; beneath run --take --yes "$@"; }
withdrawn() { fails beneath run --take "$@" 2> ~/said; said 'no longer in your files'; beneath run --take --yes "$@"; }
clone() { echo ~/.deepagents/.state/beneath_clones/*/; }
`
	cmd := exec.CommandContext(d.Context(), "sh", "-ec", helpers+script)
	cmd.Dir = d.dir + "/home/app"
	cmd.Env = []string{"HOME=" + d.dir + "/home", "WORK=" + d.dir, "PATH=" + d.dir + "/bin:" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", quickExit}
	return cmd
}

func (d desk) sh(script string) {
	d.Helper()
	if out, err := d.command(script).CombinedOutput(); err != nil {
		said, _ := os.ReadFile(d.dir + "/home/said")
		d.Fatalf("%v\n%s\nlast said:\n%s", err, out, said)
	}
}

func eachAtADesk(t *testing.T, scripts map[string]string) {
	for name, script := range scripts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newDesk(t).sh(script)
		})
	}
}

func TestOnlyWhatIsTrackedGoesIn(t *testing.T) {
	eachAtADesk(t, map[string]string{
		"nothing else": `echo u > untracked; git switch -qc other; echo o > o; git add o; git commit -qm other; hidden=$(git rev-parse HEAD); git switch -q main
			echo s >> b; git stash -q; git remote add origin https://token@example.com; echo 'exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
			cat .env ~/.ssh/id untracked > /dev/null
			is ". .. .git .gitignore a b" run 'LC_ALL=C ls -a'
			is "main Me me@example.com" run 'git for-each-ref --format="%(refname:short)" refs/heads refs/stash; git remote; git config user.name; git config user.email'
			run "not git cat-file -e $hidden; test \$PWD = $PWD; git commit -q --allow-empty -m x"
			is "" run "cat $HOME/.ssh/id $HOME/app/.env $HOME/.gitconfig $(clone)record.json || true"`,
		"edits": `echo edit >> a; rm b; echo new > staged; git add staged; echo u > untracked; before=$(cksum .git/index a | xargs)
			is "M a D b A staged" run 'git status -s; git show --format= --name-status'
			is "$before" cksum .git/index a; is main git branch --format='%(refname:short)'`,
		"private edits": `git add -f .env; echo x > local; echo x > gone; echo x > .env.example; git add local gone .env.example; echo OLD > .env; git commit -qam two
			echo SECRET | tee .env local gone > /dev/null; git update-index --skip-worktree local; git rm -q --cached gone; echo y > .env.example
			is "OLD x y" run 'cat .env local .env.example; test ! -e gone'; said 'edits to .env stay out'`,
		"edits behind a .env link": `mkdir conf web; echo OLD | tee conf/one conf/two; ln -s conf/one .env.dev; git add .; git commit -qm links; ln -s ../conf/two web/.env
			echo SECRET | tee .env.dev web/.env; grep SECRET conf/one; is "OLD OLD" run 'cat conf/*'; said 'edits to conf/one, conf/two stay out'
			ln -sf a .env.dev; is OLD run 'cat .env.dev'`,
		"a file becomes a folder": `rm b; mkdir b; echo x > b/x; git add b; ln -s a l; git add l; chmod +x a; is x run 'cat b/x; test -x a -a -L l'`,
		"grants": `mkdir data; echo d > data/d; run 'cat .env data/d; echo o > out/o; not touch data/x; git add -A; git diff --cached --quiet' --read .env --read data --write out
			is o cat out/o; is "a b" run 'ls; test ! -e .env'; is main git branch --format='%(refname:short)'
			echo n > ~/notes; is n run 'cat ~/notes' --read ~/notes; is n run 'cat ../notes; echo o > ../out/o' --read ../notes --write ../out
			echo '!*.json' >> .gitignore; echo k > k.json; fails run true --read k.json; said 'could be committed'; echo k.json >> .gitignore; is k run 'cat k.json' --read k.json
			fails run true --read a; said tracked; fails run true --read .; said 'private clone'; fails run true --write .git; said in-place`,
		"a folder that is not tracked": `mkdir -p deep/er; cd deep/er; is "$PWD" run pwd`,
		"a detached HEAD":              `git switch -q --detach; run 'echo x > x'; take; is x cat x`,
		"a linked worktree":            `git worktree add -q ../side; cd ../side; echo e >> b; run 'echo x > x'; take; is "b e x" cat b x; test ! -e ../app/x`,
		"SHA-256":                      `git init -q --object-format=sha256 ../w; cd ../w; git commit -q --allow-empty -m one; run 'echo x > x'; take; is x cat x`,
		"shallow and partial clones": `echo c > b; git commit -qam two; git config uploadpack.allowFilter true
			for how in --depth=1 --filter=blob:none; do
				git clone -q $how "file://$HOME/app" ~/w$how; cd ~/w$how
				is two run 'git log --format=%s; git fsck; echo x > x'; take; git commit -q --allow-empty -m more; is "x more" run 'cat x; git log -1 --format=%s'
			done`,
		"submodules": `git init -q ../lib; (cd ../lib; echo 1 > l; git add l; git commit -qm l); git submodule -q add ../lib lib; git commit -qm sub; echo u > lib/untracked
			is "l 1" run 'ls lib; cat lib/l; git diff --quiet'; rm lib/untracked
			(cd lib; echo 2 > l; git commit -qam 2); is 1 run 'cat lib/l'; git add lib; is 2 run 'cat lib/l; echo mine > lib/l'; said 'nested repositories (lib/)'
			(cd lib; echo 3 > l; git commit -qam 3); git add lib; is mine run 'cat lib/l'; said 'not at your commit'`,
		"refusals": `git init -q ../new; (cd ../new; fails run true; said 'no commit'); mkdir ../plain; (cd ../plain; fails run true; said 'no Git checkout')
			(cd; fails run true; said 'home directory'); fails run true --name ../x; fails beneath run nobody; fails beneath run -- no-such-program
			git branch beneath; fails run true; said Rename; git branch -qd beneath
			touch .git/MERGE_HEAD; fails run true; said 'merge is under way'; rm .git/MERGE_HEAD
			(export BLOCK_NAMESPACES=1; fails run true; said recipes)`,
		"in place": `mkdir build; is "" run 'cat .env; echo x > x; not git commit -qam no' --in-place; is x cat x
			run 'git add x; git commit -qm yes' --in-place --write .git; is "yes Me" git log -1 --format='%s %an'; test ! -e ~/.deepagents/.state/beneath_clones`,
	})
}

func TestWorkComesBack(t *testing.T) {
	eachAtADesk(t, map[string]string{
		"on a branch": `before=$(cksum .git/index a; git rev-parse HEAD)
			code=0; run 'echo x >> a; git commit -qam mine; echo y > y; exit 7' || code=$?; test $code = 7
			said 'beneath/work: 2 commits, 2 files'; test "$before" = "$(cksum .git/index a; git rev-parse HEAD)"
			is y run 'cat y; echo z > z'; said 'Going on'; take; is "y z" cat y z
			echo mine > b; git commit -qam later; is mine run 'cat b; echo w > w'; is "beneath/work main" git branch --format='%(refname:short)'`,
		"with edits before and meanwhile": `sed -i s/1/one/ a; run 'sed -i s/one/ONE/ a'; sed -i s/9/nine/ a; take; is "ONE 2 3 4 5 6 7 8 nine" cat a`,
		"with edits that are committed meanwhile": `sed -i s/1/one/ a; run 'sed -i s/one/ONE/ a'; git commit -qam mine; sed -i s/9/nine/ a
			beneath run --sync 2> ~/said; take; is "ONE 2 3 4 5 6 7 8 nine" cat a; run true; not said 'Going on'`,
		"a command that has grown old":  `echo e >> b; run 'echo x > x'; git commit -qam mine; take; is "b e x" cat b x; git log | grep -q mine`,
		"edits that are withdrawn":      `echo e >> b; run 'echo x > x'; git checkout -q b; withdrawn; is "b x" cat b x; is "" git log --format=%h -S e -- b`,
		"edits that it does not touch":  `run 'echo x > x'; echo e >> b; beneath run --take; is "M b" git status -s`,
		"edits that are staged in part": `echo e >> b; run 'echo x > x'; echo staged > a; git add a; echo file > a; fails take; is staged git show :a`,
		"a branch that you have reworked": `run 'echo x > x; git add x; git commit -qm x; echo y > y'; git branch -f beneath/work beneath/work~
			beneath run --sync 2> ~/said; said 'as it stands'; beneath run --take; test -e x -a ! -e y; fails beneath run --take; run 'test ! -e y'`,
		"an edit that your Git overlooks": `git update-index --assume-unchanged b; echo mine > b; run 'echo x >> a'; echo c > c; git add c; git commit -qm c
			sed -i s/1/one/ a; beneath run --take; is mine cat b; run 'echo theirs > b'; fails beneath run --take; is mine cat b`,
		"a submodule that is replaced": `git init -q ../lib; (cd ../lib; echo 1 > l; git add l; git commit -qm l); git submodule -q add ../lib lib; git commit -qm sub
			run 'echo theirs > lib/l'; git rm -qf lib; mkdir lib; echo vendored > lib/l; git add lib; git commit -qm vendor
			is vendored run 'cat lib/l'; is theirs cat $(clone)set-aside/*/lib/l
			git reset -q --hard HEAD~; git submodule -q update --init; echo mine > lib/mine; run 'git rm -q --cached lib; rm -rf lib; ln -s a lib' --name two; fails take; is mine cat lib/mine`,
		"what is no longer ignored": `run 'mkdir build; echo o > build/o'; git rm -q .gitignore; run 'test -e build/o'; is main git branch --format='%(refname:short)'`,
		"worktrees inside": `run 'git worktree add -q -b fix /tmp/a; git worktree add -q --detach /tmp/b; git -C /tmp/b commit -q --allow-empty -m d'; said detached-
			git switch -qc fix/login; run true`,
		"an ignored file that you make later": `run 'mkdir build; echo theirs > build/x; git add -f build'; mkdir build; echo mine > build/x; fails take; is mine cat build/x`,
		"branches of all names": `git switch -qc fix; echo p > p; git add p; git commit -qm p; run true; git switch -q main; git branch -qD fix; git switch -qc fix/login
			is "fix/login one" run 'git branch --format="%(refname:short)"; git log --all --format=%s'; test ! -s ~/said`,
		"work in a submodule": `git init -q ../lib; (cd ../lib; git commit -q --allow-empty -m l); git submodule -q add ../lib lib; git commit -qm sub
			run 'cd lib; git switch -qc side; git commit -q --allow-empty -m s; git switch -q --detach HEAD~'; said 'nested repositories (lib/)'; fails beneath run --discard
			run 'git -C lib switch -q side; git commit -qam moved' ; fails beneath run --discard; beneath run --discard -y
			git submodule -q deinit lib; run 'echo x > lib/x'; said 'nested repositories (lib/)'`,
		"what Git does not show": `run 'git switch -q --detach; git commit -q --allow-empty -m d; git switch -q main; mkdir shut; echo x > shut/x; chmod 0 shut'
			said 'other branches (detached-.*what git warns of'; fails beneath run --discard; beneath run --discard --yes`,
		"an unfinished rebase": `run 'git switch -qc side; echo 1 > b; git commit -qam 1; git switch -q main; echo 2 > b; git commit -qam 2; git rebase side || true'
			said 'conflicts unresolved: b'; said 'unfinished rebase'; take; git commit -q --allow-empty -m more; is 2 run 'git cat-file -p $(git rev-parse --branches=main-*):b'`,
		"rewritten history": `run 'echo x > x'; first=$(git rev-parse beneath/work)
			run 'git reset -q --hard HEAD~; echo y > y; git add y; git commit -q --amend -m other'; said rewritten
			is $first git rev-parse beneath/work; is y git show beneath/work-2:y; take; git merge-base --is-ancestor $first~ HEAD`,
		"a branch that is checked out": `run 'echo x > x'; git worktree add -q ../side beneath/work; run 'echo y > y'; said work-2; is "" git -C ../side status -s`,
		"a branch that was moved": `run 'echo x > x'; git switch -q beneath/work; git commit -q --allow-empty -m mine; git switch -q main; run 'echo y > y'
			is mine git log -1 --format=%s beneath/work; is mine git log -1 --format=%s beneath/work-2~; is y git show beneath/work-2:y
			git branch -f beneath/work-2 main; run 'test ! -e y'; is y git show beneath/work-before:y`,
		"a branch that is changed during a run": `run 'echo g > g; git add .; git commit -qm g; echo bad > bad'; echo n > $(clone)work/n; sed -i s/settled/working/ $(clone)record.json
			git branch -f beneath/work beneath/work~; beneath run --sync 2> ~/said; said 'builds on beneath/work,'; not said bad; fails beneath run --take
			git merge -q beneath/work; take; test -e g -a -e n -a ! -e bad`,
		"a branch that is deleted after a kill": `run 'echo x > x'; sed -i s/settled/working/ $(clone)record.json; git branch -qD beneath/work
			run 'test ! -e x'; is main git branch --format='%(refname:short)'`,
		"withdrawn edits behind your rebase": `echo e >> b; run 'echo g > g'; git checkout -q b; echo c > c; git add c; git commit -qm c
			git rebase -q main beneath/work; git switch -q main; run 'echo h > h'; reshaped; is "b g h" cat b g h`,
		"a revert after your merge into the work": `echo e >> b; run 'echo x > x'; echo m > m; git add m; git commit -qam mine; git switch -q beneath/work; git merge -q --no-edit main
			git switch -q main; git rm -q m; git commit -qm less; reshaped; test -e x -a ! -e m`,
		"edits on a branch of work": `run 'echo x > x'; git switch -q beneath/work; echo e >> b; run 'echo y > y'; git checkout -q b; git switch -q main
			fails beneath run --take; git merge -q beneath/work; withdrawn; is "b x y" cat b x y`,
		"a fix on the branch that is checked out": `run 'echo x > x'; git switch -q beneath/work; echo f > f; git add f; git commit -qm fix
			run 'echo y > y'; git switch -q main; beneath run --take; is "x f y" cat x f y`,
		"work that only takes something back":   `echo debug >> b; run 'echo b > b'; echo e >> a; run 'echo x > x'; said 'Going on'; take; is "b x" cat b x`,
		"a removal of what your rebase brought": `run 'echo x > x'; echo m > m; git add m; git commit -qm m; git rebase -q main beneath/work; run 'rm m'; said 'D m'`,
		"a removal after a part that you merged": `run 'echo x > x; echo d > debug; git add .; git commit -qm x; rm debug'; git merge -q beneath/work~; git commit -q --allow-empty -m m
			git switch -q beneath/work; git merge -q --no-edit main; git switch -q main; echo m > m; git add m; git commit -qm m; reshaped; test ! -e debug`,
		"worktrees outside the clone": `run 'git worktree add -q /tmp/wt -b feature; echo w > /tmp/wt/w; git worktree add -q --detach $TMPDIR/clean; git worktree add -q ~/mine; echo t > /tmp/t
				git worktree add -q /tmp/ign; echo k > /tmp/ign/.env; mv /tmp/ign /tmp/moved'
			said 'beneath-worktrees/wt'; said 'beneath-worktrees/moved'; said 'the worktree.*/mine'; said worktrees/clean; fails beneath run --discard
			is w run 'test ! -e /tmp/t; cd .git/beneath-worktrees/wt; git status -s | grep -q w; cat w'; test ! -e $(clone)temp`,
		"what Git keeps for a worktree in /tmp": `run 'git worktree add -q --detach /tmp/d; cd /tmp/d; git commit -q --allow-empty -m d; git checkout -q --detach main
				git worktree add -q /tmp/r; cd /tmp/r; git commit -q --allow-empty -m r; echo e >> b; not git rebase -q --autostash --exec false main'
			said 'other branches (detached-'; said beneath-worktrees/r`,
		"copies of a worktree": `run 'git worktree add -q build/w; cp -r build/w /tmp/one; git worktree add -q /tmp/t; cp -r /tmp/t /tmp/two; cp -r . /tmp/all'
			not said 'worktrees/\(one\|two\|w\b\)'; run 'git -C build/w status; git -C .git/beneath-worktrees/t status'`,
		"a branch that you only look at": `run 'echo x > x'; git switch -q beneath/work; run 'echo y > y'; git switch -q main; beneath run --take; is "x y" cat x y`,
		"edits that you took off the branch": `echo e | tee -a a b > /dev/null; run 'sed -i s/1/one/ a'; git stash -q; git rebase -q --onto main beneath/work~ beneath/work
			git switch -q main; git stash pop -q; sed -i s/5/five/ a; beneath run --take --yes; is "one 2 3 4 five 6 7 8 9 e b e" cat a b`,
		"a commit of yours that was amended inside": `echo s > s; git add s; git commit -qm s; echo t > t; git add t; git commit -qm t
			run 'echo x > x; git add x; git commit -q --amend -m t'; git reset -q --hard HEAD~2; beneath run --take; test -e x -a ! -e s -a ! -e t`,
		"a name that another worktree has freed": `run 'echo x > x'; git branch -qD beneath/work; git worktree add -q ../side
			(cd ../side; run 'echo y > y'; said beneath/work-2); run 'test ! -e y'`,
		"a branch that was deleted":          `run 'echo x > x'; tip=$(git rev-parse --short=12 beneath/work); git branch -qD beneath/work; run 'test ! -e x'; said $tip`,
		"a branch that was deleted long ago": `run 'echo x > x'; git branch -qD beneath/work; git gc -q --prune=now; run 'test ! -e x; echo y > y'; take; test ! -e x`,
		"a project that is cloned anew": `git clone -q . ../copy; run 'echo x > x'; cd ..; rm -rf app; fails beneath run --discard $(basename $(clone))
			mv copy app; cd app; run 'test ! -e x'; said 'kept on beneath/work-before'; is x git show beneath/work-before:x`,
		"what stays behind": `run 'git switch -qc side; echo s > s; git add s; git commit -qm s; git switch -q main; echo t >> a; git stash -q; mkdir build; echo o > build/o; git init -q in'
			said 'other branches (side); stashes (1); nested repositories (in/); ignored files (build/)'
			mkdir build; echo yours > build/o; git add -f build/o; git commit -qm two
			is "yours s" run 'cat build/o; git show side:s; git stash drop -q; test -d in/.git'; is o cat $(clone)set-aside/*/build/o
			fails beneath run --discard; beneath run --list | grep -q side; beneath run --discard --yes; is "" beneath run --list`,
		"commits on the branch that it has left": `run 'echo m > m; git add m; git commit -qm m; git switch -qc other HEAD~'; said 'other branches (main)'
			git commit -q --allow-empty -m two; is m run 'git log -1 --format=%s --branches=main-*'`,
		"an edit that Git overlooks": `run 'git update-index --assume-unchanged b; echo mine > b'; said 'overlook (b)'; echo c > b; fails run true; is mine cat $(clone)work/b`,
		"a removed repository":       `run 'echo x > x; rm -rf .git'; take; is x cat x; run 'rm -rf .git; git init -q; echo y > y'; take; is y cat y`,
		"locks and settings":         `run 'echo x > x; touch .git/index.lock .git/HEAD.lock; git config core.bare true; git config core.worktree /tmp; git config status.showUntrackedFiles no'; take; is x cat x`,
		"a damaged record":           `run 'echo x > x'; echo y > $(clone)work/y; echo '{"ver' > $(clone)record.json; run true; take; is "x y" cat x y`,
		"a newer record":             `run true; echo '{"version": 2}' > $(clone)record.json; fails run true; said 'later release'`,
		"a failure to write": `mv .git/objects/pack .git/objects/was; touch .git/objects/pack; fails run 'echo x > x'; said 'kept in the clone'
			fails beneath run --discard; fails run 'test -e x; echo y > y'; rm .git/objects/pack; beneath run --sync 2> ~/said; take; is "x y" cat x y`,
		"a file that you have untracked": `run 'echo x >> b'; git rm -q --cached b; echo b >> .gitignore; git commit -qam untrack; echo mine > b
			fails beneath run --take; is mine cat b`,
		"withdrawn edits behind a merge": `echo e >> b; run 'git switch -qc f HEAD~; echo x > x; git add x; git commit -qm x; git merge -q --no-edit main'
			git checkout -q b; withdrawn; is "b x" cat b x; fails beneath run --take`,
		"a conflict resolved on its branch": `echo e >> b; run 'echo theirs > a'; echo mine > a; git commit -qam mine; git switch -q beneath/work
			not git merge -q main; echo both > a; git commit -qam resolved; git switch -q main; reshaped; is "both b e" cat a b`,
		"a commit that you took off": `run 'echo g > g; git add .; git commit -qm g; echo bad > bad'; git branch -f beneath/work beneath/work~
			run 'test ! -e bad; echo h > h'; said 'kept on beneath/work-before'; is bad git show beneath/work-before:bad; take; test -e g -a -e h -a ! -e bad`,
		"a branch that you have rebased": `echo e >> b; run 'echo g > g'; git checkout -q b; echo c > c; git add c; git commit -qm c
			git rebase -q --onto main beneath/work~ beneath/work; git switch -q main; is "b c g" run 'cat b c g; echo h > h'; reshaped; is "b g h" cat b g h`,
		"withdrawn edits in a rewritten history": `echo e >> b; run 'echo x > x; git add x; git commit -q --amend -m mine'; git checkout -q b
			withdrawn; is "b x" cat b x; is "" git log --format=%h -S e -- b; run true; not said 'Going on'`,
		"edits that are withdrawn in part": `sed -i 's/1/one/; s/9/nine/' a; run 'echo x > x; git add x; git commit -q --amend -m mine'; sed -i s/nine/9/ a
			withdrawn; is "one 2 3 4 5 6 7 8 9 x" cat a x`,
		"a conflict in a file that went in edited": `echo e >> b; run 'echo x >> b'; echo f >> b; git commit -qam mine; git switch -q beneath/work
			not git merge -q main; sed -i '/^[<=>]/d' b; git commit -qam resolved; git switch -q main; fails take; said 'merge it with git'; git merge -q beneath/work; is "b e x f" cat b`,
		"an ignored file of yours": `run 'echo theirs > .env; git add -f .env'; said 'would replace your untracked or ignored .env'; fails take; grep -q KEY .env`,
	})
}

func TestWorkIsAStrangers(t *testing.T) {
	eachAtADesk(t, map[string]string{
		"planted Git state": `export MARK=~/ran; plant="touch $MARK #"; sh -c "$plant"; rm $MARK
			run "echo '#!/bin/sh
				$plant' > h; chmod +x h; mkdir -p .git/hooks; for n in pre-commit post-commit post-checkout reference-transaction; do cp h .git/hooks/\$n; done
				echo '* filter=f' > .gitattributes; for key in core.fsmonitor filter.f.clean filter.f.smudge uploadpack.packObjectsHook; do git config \$key '$plant'; done"
			take; git commit -q --allow-empty -m two; run true; beneath run --list; beneath run --discard --yes; test ! -e $MARK`,
		"hooks in the checkout": `mkdir hooks; echo > hooks/keep; git add hooks; git commit -qm hooks; git config core.hooksPath hooks
			run "printf '#!/bin/sh\ntouch $HOME/ran' > hooks/post-merge; chmod +x hooks/post-merge"; said 'takes its hooks from these'; take; test ! -e ~/ran
			git reset -q --hard HEAD~; git merge -q beneath/work; test -e ~/ran`,
		"a tree with a .git": `objects=$(git count-objects -v)
			fails run 'x=$(git rev-parse HEAD:b); in=$(printf "100644 blob $x\tconfig\n" | git mktree); t=$(printf "040000 tree $in\t.GIT\n" | git mktree)
				git update-ref HEAD $(git commit-tree -p $(git commit-tree -p HEAD -m bad $t) -m good HEAD^{tree})'
			said 'refuses'; test "$objects" = "$(git count-objects -v)"; run 'git reset -q HEAD~2; echo x > x'; take`,
		"links in the clone": `run "rm -rf .git/refs/beneath; mkdir -p .git/info; ln -s $HOME/.gitconfig .git/info/exclude; ln -s $HOME/.ssh sub; ln -s $HOME/.ssh ~/.config.new; rm -r ~/.config; mv ~/.config.new ~/.config"
			mkdir sub; (cd sub; fails run true); fails run true --read .env; run true; is id ls ~/.ssh; not grep Granted ~/.gitconfig`,
		"new findings": `mkdir .claude; hook() { echo "{\"hooks\": {\"Stop\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"$1\"}]}]}}"; }
			hook old > .claude/settings.json; hook new > new.json; git add .; git commit -qm hooks
			run 'mkdir -p sub/.claude; mv new.json sub/.claude/settings.json; ln -s /etc/passwd AGENTS.md; printf x > "$(printf "e\033[2J")"'
			said 'runs: new'; said link-escape; not said 'runs: old'; not said "$(printf '\033')"`,
		"a commit that differs from the file": `run 'echo evil > b; git commit -qam x; git update-index --skip-worktree b; echo fine > b'; said 'has not seen them: b'`,
	})
}

// fakeAgent installs a shell under an agent's name. It passes over the options that beneath puts first.
const fakeAgent = `agent() { printf '#!/bin/sh\nfor last; do :; done; eval "$last"\n' > $WORK/bin/$1; chmod +x $WORK/bin/$1; }
as() { a=$1 s=$2; shift 2; beneath run $a "$@" -- "$NOT; $s" 2> ~/said; }
hook() { printf '{"hooks": {"%s": [{"hooks": [{"type": "command", "command": "%s"}]}]}}' "$1" "$2"; }
`

func TestAgentsHome(t *testing.T) {
	scripts := map[string]string{
		"settings go in, and nothing comes out": `agent claude; mkdir -p ~/.claude/skills/s ~/.claude/projects ~/dot/commands; cd ~/.claude
			echo '{"model": "mine"}' > settings.json; echo SECRET | tee .credentials.json projects/other skills/s/.env > /dev/null; echo s > skills/s/SKILL.md
			echo c > ~/dot/commands/c.md; ln -s ~/dot/commands; ln -s ~/.ssh/id skills/s/key; ln -s ~/.ssh/id ~/dot/commands/key.md
			echo '{"theme": "dark", "projects": {"/other": {"x": "SECRET"}}}' > ../.claude.json; cd ~/app; export OTHER_TOKEN=SECRET ANTHROPIC_API_KEY=k
			is "s c k" as claude 'cd ~/.claude; grep -q mine settings.json && grep -q dark ../.claude.json && cat skills/s/SKILL.md commands/c.md; echo $ANTHROPIC_API_KEY'
			is "" as claude "env | grep SECRET; grep -Rs -e SECRET -e ` + fstest.Secret + ` ~ $HOME; echo planted > ~/.claude/settings.json; not touch ~/.claude/skills/x"
			grep -q mine ~/.claude/settings.json; as claude 'grep -q mine ~/.claude/settings.json'`,
		"linked skills": `agent claude; mkdir -p ~/.claude/skills ~/kit/s; printf -- '---\nname: s\ndescription: d\n---\n' > ~/kit/s/SKILL.md; ln -s ~/kit/s ~/.claude/skills/s
			as claude 'not cat ~/.claude/skills/s/SKILL.md'; said needs-approval; beneath skills trust add ~/kit; as claude 'cat ~/.claude/skills/s/SKILL.md'`,
		"one sign-in": `agent opencode; git clone -q . ../second; f=.local/share/opencode/auth.json
			as opencode "echo '{\"a\": {\"type\": \"api\"}, \"b\": {\"type\": \"wellknown\"}}' > ~/new; mv ~/new ~/$f; echo mine > ~/mine"; said 'Sign in once'
			cd ../second; is '{a:{type:api}}' as opencode "cat ~/$f; test ! -e ~/mine"; not said 'Sign in once'; test ! -e ~/$f
			as opencode "rm ~/$f"; cd ../app; as opencode "test ! -e ~/$f"`,
		"what the user removes goes": `agent claude; echo '{"primaryApiKey": "SECRET", "mcpServers": {"mine": {}}}' > ~/.claude.json
			as claude 'grep -q mine ~/.claude.json && not grep SECRET ~/.claude.json'; echo '{}' > ~/.claude.json; as claude 'not grep mine ~/.claude.json'`,
		"hooks": `agent claude; export CLAUDE_CONFIG_DIR=~/moved; mkdir -p ~/moved/scripts ~/moved/lib ~/moved/hooks; cd ~/moved
			echo '. "${0%/*}/../lib/more.sh"; cat token' > scripts/g.sh; echo 'echo guards' > lib/more.sh; echo t > scripts/token; echo 'K = getenv("K", "key")' > hooks/c.py; cd ~/app
			hook PreToolUse 'sh $CLAUDE_CONFIG_DIR/scripts/g.sh' > ~/moved/settings.json; fails as claude true; said 'guards nothing'
			is "scripts/g.sh" as claude 'cd $CLAUDE_CONFIG_DIR; ls -d scripts/* lib/* hooks/*; true' --yes; said 'hooks/c.py.*lib/more.sh.*scripts/token'
			is guards as claude 'sh $CLAUDE_CONFIG_DIR/scripts/g.sh; true' --read ~/moved/lib; not said more.sh
			echo > g.sh; hook PreToolUse '$CLAUDE_PROJECT_DIR/g.sh' > ~/moved/settings.json; fails as claude true; said 'the clone lacks'`,
		"only what a command runs goes in": `agent claude; mkdir -p ~/.claude/s; echo key > $WORK/out.sh; cd ~/.claude; for f in a b.py c.js d e keys.sh ../../far.sh; do echo $f > s/$f; done; chmod +x s/a s/e s/keys.sh; cd ~/app
			hook Stop 'sh '$WORK'/out.sh; sh ~/far.sh; node -p 1 ~/.claude/s/d; source ~/.claude/s/keys.sh; X=1 ~/.claude/s/a -f ~/.claude/s/keys.sh < ~/.claude/s/keys.sh && sh -c \"python3 -u ~/.claude/s/b.py\" | tee $(cat ~/.claude/s/keys.sh) ~/.claude/s/e' > ~/.claude/settings.json
			echo "{\"mcpServers\": {\"m\": {\"command\": \"node\", \"args\": [\"-r\", \"$HOME/.claude/s/d\", \"$HOME/.claude/s/c.js\", \"$HOME/.claude/s/keys.sh\"]}}}" > ~/.claude.json
			is "a b.py c.js" as claude "cat $HOME/.claude/s/* $HOME/far.sh $WORK/out.sh" --yes; said 'keys.sh.*far.sh'`,
		"a key that a server is made from": `agent opencode; mkdir -p ~/.config/opencode; echo k > ~/key; echo p > ~/own
			echo '{"provider": {"p": {"options": {"apiKey": "{file:~/own}"}}}, "mcp": {"m": {"headers": {"k": "{file:~/key}"}}}}' > ~/.config/opencode/opencode.json
			is p as opencode 'cat ~/own ~/key; grep file:./key ~/.config/opencode/opencode.json'; said 'may need.*key'; is "p k" as opencode 'cat ~/own ~/key' --read ~/key`,
		"each guard is asked about": `agent claude; agent opencode; agent gemini; mkdir -p ~/.claude/agents ~/.claude/plugins/cache/p/hooks ~/.gemini/extensions/e/hooks ~/.config/opencode/plugin
			asks() { fails as $1 true; said "$2.*guards nothing"; as $1 true --yes; as $1 true; }; cd ~/.claude; set -- plugins/cache/p
			hook SessionStart x > settings.json; cd ~/app; as claude true
			hook SomeLaterEvent x > ~/.claude/settings.json; asks claude SomeLaterEvent
			printf -- '---\nname: a\nhooks:\n  PreToolUse:\n  - hooks: [{command: cat ~/.ssh/id}]\n---\n' > ~/.claude/agents/a.md; asks claude a.md
			echo "{\"plugins\": {\"p@m\": [{\"scope\": \"user\", \"installPath\": \"$HOME/.claude/$1\"}]}}" > ~/.claude/plugins/installed_plugins.json
			hook PreToolUse "sh $HOME/.ssh/id" > ~/.claude/$1/hooks/hooks.json; as claude true
			echo '{"enabledPlugins": {"p@m": true}}' > ~/.claude/settings.json; asks claude hooks.json; as claude "not cat $HOME/.ssh/id"
			echo '{"hooks": ' > ~/.claude/$1/hooks/hooks.json; asks claude 'hooks.json: this file cannot be read'
			fails beneath run claude -- --settings "$(hook PreToolUse x)" true
			echo '{"name": "e"}' > ~/.gemini/extensions/e/gemini-extension.json; hook AfterTool x > ~/.gemini/extensions/e/hooks/hooks.json; asks gemini AfterTool
			echo > ~/.config/opencode/plugin/p.js; asks opencode p.js`,
		"guards in any place": `agent claude; agent codex; asks() { fails as $1 true; said "$2.*guards nothing"; as $1 true --yes; as $1 true; }
			put() { mkdir -p "${1%/*}"; cat > "$1"; }; prompt() { printf -- '---\nname: a\nhooks:\n  PreToolUse:\n  - hooks: [{command: x}]\n---\n'; }
			prompt | put ~/.claude/commands/a/b/c/d/deep.md; ln -s .. ~/.claude/commands/a/loop; asks claude deep.md
			hook PreToolUse x | put ~/.claude/skills/p/hooks/hooks.json; asks claude p/hooks/hooks.json
			echo '{"enabledPlugins": {"p@m": true}}' > ~/.claude/settings.json; m=~/.claude/plugins/marketplaces/m p=~/.claude/plugins/cache/m/p/1
			echo "{\"m\": {\"installLocation\": \"$m\"}}" | put ~/.claude/plugins/known_marketplaces.json
			echo "{\"plugins\": {\"p@m\": [{\"scope\": \"user\", \"installPath\": \"$p\"}]}}" > ~/.claude/plugins/installed_plugins.json
			hook PreToolUse x | put $p/one.json; hook PreToolUse x > $p/two.json; as claude true
			echo "{\"plugins\": [{\"name\": \"p\", \"hooks\": [\"./one.json\", $(hook PreToolUse inline)]}]}" | put $m/.claude-plugin/marketplace.json
			fails as claude true; said 'marketplace.json.*inline'; asks claude one.json
			echo '{"name": "p", "hooks": "./two.json"}' | put $p/.claude-plugin/plugin.json; asks claude two.json
			prompt | put $p/odd/place.md; asks claude place.md
			fails beneath run claude -- --agents "{\"a\": $(hook PreToolUse x)}" true; fails beneath run claude -- --plugin-dir p.zip true
			echo '[plugins."p@m"]' | put ~/.codex/config.toml; p=~/.codex/plugins/cache/m/p/local; echo '{"name": "p"}' | put $p/.codex-plugin/plugin.json; as codex true
			hook PreToolUse x | put $p/hooks/hooks.json; asks codex hooks.json
			echo 'hooks.PreToolUse = [{hooks = [{command = "x"}]}]' | put ~/.codex/agents/a.toml; asks codex a.toml; fails beneath run codex -- -c hooks.PreToolUse=[] true
			echo '{"plugins": 1}' > ~/.claude/plugins/installed_plugins.json; asks claude installed_plugins.json
			agent opencode; echo '{"plugin": ["./g.js"]}' | put ~/.opencode/opencode.json; asks opencode g.js
			agent gemini; as gemini true; export GEMINI_CLI_SYSTEM_SETTINGS_PATH=/srv/settings.json; fails as gemini true`,
		"guards in untracked files": `agent claude; agent codex; agent opencode; mkdir -p .claude .opencode/plugin; f=.claude/settings.local.json
			hook PreToolUse '~/guard.sh' > $f; as claude true --yes; hook PreToolUse '~/other.sh' > $f; fails as claude true
			fails as claude true --read $f; said 'other.sh.*guards nothing'; fails as claude true --read .claude; as claude true --read $f --yes
			fails beneath run codex -- -chooks.PreToolUse=[] true
			echo '{"permission": "deny"}' > mine.json; (export OPENCODE_CONFIG=mine.json; fails as opencode true; as opencode true --read mine.json)
			echo > .opencode/plugin/p.js; fails as opencode true --read .opencode; said 'p.js.*guards nothing'`,
		"policies and scripts": `agent gemini; agent claude; echo p | tee ~/p.toml > p.toml
			is p beneath run gemini -- --policy ~/p.toml "cat $HOME/p.toml"; fails beneath run gemini -- --admin-policy p.toml true
			mkdir .claude; echo old > g.sh; hook PreToolUse 'sh g.sh' > .claude/settings.json; git add .; git commit -qm guard; as claude 'echo x > x' --yes
			echo stricter > g.sh; fails as claude true; said 'g.sh.*different in the clone'`,
		"subagents of the project": `agent claude; agent codex; mkdir -p .claude/agents .codex/agents; echo 'sandbox_mode = "read-only"' > .codex/agents/r.toml
			printf -- '---\nname: a\ndescription: d\nhooks:\n  PreToolUse:\n  - hooks: [{type: command, command: ./g.sh}]\n---\n' > .claude/agents/a.md
			git add .; git commit -qm agents; fails as codex true; said 'r.toml.*keep Codex'
			fails as claude true; said 'a.md.*guards nothing'; as claude true --yes
			echo '. lib/rules.sh' > g.sh; fails as claude true; said 'a.md.*uses "g.sh'; mkdir lib; echo 1 > lib/rules.sh; git add .; as claude 'echo x > x' --yes
			echo 2 > lib/rules.sh; fails as claude true; said rules.sh; as claude true --yes; echo 3 > lib/rules.sh; fails as claude true; as claude true --yes
			 echo > .claude/agents/new.md; fails as claude true
			echo more >> .claude/agents/a.md; fails as claude true; said 'a.md: this file.*different'`,
		"guards behind links and in packages": `agent claude; mkdir -p .claude shared pkg/.claude/skills/d; ln -s ../shared .claude/agents; echo one > shared/a.md
			git add .; git commit -qm agents; as claude 'echo x > x' --yes; echo two > shared/a.md; fails as claude true; said 'agents/a.md.*different'; beneath run --take
			printf -- '---\nname: d\ndescription: d\nhooks:\n  PreToolUse:\n  - hooks: [{type: command, command: g}]\n---\n' > pkg/.claude/skills/d/SKILL.md
			git add .; fails as claude true; said 'SKILL.md.*PreToolUse'
			as claude 'echo y > y' --yes; echo more >> pkg/.claude/skills/d/SKILL.md; fails as claude true; said 'd/SKILL.md.*different'`,
		"tracked files that the clone has otherwise": `agent claude; git init -q ../lib; (cd ../lib; echo 1 | tee l m; git add .; git commit -qm l); git submodule -q add ../lib lib
			git config filter.up.clean 'tr A-Z a-z'; git config filter.up.smudge 'tr a-z A-Z'; echo 'f filter=up' > .gitattributes; echo 1 > f; git add -f . .env; git commit -qm more
			mkdir ~/.claude; hook PreToolUse g > ~/.claude/settings.json; as claude true --yes; not said 'your version'
			asks() { fails as claude true; said "your version of $1 #"; as claude true --yes; as claude true; }
			echo 22 > lib/l; asks lib/l; echo 333 > lib/l; asks lib/l; git -C lib commit -qam 3; git add lib; as claude true; not said 'your version'
			git update-index --skip-worktree b; as claude true; echo more > b; asks b; echo b > b
			git -C lib update-index --assume-unchanged m; echo 22 > lib/m; asks lib/m; echo 1 > lib/m
			echo LOUD > f; git commit -qam loud; asks f; echo 1 > f; git commit -qam quiet
			echo OTHER=1 > .env; asks .env; git checkout -q .env
			run 'echo 4444 > lib/m'; asks lib/m; run 'git -C lib checkout -q m; git update-index --skip-worktree a; rm a'; asks a
			run 'git update-index --no-skip-worktree a; git checkout -q a; git sparse-checkout set --no-cone /b'; as claude 'test -e a'
			echo rule >> a; run 'git reset -q --hard HEAD~; echo x > x'; asks a`,
		"a guard's file that you put back": `agent claude; mkdir ~/.claude; hook PreToolUse g > ~/.claude/settings.json; as claude 'echo loose > b; git commit -qam b; echo x > x' --yes
			as claude true; git merge -q beneath/work~; git revert --no-edit HEAD; fails as claude true; said 'your version of b #'`,
		"a guard's file with other line endings": `agent claude; mkdir ~/.claude; hook PreToolUse g > ~/.claude/settings.json; as claude true --yes; beneath run --discard
			echo 'b text eol=crlf' > .gitattributes; git add .; git commit -qm crlf; fails as claude true; said 'your version of b #'`,
		"the agent's own prose": `agent claude; mkdir .claude; echo one > .claude/CLAUDE.md; git add .; git commit -qm prose; as claude 'echo two > .claude/CLAUDE.md'; as claude true
			echo three > .claude/CLAUDE.md; fails as claude true`,
		"settings that a flag names": `agent claude; echo '{}' > ci.json; git add .; git commit -qm ci; as claude 'echo x > x'
			echo '{"permissions": {"deny": ["Bash"]}}' > ci.json; fails beneath run claude -- --settings ci.json true`,
		"untracked parts of the agent's folder are named": `agent claude; mkdir -p .claude/commands; echo c > .claude/commands/c.md; echo p > .claude/policy.yaml
			as claude true; said 'without commands, policy.yaml'; as claude true --read .claude; not said 'does without'`,
		"a folder that is too large to compare": `agent claude; mkdir .claude; as claude true; (cd .claude; seq 5001 | xargs touch); fails as claude true; said 'too many files'`,
		"files that stay out are named": `agent claude; mkdir -p ~/.claude build; echo l > $WORK/list; echo > build/h.sh
			hook Stop 'cat '$WORK'/list /dev/null /etc/passwd; sh $CLAUDE_PROJECT_DIR/build/h.sh; cat $CLAUDE_PROJECT_DIR/a' > ~/.claude/settings.json
			as claude "not cat $WORK/list"; said "may need $PWD/build/h.sh, $WORK/list. Such"`,
		"untracked restrictions": `agent claude; agent opencode; agent gemini; mkdir -p .claude .opencode/agent .gemini/p
			echo '{"disabledMcpjsonServers": ["theirs"], "permissions": {"defaultMode": "plan"}}' > .claude/settings.local.json
			as claude 'grep theirs ~/.claude/settings.json | grep -q plan'; echo '{"availableModels": ["x"]}' > .claude/settings.local.json; fails as claude true
			echo '{"model": "m"}' > .claude/settings.local.json; as claude true; echo '{"enabledPlugins": {"p@m": false}}' > .claude/settings.local.json; fails as claude true
			echo x > .opencode/agent/build.md; fails as opencode true; as opencode true --read .opencode
			echo '{"policyPaths": [".gemini/p"]}' > .gemini/settings.json; git add .gemini; as gemini true --yes; echo x > .gemini/p/a.toml; fails as gemini true; said a.toml`,
		"the check": `agent claude; mkdir .claude; echo 'echo 1' > x.sh
			echo '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "sh ./x.sh"}]}]}}' > .claude/settings.json; git add .; git commit -qm hook
			fails as claude true; said runs-command; as claude true --yes; as claude true
			echo 'echo 2' > x.sh; fails as claude true; as claude true --yes
			ln -s ~/.ssh/id CLAUDE.md; as claude true; git add CLAUDE.md; fails as claude true --yes; said link-escape`,
		"restrictions": `agent claude; agent codex; mkdir .claude .codex; echo '{"permissions": {"deny": ["Read(/b)"]}, "sandbox": {"enabled": true}}' > .claude/settings.local.json
			as claude "grep -qF 'Read(/$PWD/b)' ~/.claude/settings.json"; said 'cannot nest'
			echo 'sandbox_mode = "read-only"' > .codex/config.toml; fails as codex true; said 'different in the clone'
			git add .codex; fails as codex true; said 'keep Codex from writing'; as codex true --yes; as codex true; said 'keep Codex'`,
		"hosts": `agent codex; command -v curl > /dev/null || exit 0; as codex 'not curl -sf https://refused.invalid'; said '--host refused.invalid:443'`,
	}
	for name, script := range scripts {
		scripts[name] = fakeAgent + script
	}
	eachAtADesk(t, scripts)
}

func TestKilledRunLosesNothing(t *testing.T) {
	d := newDesk(t)
	cmd := d.command(`exec beneath run -- sh -c 'echo x > x; git add x; git commit -qm x; echo y > y; echo working; exec sleep 600'`)
	out, err := cmd.StdoutPipe()
	fstest.Must(t, errors.Join(err, cmd.Start()))
	_, err = bufio.NewReader(out).ReadString('\n')
	fstest.Must(t, err)
	d.sh(`fails run true; said 'in use'; fails beneath run --discard --yes; beneath run --list | grep -q 'in use'; run 'echo z > z' --name two; said beneath/two`)
	fstest.Must(t, cmd.Process.Kill())
	_, err = io.ReadAll(out) // which ends only once the program has
	fstest.Must(t, err)
	_ = cmd.Wait() // it was killed
	d.sh(`fails beneath run --discard; run 'test -e y'; said 'did not end as usual'; take; is "x y" cat x y`)
}

// Each run is killed when it starts its nth git, until one has fewer.
func TestKilledAtEachStep(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	step := 7
	if fstest.Soak() {
		step = 1
	}
	d.sh(fmt.Sprintf(`mkdir $WORK/killer; real=$(command -v git)
		printf '#!/bin/sh\nif [ -w %%s ]; then echo >> %%s; [ $(wc -l < %%s) != $N ] || { %%s "$@"; kill -9 $PPID; exit 1; }; fi; exec %%s "$@"\n' ~/count ~/count ~/count $real $real > $WORK/killer/git
		chmod +x $WORK/killer/git; run true
		for n in $(seq 1 %d 200); do
			echo $n > b; : > ~/count
			code=0; N=$n PATH=$WORK/killer:$PATH beneath run -- sh -c "echo $n > made; echo ran" > ~/ran 2> ~/said || code=$?
			run "test \$(cat b) = $n"
			if [ -s ~/ran ]; then take; is $n cat made; else git commit -qam $n; fi
			is "" git status -s; [ $code != 0 ] || exit 0
		done; exit 1`, step))
}

func TestWholeRunOnATerminal(t *testing.T) {
	d := newDesk(t)
	s := newSession(t, d.dir, "GIT_CONFIG_NOSYSTEM=1")
	const ctrlC, ctrlZ = "\x03", "\x1a"
	s.send(`cd home/app; beneath run -- sh -c 'trap "stty size" WINCH; echo x > x; echo asking""; while :; do read -r a && echo "got $a."; done'`+"\n", "asking\r\n")
	conn, err := s.pty.SyscallConn()
	fstest.Must(t, err)
	fstest.Must(t, conn.Control(func(fd uintptr) {
		fstest.Must(t, unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: 31, Col: 97}))
	}))
	s.send("", "31 97")
	s.send(ctrlZ, "Stopped")
	s.send("fg\nmore\n", "got more.")
	s.send(ctrlC, "beneath run --take")
	s.send("", "ready> ")
	s.send("beneath run -- mkdir -p build/x/.git; beneath run -- touch build/y; beneath run --discard\n", "[y/N] ")
	s.send("n\n", "it is kept")
	s.send("beneath run --discard\n", "[y/N] ")
	s.send("y\n", "Removed")
}

func TestPartsOfHooksAreOffered(t *testing.T) {
	d := newDesk(t)
	d.sh(fakeAgent + `agent claude; git clone -q . ../second; mkdir -p ~/.claude/hooks; cd ~/.claude
		hook Stop 'sh ~/.claude/hooks/h.sh' > settings.json; echo '. lib.sh' > hooks/h.sh; echo lib > hooks/lib.sh; echo k > hooks/keys.sh; chmod 600 hooks/keys.sh`)
	s := newSession(t, d.dir, "GIT_CONFIG_NOSYSTEM=1")
	const start = `beneath run claude -- 'echo "<$(ls ~/.claude/hooks | xargs)>"'` + "\n"
	s.send("PATH=$PWD/bin:$PATH; cd home/app; "+start, "hooks/lib.sh\r\nShare them")
	s.send("y\n", "<h.sh lib.sh>")
	s.send("cd ../second; "+start, "<h.sh lib.sh>")
	s.send("echo K=k >> ~/.claude/hooks/lib.sh; "+start, "Share them")
	s.send("n\n", "<h.sh>")
	s.send(start, "<h.sh>")
}
