package cli

import "testing"

// In these scripts, "doubts" is a --take that must ask and change nothing.
const takeHelpers = `squash() { git merge -q --squash "$1" > /dev/null 2>&1; git commit -qm squashed; }
doubts() { was=$(git rev-parse HEAD; git status -s); fails beneath run --take 2> ~/said; said "same lines of \"$1\""; test "$was" = "$(git rev-parse HEAD; git status -s)"; }
after() { beneath run --take --after "$1"; }
`

func eachWithTakeHelpers(t *testing.T, scripts map[string]string) {
	for name, script := range scripts {
		scripts[name] = takeHelpers + script
	}
	eachAtADesk(t, scripts)
}

func TestWorkOnYourLinesIsNotGuessed(t *testing.T) {
	eachWithTakeHelpers(t, map[string]string{
		"a conflict": `run 'echo theirs > b'; echo mine > b; doubts b; fails beneath run --take --yes; git merge --abort; is mine cat b`,
		"a pick whose conflict you have resolved": `echo e >> a; run 'echo theirs > b'; echo mine > b; git commit -qam mine; fails beneath run --take --yes
			echo both > b; git add b; GIT_EDITOR=true git cherry-pick --continue; fails beneath run --take --yes; is both run 'cat b'`,
		"a pick of only the last commit": `run 'echo x > x; git add x; git commit -qm x; echo y > y'; git commit -q --allow-empty -m mine
			git cherry-pick -x beneath/work; doubts y; beneath run --take --yes; is "x y" cat x y`,
		"a squash during a run": `run 'echo x > x; echo bad > bad'; rm $(clone)work/bad; sed -i s/settled/working/ $(clone)record.json; squash beneath/work
			beneath run --sync 2> ~/said; said 'same lines'; doubts bad; after beneath/work~; test -e x -a ! -e bad`,
		"a run that only removes": `run 'echo x > x; echo bad > bad'; run 'rm bad'; squash beneath/work~
			run 'echo y > y'; said 'If you have squashed it'; doubts bad; after beneath/work~2; test -e x -a -e y -a ! -e bad; run true; not said 'Going on'`,
		"a run that amends": `run 'sed -i s/1/debug/ a'; run 'sed -i s/debug/1/ a; echo y > y; git add .; git commit -q --amend -m y'; squash beneath/work
			doubts a; said "^  $(git rev-parse --short beneath/work) "; after beneath/work; not grep debug a; test -e y`,
		"a commit that you merge and a run drops": `run 'echo x > x; git add x; git commit -qm x; echo bad > bad'; run 'git reset -q --hard HEAD~; echo y > y'
			git merge -q --no-ff --no-edit beneath/work; doubts bad; after beneath/work; test -e x -a -e y -a ! -e bad`,
		"a run that only drops a commit": `run 'git switch -qc fix; echo x > x; git add x; git commit -qm x; echo bad > bad'; run 'git reset -q --hard HEAD~'
			git merge -q beneath/work; doubts bad; after beneath/work; test -e x -a ! -e bad
			echo m > m; git add m; git commit -qm m; run 'git switch -q --detach HEAD~'; not said 'D m'; run 'git switch -q main' --name two
			run 'git reset -q --hard HEAD~' --name two; said 'D m'; fails take; beneath run --name two --take --after main; test ! -e m`,
		"a rewritten commit after your rebase": `run 'echo bad > bad'; run 'git reset -q --hard HEAD~; echo x > x'; git commit -q --allow-empty -m mine
			git rebase -q main beneath/work-2; git switch -q main; run 'echo y > y'; squash beneath/work; doubts bad; reshaped --after beneath/work; test -e x -a -e y -a ! -e bad`,
		"a new file under another name":                       `run 'seq 20 > five'; seq 21 > six; git add six; git commit -qm squashed; doubts five`,
		"a file that lands under another name and is removed": `run 'seq 20 > debug'; run 'rm debug; echo x > x'; seq 20 > moved; git add moved; git commit -qm squashed; doubts debug`,
		"work that has gone separately": `run 'git switch -qc one; echo x > x'; run 'git switch -qc two main; echo y > y'; said 'stays on beneath/work\.'; squash beneath/work
			doubts x; said UNDOES; beneath run --take --yes; is "x y" cat x y`,
		"work on an older commit": `echo m > m; git add m; git commit -qm m; run 'git switch -qc hotfix HEAD~; echo x > x'; doubts m; beneath run --take --yes; is "m x" cat m x`,
		"a history of its own":    `run 'git switch -q --orphan pages; echo x > x'; doubts .gitignore; beneath run --take --yes; is "b x" cat b x`,
		"a run that drops all": `run 'echo bad > bad'; run 'git reset -q --hard HEAD~'; git merge -q beneath/work; doubts bad; after beneath/work; test ! -e bad
			run 'echo x > x'; run 'git reset -q --hard HEAD~'; echo c > b; is c run 'cat b'`,
		"a file that an amend removes": `echo d > debug; git add debug; git commit -qm d; run 'git rm -q debug; git commit -q --amend --allow-empty -m d'
			doubts debug; after main; test ! -e debug`,
		"a folder that you have renamed": `mkdir d; echo f > d/f; git add d; git commit -qm d; run 'echo n > d/new'; git mv d e; fails take; said 'moved or removed'
			beneath run --take --yes; test -e d/new`,
		"an amend of what you have withdrawn": `echo e | tee -a a b > /dev/null; run 'sed -i s/e/E/ a; git commit -q -a --amend -m mine'; git checkout -q .
			doubts a; fails beneath run --take --yes; is b cat b`,
		"work from a branch that you only tried": `run 'echo x > x'; git switch -qc review beneath/work; run 'echo y > y'; git switch -q main; fails take; said 'that you lack here'`,
		"a task that is done anew": `run 'echo bad > bad'; one=$(git rev-parse beneath/work); run 'git reset -q --hard HEAD~'; echo debug >> b; run 'echo x > x'
			git checkout -q b; squash $one; doubts bad; withdrawn --after $one; test ! -e bad; is "b x" cat b x`,
		"a folder that the work has renamed": `mkdir d; echo f > d/f; git add d; git commit -qm d; run 'git mv d e; echo x > b'; echo n > d/new; echo y > b; git add .
			doubts b; said 'd/new.*moved or removed'`,
		"a branch that you rename during a run": `run 'echo x > x'; echo y > $(clone)work/y; sed -i s/settled/working/ $(clone)record.json; git branch -m beneath/work feature
			beneath run --sync 2> ~/said; fails take; said 'earlier run.s work'; git merge -q feature; beneath run --take; is "x y" cat x y`,
		"a folder that you rename after a squash": `run 'mkdir d; echo x > d/x'; run 'echo y > d/y'; squash beneath/work~; git mv d e; git commit -qm moved
			fails after beneath/work~ 2> ~/said; said 'd/y.*moved or removed'`,
		"an earlier branch that you change": `run 'echo x > x; git add x; git commit -qm x; echo bad > bad'; git worktree add -q ../side beneath/work; run 'echo y > y'
			git -C ../side reset -q --hard HEAD~; fails take; said 'changed beneath/work since'`,
		"a step that the work takes back":  `echo debug >> b; run 'echo b > b; git commit -qam out; echo debug >> b; echo x > x'; git checkout -q b; withdrawn; is "b x" cat b x`,
		"a reset over your revert":         `run 'echo bad > bad'; one=$(git rev-parse beneath/work); take; git revert --no-edit HEAD; run "git reset -q --hard $one; echo x > x"; doubts bad`,
		"a branch that is only for review": `run 'echo x > x'; git switch -q beneath/work; run 'echo y > y'; fails take; said 'only for review'`,
		"such a step under another name": `echo debug >> a; run 'git mv a c; git commit -qm mv; sed -i /debug/d c; git commit -qam out; echo debug >> c'; git checkout -q a
			withdrawn; not grep debug c`,
		"a submodule that you have not updated": `git init -q ../lib; (cd ../lib; for n in 1 2; do git commit -q --allow-empty -m $n; done); git submodule -q add ../lib lib; git commit -qm sub
			run 'echo x > x'; git -C lib switch -q --detach HEAD~; git commit -q --allow-empty -m mine; was=$(git rev-parse HEAD:lib); take; is $was git rev-parse HEAD:lib`,
		"a withdrawn edit in a file that you merge in": `sed -i s/1/debug/ a; run 'echo x > x'; git checkout -q a; sed -i s/9/nine/ a; git commit -qam nine
			git switch -q beneath/work; git merge -q --no-edit main; git switch -q main; reshaped; not said "M a"; not grep debug a; test -e x`,
		"a commit that your rebase brings along": `run 'echo x > x'; echo o > oops; git add .; git commit -qm oops; git rebase -q main beneath/work; git switch -q main
			git reset -q --hard HEAD~; fails take; said '^  A oops'; run 'echo y > y'; fails take; said '^  A oops'`,
		"such a commit after a pick": `run 'echo x > x; git add x; git commit -qm x; echo y > y'; git commit -q --allow-empty -m mine; git cherry-pick beneath/work~
			echo o > oops; git add .; git commit -qm oops; git rebase -q main beneath/work; git switch -q main; git reset -q --hard HEAD~2; fails take; said '^  A oops'`,
		"a fix of yours that a run goes on with": `run 'echo x > x'; git switch -q beneath/work; echo f > f; git add f; git commit -qm fix; git switch -q main
			run 'echo y > y'; take; is "x f y" cat x f y`,
		"a run from a branch where you try the work": `run 'echo x > x'; git switch -qc try beneath/work; git switch -q beneath/work; echo f > f; git add f; git commit -qm fix
			git switch -q try; run 'echo y > y'; git switch -q main; beneath run --take; is "x f y" cat x f y`,
		"a run after a rebase onto another branch": `echo e >> b; run 'echo x > x'; git checkout -q b; git switch -qc side; echo l > l; git add l; git commit -qm l
			git rebase -q side beneath/work; git switch -q side; run 'echo y > y'; git switch -q main; fails take; said 'that you lack here'`,
		"work that you fold into your edits": `sed -i s/1/edit/ a; run 'sed -i s/5/five/ a; git commit -qam five; echo x > x'; git checkout -q a; sed -i s/9/nine/ a; git commit -qam nine
			GIT_SEQUENCE_EDITOR='sed -i 2s/pick/fixup/' git rebase -qi main beneath/work; git switch -q main; fails take; beneath run --take --yes; grep -q five a
			beneath run --discard`,
		"work that you move before your edits": `echo e >> b; run 'echo x > x; git add x; git commit -qm x; echo y > y'; git checkout -q b
			GIT_SEQUENCE_EDITOR='sed -i "1{h;d};2G"' git rebase -qi main beneath/work; git switch -q main; fails take; beneath run --take --yes; is "x y" cat x y`,
		"edits that you take out of its branch": `echo e >> b; run 'echo x > x'; git commit -qam mine; git switch -q beneath/work; git revert --no-edit HEAD~; git switch -q main
			fails take; said 'undo edits of yours'; said '^  M b'`,
		"a withdrawn edit beside a conflict that you resolve": `sed -i 's/1/token/; s/9/draft/' a; run 'echo x > x'; git checkout -q a; sed -i s/9/final/ a; git commit -qam final
			git switch -q beneath/work; git merge -q --no-edit -X theirs main; git switch -q main; fails beneath run --take --yes 2> ~/said; said 'merge it with git'`,
		"edits that a review takes away": `echo l > lib; git add lib; run 'echo x > x'; git switch -q beneath/work; git switch -q main; fails take; said 'as to "lib"'
			$(grep -o 'git cherry-pick.*' ~/said); beneath run --take; is "l x" cat lib x`,
		"the same after the agent has amended them": `echo l > lib; git add lib; run 'git commit -q --amend -m lib; echo x > x'; git switch -q beneath/work; git switch -q main
			fails take; said 'as to "lib"'`,
		"edits that you go on with": `sed -i s/1/draft/ a; run 'echo x > x'; sed -i 's/draft/final/; s/9/nine/' a; take; grep -q final a; test -e x`,
		"edits that the agent splits into commits": `echo e | tee -a a b > /dev/null; echo u > untracked; run 'git reset -q HEAD~; git commit -qm a a; git commit -qm b b; echo x > x; git add x; git commit -qm x'
			touch -d @1 .gitignore; take; is "x b a one" git log --format=%s; is "?? untracked" git status -s; is "b e x" cat b x`,
		"an edit that a review takes away, beside a new one": `echo e >> b; git add b; run 'echo x > x'; git switch -q beneath/work; git switch -q main; echo f >> b; fails take; said 'as to "b"'`,
		"a withdrawn edit in the rest of recommitted work": `echo e | tee -a a b > /dev/null; run 'git reset -q HEAD~; git commit -qm a a'; git checkout -q .; git merge -q beneath/work~
			fails take; said 'as to "b".*bring them back'`,
		"an ignored file in a step of recommitted work": `echo e >> b; run 'git commit -q --amend -m b; echo k > .env; git add -f .env; git commit -qm k; git rm -q .env'; fails take; said '".env"'`,
		"an edit that can stay uncommitted":             `run 'echo x > x'; git commit -q --allow-empty -m mine; echo local >> b; take; test -e x; is "M b" git status -s`,
		"a staged file beneath one of the work":         `run 'echo n > notes'; mkdir notes; echo t > notes/todo; git add notes; fails beneath run --take --yes; is t git show HEAD:notes/todo`,
		"an edit in a file that you have renamed": `echo e >> b; run 'echo x > x; git add x; git commit -qm x; sed -i s/1/one/ a'; git commit -qam e; git mv a c; git commit -qm mv; sed -i s/9/nine/ c
			beneath run --take --yes; is "one 2 3 4 5 6 7 8 nine x" cat c x`,
		"an overlooked edit in a file that you have renamed": `run 'sed -i s/1/one/ a'; git mv a c; git commit -qm mv; git update-index --assume-unchanged c; echo local >> c
			fails beneath run --take --yes; grep -q local c`,
		"a granted file that moves with its folder": `mkdir conf; echo c > conf/c; git add conf; git commit -qm conf; echo k > conf/key; run 'echo x > x' --read conf/key; take
			run 'git mv conf config; git add -A; git commit -qm mv; git rm -q --cached config/key; git commit -qm out; mv config conf' --read conf/key
			said 'commits write config/key'; fails take; said 'writes config/key'`,
		"a granted file that a new rule lets in": `echo k > k.json; run 'echo "!*.json" >> .gitignore; git add -A; git commit -qm rule' --read k.json; mv k.json ~; fails take; said 'writes k.json'`,
		"a file that you filter": `git config filter.crypt.clean base64; echo 'key filter=crypt' > .gitattributes; git add .; git commit -qm crypt
			run 'echo x > x'; take; run 'echo k > key'; fails take; said 'without your filter "crypt"'`,
		"a filter's rule that comes with the work": `git config filter.crypt.clean base64; run 'echo "key filter=crypt" > .gitattributes; echo k > key'; fails take; said 'none of your filters'`,
		"a revert in a partial clone": `echo c > b; git commit -qam two; git config uploadpack.allowFilter true; git clone -q --filter=blob:none "file://$HOME/app" ~/w; cd ~/w
			run 'git revert --no-edit HEAD'; fails take; said 'partial clone'; test -e a`,
		"a granted file that moves onto a tracked one": `mkdir dev local; echo d > dev/key; git add dev; git commit -qm dev; echo k > local/key
			run 'rm -r dev; mv local dev; git commit -qam mv' --read local/key; fails take; said 'writes dev/key'
			old=$(git rev-parse beneath/work); git branch -qD beneath/work; run "git merge -q $old"; fails take; said 'writes dev/key'`,
		"a submodule that is not staged inside": `git init -q ../lib; git -C ../lib commit -q --allow-empty -m l; git submodule -q add ../lib lib; git commit -qm sub; was=$(git rev-parse HEAD:lib)
			run 'git -C lib commit -q --allow-empty -m more; echo x > x'; said 'nested repositories'; take; is $was git rev-parse HEAD:lib
			run 'git commit -qam all'; fails take; said 'sets the submodule "lib"'`,
		"a fix of yours on its branch": `run 'echo x > x'; git switch -q beneath/work; echo f > f; git add f; git commit -qm fix; git switch -q main; take; is "x f" cat x f`,
		"a commit of yours that an amend swallows": `echo k > key; git add key; git commit -qm wip; run 'echo x > x; git add x; git commit -q --amend -m new'
			git reset -q --hard HEAD~; git commit -q --allow-empty -m mine; git rebase -q main beneath/work; git switch -q main; fails take; said '^  A key'`,
		"a pick from the middle": `run 'for n in 1 5 9; do sed -i s/$n/new/ a; git commit -qam $n; done'; git commit -q --allow-empty -m mine
			git cherry-pick beneath/work~; doubts a; fails after beneath/work~ 2> ~/said; said 'You do not have'`,
		"a squash of all of it": `run 'echo x > x; echo y > y'; squash beneath/work; git rm -q y; git commit -qm less; doubts x; after beneath/work; test ! -e y`,
		"a squash that you have reworked": `run 'echo x > x'; echo mine > x; git add x; git commit -qm squashed; after beneath/work
			beneath run --sync 2> ~/said; said 'no commit that you lack'; is mine run 'cat x'`,
		"a file that you leave out": `run 'echo x > x; echo y > y'; git checkout -q beneath/work x; run 'echo z > z'; doubts x
			fails after beneath/work~; beneath run --take --after beneath/work~ --yes; test -e z -a ! -e y`,
		"a change that the work makes twice": `run 'for v in 1 2 1; do echo $v > b; git commit -qam $v; done'; git commit -q --allow-empty -m mine
			git cherry-pick beneath/work~2 beneath/work~; run 'grep -q 1 b'; doubts b; after beneath/work~; is 1 cat b`,
		"a revert of a commit that you rebase": `for v in 1 2; do echo $v > b; git commit -qam $v; done; run 'git revert --no-edit HEAD'
			git switch -qc upstream HEAD~2; echo u > u; git add u; git commit -qm u; git rebase -q upstream main; run 'grep -q 1 b'; beneath run --take --yes; is 1 cat b`,
		"a mode":                 `run 'chmod +x b'; run 'chmod -x b; echo x > x'; squash beneath/work~; doubts b; after beneath/work~; test ! -x b`,
		"a file that is no text": `printf '\0a' > c; git add c; git commit -qm c; run 'printf "\0b" > c'; run 'git checkout -q HEAD~ c; echo x > x'; squash beneath/work~; doubts c`,
		"a file that you have renamed": `run 'sed -i s/1/debug/ a'; run 'sed -i s/debug/1/ a; echo y > y'; git mv a renamed; git commit -qm rename; squash beneath/work~
			doubts a; after beneath/work~; not grep debug renamed`,
		"a line that you remove after a squash": `run 'echo 1 >> b; git commit -qam 1; echo 2 >> b'; run 'echo x > x'; squash beneath/work~
			sed -i /2/d b; git commit -qam less; doubts b; after beneath/work~; is "b 1 x" cat b x`,
		"a line of yours that the work adds and removes": `run 'echo same >> b; git commit -qam add; echo b > b; echo x > x'; echo same >> b; git commit -qam mine
			doubts b; beneath run --take --yes; is "b same x" cat b x`,
		"a revert after a merge and a squash": `run 'echo x > x'; one=$(git rev-parse beneath/work); run 'echo y > y'; echo m > m; git add m; git commit -qm m
			git switch -q beneath/work; git merge -q --no-edit main; git switch -q main; git rm -q m; git commit -qm less; squash $one
			doubts x; reshaped --after $one; not said "A m"; test -e y -a ! -e m`,
		"a commit that is not the work's": `run 'echo x > x'; run 'echo y > y'; squash beneath/work~
			for name in main main~5 --all; do fails after $name 2> ~/said; said "none of the work's"; done; fails beneath run --after main`,
		"other lines of the same file": `run 'sed -i s/1/one/ a; git commit -qam one; sed -i s/3/three/ a'; sed -i s/9/nine/ a; git commit -qam nine; sed -i s/6/six/ a; chmod +x a
			beneath run --take; is "one 2 three 4 5 six 7 8 nine" cat a; test -x a`,
	})
}

func TestWorkThatIsSquashedWholeEnds(t *testing.T) {
	eachWithTakeHelpers(t, map[string]string{
		"as it is":                         `run 'echo x > x'; squash beneath/work; echo c > b; is c run 'cat b'; said 'under other commits'`,
		"and is changed since":             `run 'echo x > x; echo y > y'; squash beneath/work; git rm -q y; git commit -qm less; run 'test -e x -a ! -e y'`,
		"but not while that is only tried": `run 'echo x > x'; git merge -q --squash beneath/work; run 'echo y > y'; git reset -q --hard; take; is "x y" cat x y`,
		"and is reverted":                  `run 'echo x > x'; squash beneath/work; git revert --no-edit HEAD; run 'test ! -e x'`,
		"beside a change of yours": `run 'sed -i s/1/one/ a; git commit -qam one; echo bad > bad'; sed -i s/9/nine/ a; git commit -qam nine
			squash beneath/work; run 'grep -q nine a; rm bad'; take; test ! -e bad`,
	})
}
